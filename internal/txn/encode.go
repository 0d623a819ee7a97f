package txn

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// forSQS escapes the two characters that SQS refuses and JSON leaves bare.
func forSQS(text []byte) string {
	return strings.ReplaceAll(strings.ReplaceAll(string(text), "\uFFFE", `\ufffe`), "\uFFFF", `\uffff`)
}

// EvenTimes writes every time with three decimals, so that times sort as text.
var EvenTimes = json.WithMarshalers(json.MarshalToFunc(func(to *jsontext.Encoder, t time.Time) error {
	return to.WriteToken(jsontext.String(t.UTC().Format("2006-01-02T15:04:05.000Z")))
}))

// Encode renders the request as JSON that SQS accepts.
func (r Request) Encode() (string, error) {
	text, err := json.Marshal(r)
	return forSQS(text), err
}

// Encode renders the result as JSON that SQS accepts. While that is longer than limit bytes it drops
// parts, the least needed first. What is left in the end fits the smallest queue, of 1 KiB.
func (r Result) Encode(limit int) string {
	text := r.encode()
	for _, shrink := range []func(*Result){
		(*Result).dropExportFiles,
		func(r *Result) { r.keepMoreErrors(10) },
		func(r *Result) { r.keepMoreErrors(0) },
		func(r *Result) { r.ActionResults = nil },
		func(r *Result) { r.cutText(MaxIDLength * 4) },
		func(r *Result) { r.Tags = nil },
		func(r *Result) { r.Context = nil },
		func(r *Result) { r.cutText(MaxIDLength) },
		func(r *Result) { r.cutText(16) },
	} {
		if len(text) <= limit {
			break
		}
		r.Truncated = true
		shrink(&r)
		text = r.encode()
	}
	return text
}

func (r *Result) encode() string {
	text, err := json.Marshal(r, EvenTimes, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil && r.Context != nil { // the one part that is not ours
		r.Context, r.Truncated = nil, true
		return r.encode()
	}
	return forSQS(text)
}

func (r *Result) dropExportFiles() {
	r.ActionResults = slices.Clone(r.ActionResults)
	for i, action := range r.ActionResults {
		if action.Export != nil {
			r.ActionResults[i].Export = &ExportResult{Rows: action.Export.Rows}
		}
	}
}

func (r *Result) keepMoreErrors(n int) {
	if r.Error != nil {
		r.Error = new(*r.Error)
		r.Error.More = r.Error.More[:min(n, len(r.Error.More))]
	}
}

// cutText shortens the texts that may come from a refused request, and so have no bound.
func (r *Result) cutText(length int) {
	texts := []*string{&r.ID, &r.Dataset.ID, &r.Reason}
	if r.Error != nil {
		r.Error = new(*r.Error)
		texts = append(texts, &r.Error.Message, &r.Error.File, &r.Error.Column)
	}
	for _, text := range texts {
		if len(*text) > length {
			*text = strings.ToValidUTF8((*text)[:length], "") + "..."
		}
	}
}
