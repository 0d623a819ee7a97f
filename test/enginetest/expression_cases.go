package enginetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/depot/depot/internal/txn"
)

func testIDs(t *testing.T, backend Backend) {
	f := deployed(t, backend, `
shop.Line:
  id: {expression: "this.orderId + '_' + this.position"}
  properties:
    orderId: string
    position: integer
    state: {type: string, default: new}
    label: {type: string, expression: upper(this.orderId)}
shop.TicketId: {type: sequence, start: 100, increment: 10}
shop.Ticket: {sequence: shop.TicketId, properties: {subject: string}}
shop.Event: {id: {expression: sys.uuidv4()}, properties: {at: {type: datetime, expression: sys.now()}}}
shop.NoteId: {type: sequence}
shop.Note: {sequence: shop.NoteId, properties: {n: integer}}
shop.Only: {id: {expression: "'only'"}, properties: {n: integer}}`)

	f.apply(`{operation: UPSERT, target: shop.Line, data: [
	  {id: ignored, orderId: o, position: 1}, {orderId: o, position: 2, state: null, label: given}, {id: own, orderId: o}]}`)
	f.wantRows("shop.Line", "id state label", "o_1|new|O", "o_2|~|given", "own|new|O")
	f.fails(txn.Error{Code: txn.NullID}, `{operation: UPSERT, target: shop.Line, data: [{orderId: o}]}`)
	f.counts(`{operation: PATCH, target: shop.Line, data: [{orderId: o, position: 2, label: null}]}`, txn.Counts{Updated: 1})
	f.counts(`{operation: DELETE, target: shop.Line, data: [{id: own}, {orderId: o, position: 1}]}`, txn.Counts{Deleted: 2})
	f.wantRows("shop.Line", "id state label", "o_2|~|~")
	f.file("half.csv", "orderId\no\n")
	f.file("id.csv", "id\nnone\n")
	lacksPosition := txn.Error{Code: txn.ColumnNotFound, Column: "position"}
	f.fails(lacksPosition, `{operation: DELETE, target: shop.Line, locationUri: "s3://files/half.csv", format: CSV}`)
	f.fails(lacksPosition, `{operation: PATCH, target: shop.Line, locationUri: "`+f.tableURI("order_id VARCHAR", "('o')")+`"}`)
	f.counts(`{operation: DELETE, target: shop.Line, locationUri: "s3://files/id.csv", format: CSV}`, txn.Counts{NotFound: 1})

	f.apply(`{operation: UPSERT, target: shop.Ticket, data: [{subject: s}, {id: "", subject: s}]}`)
	f.wantRows("shop.Ticket", "id", "100", "110")
	f.counts(`{operation: UPSERT, target: shop.Ticket, data: [{id: "100", subject: changed}]}`, txn.Counts{Updated: 1})
	f.fails(txn.Error{Code: txn.NullID}, `{operation: MERGE, target: shop.Ticket, data: [{_deleted: true}]}`)

	// Each failure has used up one number.
	f.fails(txn.Error{Code: txn.DuplicateID, Message: "generated"}, `{operation: UPSERT, target: shop.Note, duplicates: LAST, data: [{n: 1}, {id: "1", n: 2}]}`)
	f.fails(txn.Error{Code: txn.DuplicateID, Message: "generated"}, `{operation: UPSERT, target: shop.Note, duplicates: LAST, data: [{id: "2", n: 1}, {n: 2}]}`)
	f.apply(`{operation: MERGE, target: shop.Note, duplicates: LAST, data: [{n: 1}, {id: a, n: 2}, {id: a, n: 3}, {id: b, _deleted: true}]}`)
	f.wantRows("shop.Note", "id n", "3|1", "a|3")

	f.apply(`{operation: UPSERT, target: shop.Event, data: [{}, {}]}`)
	events := f.rows("shop.Event", "id at created")
	for _, row := range events {
		if cells := strings.Split(row, "|"); uuid.Validate(cells[0]) != nil || cells[1] != cells[2] || len(events) != 2 {
			t.Errorf("want two rows, each with a UUID and the transaction's time; got %q", events)
		}
	}

	f.apply(`{operation: UPSERT, target: shop.Only, data: [{n: 1}]}`)
	f.fails(txn.Error{Code: txn.DuplicateID, Message: "only"}, `{operation: UPSERT, target: shop.Only, data: [{n: 2}]}`)
	f.counts(`{operation: UPSERT, target: shop.Only, data: [{id: only, n: 2}]}`, txn.Counts{Updated: 1})
}

