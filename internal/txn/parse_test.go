package txn_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/txn"
)

const anAction = `{"operation": "UPSERT", "target": "a.B", "data": []}`

func withFields(fields string) string {
	return `{"id": "t1", "dataset": "shop", "actions": [` + anAction + `], ` + fields + `}`
}

func withAction(action string) string {
	return `{"id": "t1", "dataset": "shop", "actions": [` + anAction + `, ` + action + `]}`
}

func TestParseRefusals(t *testing.T) {
	const invalid, limit = txn.InvalidRequest, txn.LimitExceeded
	for _, c := range []struct {
		body      string
		code      txn.Code
		want      string
		id, place string
	}{
		{"", invalid, "not valid JSON", "", ""},
		{"{\n\"id\": \"t1\",\n}", invalid, "on line 2", "", ""},
		{"dataset: shop", invalid, "not valid JSON", "", ""},
		{`[]`, invalid, "it must be an object", "", ""},
		{`null`, invalid, "names no dataset", "", ""},
		{`{"id": "t1", "dataset": {}}`, invalid, "names no dataset", "t1", ""},
		{`{"id": "t1", "dataset": "shop", "actions": []}`, invalid, "no actions", "t1", ""},
		{`{"id": "t1", "dataset": "shop", "actions": {}}`, invalid, "actions must be an array", "t1", ""},
		{`{"id": 7, "dataset": "shop"}`, invalid, "id must be a string", "7", ""},
		{`{"id": "a\nb"}`, invalid, "control character", "a\nb", ""},
		{`{"dataset": "shop", "taskToken": "x"}`, invalid, "needs an id", "", ""},
		{withFields(`"includeActionResult": true`), invalid, `"includeActionResult"; did you mean "includeActionResults"?`, "t1", ""},
		{withFields(`"includeActionResults": "true"`), invalid, "must be true or false", "t1", ""},
		{withFields(`"tags": {"n": 1}`), invalid, "tags/n must be a string", "t1", ""},
		{withFields(`"dataset": "other"`), invalid, `the key "dataset" twice`, "t1", ""},
		{withAction(`{"operation": "UPDATE"}`), invalid, `"UPDATE" is not one of UPSERT, INSERT_IGNORE`, "t1", "action 1"},
		{withAction(`{"operation": 1}`), invalid, "operation must be a string", "t1", "action 1"},
		{withAction(`{"operation": {}}`), invalid, "operation must be a string", "t1", "action 1"},
		{withAction(`{"locationURI": "x"}`), invalid, `did you mean "locationUri"?`, "t1", "action 1"},
		{withAction(`{"sql": "DROP TABLE x"}`), invalid, `"sql"; the fields here are operation, target`, "t1", "action 1"},
		{withAction(`{"exportOptions": {"maxFileSize": 1.5}}`), invalid, "maxFileSize must be a whole number", "t1", "action 1"},
		{withAction(`{"maxDeletePercent": "50"}`), invalid, "maxDeletePercent must be a number", "t1", "action 1"},
		{withAction(strings.Repeat(anAction+",", txn.MaxActions-1) + anAction), limit, "1001 actions", "t1", ""},
		{withFields(`"context": "` + strings.Repeat("x", txn.MaxContextBytes) + `"`), limit, "context", "t1", ""},
		{withFields(`"tags": {"a": "` + strings.Repeat("x", txn.MaxQueryTag) + `"}`), limit, "query tag", "t1", ""},
		{withAction(`{"data": ` + strings.Repeat("[", 20_000)), limit, "nested", "", ""},
		{`{"id": "` + strings.Repeat("é", txn.MaxIDLength+1) + `"}`, limit, "longer than 200", strings.Repeat("é", txn.MaxIDLength+1), ""},
	} {
		request, err := txn.Parse([]byte(c.body))
		refusal, ok := errors.AsType[*txn.Error](err)
		if !ok || refusal.Code != c.code || !strings.Contains(refusal.Message, c.want) || refusal.Place() != c.place || request.ID != c.id {
			t.Errorf("%.150s\ngot %v, with the id %q\nwant %s: %s at %q, with the id %q", c.body, err, request.ID, c.code, c.want, c.place, c.id)
		}
	}
}

