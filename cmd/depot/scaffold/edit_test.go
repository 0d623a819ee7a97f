package scaffold

import (
	"testing"

	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/value"
)

func TestAddPropertiesKeepsTheText(t *testing.T) {
	for before, want := range map[string]string{
		"A:\n    properties: # mine\n        a:   string # why\n\n# next\nB: {}\n": "A:\n    properties: # mine\n        a:   string # why\n        n: integer\n\n# next\nB: {}\n",
		"A:\r\n  properties:\r\n    a: string\r\n  history: DISABLED":              "A:\r\n  properties:\r\n    a: string\r\n    n: integer\r\n  history: DISABLED\r\n",
		"A: {properties: { \"é}\": {array: any} }, description: '}'} # }\n":        "A: {properties: { \"é}\": {array: any}, n: integer }, description: '}'} # }\n",
		"A:\n  properties: {}\n":                   "A:\n  properties: {n: integer}\n",
		"A:\n  properties:\nB: {}\n":               "A:\n  properties:\n    n: integer\nB: {}\n",
		"A: {}\n":                                  "A: {properties: {n: integer}}\n",
		"A:\n  type: record\n":                     "A:\n  type: record\n  properties: {n: integer}\n",
		"A:\n  properties: &shared\n    a: date\n": "",
	} {
		if got, err := addProperties(before, "A", []value.Field{{Name: "n", Type: value.Of(value.Integer)}}); got != want {
			t.Errorf("got %q, %v\nwant %q", got, err, want)
		}
	}
}

func TestWhatATriggerSets(t *testing.T) {
	trigger := postgres.RowTrigger{Source: `BEGIN
		NEW.seen = now(); -- NEW.note = 1;
		NEW.email := lower(NEW.email);
		IF NEW.state = 'done' THEN NEW.done_at = now(); NEW.updated_at = now(); END IF;
		new."Slug" := NEW.title;
		NEW.owner = OLD.owner;
		RETURN NEW; END`}
	for column, want := range map[string]bool{
		"seen": true, "updated_at": true, "Slug": true,
		"see": false, "note": false, "email": false, "state": false, "done_at": false, "title": false, "owner": false,
	} {
		if sets(trigger, column) != want {
			t.Errorf("%s: want %t", column, want)
		}
	}
}