func testExpressions(t *testing.T, backend Backend) {
	// Each is worked out for a row with values, and for a row of nulls.
	cases := []struct{ result, expression, full, empty string }{
		{"integer", "n * 2 + 1 - -3", "18", "~"},
		{"integer", "n % 4", "3", "~"},
		{"integer", "-n % 4", "-3", "~"},
		{"integer", "n * 2147483647 * 2", "30064771058", "~"},
		{"decimal", "n / 2", "3.5", "~"},
		{"decimal", "(1700000000123456782 + n) / 1000", "1700000000123456.789", "~"},
		{"number", "(ratio * 4 + 1700000000123455) % 1000", "456", "~"},
		{"decimal", "price * 3 + 0.1", "4.6", "~"},
		{"number", "ratio * n", "1.75", "~"},
		{"string", "text + n + '/' + price + '/' + day + '/' + flag", " Ab 7/1.5/2024-03-05/true", "~"},
		{"string", "'' + at", "2024-03-05T10:00:00.25Z", "~"},
		{"string", "lower(trim(text)) + upper(text)", "ab AB ", "~"},
		{"string", "text ?? 'none'", " Ab ", "none"},
		{"string", "n > 5 ? 'big' : 'small'", "big", "small"},
		{"string", "flag ? null : 'off'", "~", "off"},
		{"boolean", "text == null", "false", "true"},
		{"boolean", "n != 7", "false", "true"},
		{"boolean", "n == this.n", "true", "true"},
		{"boolean", "!(n < 8)", "false", "true"},
		{"boolean", "n >= 7 && price <= 1.5 || !flag", "true", "true"},
		{"boolean", "n in [1, 7]", "true", "false"},
		{"boolean", "n not in [1, 2]", "true", "true"},
		{"boolean", "trim(text) < 'a'", "true", "false"},
		{"boolean", "day > '2024-03-04' && at > day", "true", "false"},
		{"date", "at", "2024-03-05", "~"},
	}
	schemas := `
e.Third: {properties: {n: integer, third: {type: integer, expression: n / 3}}}
e.Row:
  properties:
    n: integer
    price: decimal
    ratio: number
    text: string
    flag: boolean
    day: date
    at: datetime
`
	for i, c := range cases {
		schemas += fmt.Sprintf("    e%d: {type: %s, expression: %q}\n", i, c.result, c.expression)
	}
	f := deployed(t, backend, schemas)
	f.apply(`{"operation": "UPSERT", "target": "e.Row", "data": [{"id": "empty"},
	  {"id": "full", "n": 7, "price": 1.50, "ratio": 0.25, "text": " Ab ", "flag": true, "day": "2024-03-05", "at": "2024-03-05T10:00:00.250Z"}]}`)
	for i, c := range cases {
		if got, want := f.rows("e.Row", fmt.Sprintf("id e%d", i)), []string{"empty|" + c.empty, "full|" + c.full}; !slices.Equal(got, want) {
			t.Errorf("%s gave %q, want %q", c.expression, got, want)
		}
	}
	f.apply(`{operation: UPSERT, target: e.Third, data: [{id: a, "n": 6}]}`)
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "third"}, `{operation: UPSERT, target: e.Third, data: [{id: a, "n": 7}]}`)
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "third"}, `{"operation": "UPSERT", "target": "e.Third", "data": [{"id": "a", "n": 1234567890123456790}]}`)
}