func TestRefusalKeepsWhatTheSenderNeeds(t *testing.T) {
	request, err := txn.Parse([]byte(withFields(`"oops": 1, "taskToken": "token", "tags": {"a": "b"}, "context": [1.50]`)))
	if got := fmt.Sprint(request.Dataset.ID, " ", request.TaskToken, request.Tags, request.Context); err == nil || got != "shop tokenmap[a:b] [1.50]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func requestFingerprint(t *testing.T, body string) string {
	t.Helper()
	request, err := txn.Parse([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	fingerprint, err := request.Fingerprint()
	if err != nil {
		t.Fatal(err)
	}
	return fingerprint
}

func TestFingerprintFollowsMeaning(t *testing.T) {
	// Ledgers hold this value. If it changes, every redelivery after an upgrade is an ID_CONFLICT.
	const stored = "39fab6f49f6a0171d80c1c06453a1db8"
	for body, same := range map[string]bool{
		`{"dataset": "d", "actions": [{"operation": "UPSERT", "target": "a.B", "data": [{"id": "é", "n": 9007199254740993}]}, {"operation": "CALL"}]}`:                                                                   true,
		"\uFEFF" + `{"tags":{"a":"b"},"dataset":{"id":"d"},"actions":[{"data":[{"n":9007199254740993,"id":"\u00e9"}],"target":"a.B","operation":"upsert"},{"operation":"call","data":null,"format":null,"scope":null}]}`: true,
		`{"dataset": "d", "actions": [{"operation": "UPSERT", "target": "a.B", "data": [{"id": "é", "n": 9007199254740992}]}, {"operation": "CALL"}]}`:                                                                   false,
		`{"dataset": "d", "actions": [{"operation": "CALL"}, {"operation": "UPSERT", "target": "a.B", "data": [{"id": "é", "n": 9007199254740993}]}]}`:                                                                   false,
	} {
		if got := requestFingerprint(t, body); (got == stored) != same {
			t.Errorf("%s\nhas the fingerprint %s; should it be %s? %v", body, got, stored, same)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(withFields(`"tags": {"a": "b"}, "context": {"c": ["\uffff", 1e400]}, "taskToken": "t"`))
	f.Add(withAction(`{"operation": "merge", "scope": {"query": "q", "arguments": {"a": null}}, "maxDeletePercent": 1, "formatOptions": {"dateOrder": "dmy"}}`))
	f.Add(withAction(`{"operation": "upsert", "columnMapping": {"data": "0", "a": "1"}, "target": "a.B",
		"data": [ {"z": [1.50, -0, 1E400, {"b": null, "a": {}}], "\u00e9<": "\/\u2028\ud83d\ude00\uffff\u0000", "😀": 1, "\ufb01": 2} ]}`))
	f.Add(`{"id": 1, "dataset": {"id": []}, "context": "\xff"}`)
	f.Fuzz(func(t *testing.T, body string) {
		request, err := txn.Parse([]byte(body))
		if err != nil {
			refusal, ok := errors.AsType[*txn.Error](err)
			if !ok {
				t.Fatalf("%T: %v", err, err)
			}
			result := txn.Result{ID: request.ID, Status: txn.Failed, Tags: request.Tags, Context: request.Context, Error: refusal}.Encode(1024)
			if len(result) > 1024 || !utf8.ValidString(result) || !jsontext.Value(result).IsValid() {
				t.Fatalf("the refusal cannot be sent: %d bytes, %q", len(result), result)
			}
			return
		}
		if slices.ContainsFunc(request.Actions, func(a txn.Action) bool { return a.Operation == "" }) {
			return // The planner refuses it before it is sent.
		}
		if action := request.Actions[0]; len(request.Actions) == 1 && action.Data != nil {
			fingerprinter, err := txn.NewFingerprinter(action)
			if got, otherErr := fingerprinter.Of(action.Data); err != nil || otherErr != nil || got != requestFingerprint(t, body) {
				t.Fatalf("a Fingerprinter gives %s, %v, %v", got, err, otherErr)
			}
		}
		sent, err := request.Encode()
		if err != nil || requestFingerprint(t, sent) != requestFingerprint(t, body) {
			t.Fatalf("the request changes on its way through the queue: %s, %v", sent, err)
		}
	})
}
