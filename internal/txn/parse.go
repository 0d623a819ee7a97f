package txn

import (
	"bytes"
	"errors"
	"maps"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Parse reads a request and checks what can be checked without a catalog. The error is an *Error.
// With it comes whatever could be read of the request's id, dataset, tags, context and task token,
// so that the refusal still reaches the sender.
func Parse(body []byte) (Request, error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	var request Request
	if err := json.Unmarshal(body, &request, json.RejectUnknownMembers(true)); err != nil {
		return salvage(body), explain(err, body)
	}
	for i, action := range request.Actions {
		if action.Data.Kind() == 'n' { // Many serialisers write null for a field that is not set.
			request.Actions[i].Data = nil
		}
	}
	if err := request.check(); err != nil {
		return salvage(body), err
	}
	return request, nil
}

func (r *Request) check() error {
	switch {
	case utf8.RuneCountInString(r.ID) > MaxIDLength:
		return Errorf(LimitExceeded, "The transaction id is longer than %d characters", MaxIDLength)
	case strings.ContainsFunc(r.ID, unicode.IsControl):
		return Errorf(InvalidRequest, "The transaction id has a control character in it")
	case r.TaskToken != "" && r.ID == "":
		return Errorf(InvalidRequest, "A request with a taskToken needs an id, so that a retry of the step is not applied twice")
	case r.Dataset.ID == "":
		return Errorf(InvalidRequest, "The request names no dataset: set dataset to its id or name")
	case len(r.Actions) == 0:
		return Errorf(InvalidRequest, "The request has no actions")
	case len(r.Actions) > MaxActions:
		return Errorf(LimitExceeded, "The request has %d actions, and the limit is %d: split it", len(r.Actions), MaxActions)
	case len(r.Context) > MaxContextBytes:
		return Errorf(LimitExceeded, "The context has %d bytes, and the limit is %d", len(r.Context), MaxContextBytes)
	case !r.tagsFit():
		return Errorf(LimitExceeded, "The tags and the transaction id do not fit a query tag of %d characters", MaxQueryTag)
	}
	return nil
}

// ValidID reports whether a ledger can hold the id.
func ValidID(id string) bool {
	return id != "" && utf8.ValidString(id) && utf8.RuneCountInString(id) <= MaxIDLength && !strings.ContainsFunc(id, unicode.IsControl)
}

func (r *Request) tagsFit() bool {
	if len(r.Tags) == 0 {
		return true
	}
	const generatedID = "00000000-0000-0000-0000-000000000000"
	id := r.ID
	if id == "" {
		id = generatedID
	}
	return utf8.RuneCountInString(QueryTag(id, r.Tags)) <= MaxQueryTag
}

// QueryTag is the tags as a JSON object, with the id under "transactionId".
func QueryTag(id string, tags map[string]string) string {
	all := make(map[string]string, len(tags)+1)
	maps.Copy(all, tags)
	all["transactionId"] = id
	text, _ := json.Marshal(all, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // strings always encode
	return string(text)
}

// salvage reads each field on its own, so that one bad field does not lose the others.
func salvage(body []byte) Request {
	var fields map[string]jsontext.Value
	if json.Unmarshal(body, &fields, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return Request{}
	}
	var request Request
	id := fields["id"]
	if json.Unmarshal(id, &request.ID) != nil && id.Kind() == '0' {
		request.ID = string(id)
	}
	_ = json.Unmarshal(fields["dataset"], &request.Dataset)
	_ = json.Unmarshal(fields["dryRun"], &request.DryRun)
	_ = json.Unmarshal(fields["taskToken"], &request.TaskToken)
	if json.Unmarshal(fields["tags"], &request.Tags) != nil || !request.tagsFit() {
		request.Tags = nil
	}
	context := fields["context"]
	if len(context) <= MaxContextBytes && context.IsValid() {
		request.Context = context
	}
	return request
}

func explain(err error, body []byte) *Error {
	// The decoder stops at 10,000 levels and has no sentinel for it.
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case malformed && strings.Contains(syntax.Err.Error(), "exceeded max depth"):
		return Errorf(LimitExceeded, "The request is nested more than %d levels deep", MaxDepth)
	case malformed && errors.Is(err, jsontext.ErrDuplicateName):
		return Errorf(InvalidRequest, "The request has the key %s twice in one object", Quote(syntax.JSONPointer.LastToken()))
	case malformed:
		line := 1 + bytes.Count(body[:min(syntax.ByteOffset, int64(len(body)))], []byte("\n"))
		return Errorf(InvalidRequest, "The request is not valid JSON: %v, on line %d", syntax.Err, line)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return Errorf(InvalidRequest, "The request is not valid JSON: %v", err)
	}
	refusal := Errorf(InvalidRequest, "The request is not valid: %s", Mismatch(semantic))
	if rest, inAction := strings.CutPrefix(string(semantic.JSONPointer), "/actions/"); inAction {
		number, _, _ := strings.Cut(rest, "/")
		if index, err := strconv.Atoi(number); err == nil {
			refusal.Action = &index
		}
	}
	return refusal
}
