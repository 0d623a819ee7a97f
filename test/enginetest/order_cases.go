package enginetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/seed"
)

const issuePackage = `
e.Issue: {orderBy: [at, step], properties: {title: string, at: datetime, step: string}}
e.Event: {type: record, properties: {id: string, title: string, at: datetime, step: string, op: string}}
`

// testOrderModel delivers the same events in several shuffles, batches and repetitions.
func testOrderModel(t *testing.T, backend Backend) {
	type event struct{ id, title, at, step, op string }
	dice := seed.Rand(t, 0)
	var events []event
	var want []string
	for id := range 8 {
		var own []event
		for n := range 1 + dice.IntN(6) {
			// Capitals come first by bytes, and not in most locales.
			own = append(own, event{fmt.Sprint("i", id), fmt.Sprint("t", n), fmt.Sprintf("2026-01-0%dT00:00:00.5Z", 1+n/2), [...]string{"Z", "a"}[n%2], pick(dice, "u", "u", "d")})
		}
		if last := own[len(own)-1]; last.op != "d" {
			want = append(want, last.id+"|"+last.title)
		}
		events = append(events, own...)
	}
	first := deployed(t, backend, issuePackage)
	table := first.table("id VARCHAR(9) PRIMARY KEY, title VARCHAR, at TIMESTAMP, step VARCHAR(1)")
	const properties = "orderBy: [at, step], properties: {title: string, at: datetime, step: string"
	f := first.with(issuePackage + "e.Plain: {history: DISABLED, " + properties + "}}\n" + fmt.Sprintf("e.Bound: {table: %s, key: [id], %s, id: string}}", table, properties))
	f.deploy()
	for _, target := range []string{"e.Issue", "e.Plain", "e.Bound"} {
		delivered := slices.Concat(events, events[:len(events)/2])
		dice.Shuffle(len(delivered), func(i, j int) { delivered[i], delivered[j] = delivered[j], delivered[i] })
		for batch := range slices.Chunk(delivered, 7) {
			var objects, tuples []string
			for _, e := range batch {
				objects = append(objects, fmt.Sprintf(`{"id": %q, "title": %q, "at": %q, "step": %q, "op": %q}`, e.id, e.title, e.at, e.step, e.op))
				tuples = append(tuples, fmt.Sprintf("('%s', '%s', '%s', '%s', '%s')", e.id, e.title, e.at, e.step, e.op))
			}
			f.file("batch.json", strings.Join(objects, "\n"))
			source := pick(dice, `"data": [`+strings.Join(objects, ",")+"]", `"locationUri": "s3://files/batch.json", "format": "JSON"`, "")
			if source == "" {
				source = fmt.Sprintf(`"locationUri": %q`, f.tableURI("id VARCHAR, title VARCHAR, at VARCHAR, step VARCHAR, op VARCHAR", tuples...))
			}
			f.apply(fmt.Sprintf(`{"operation": "MERGE", "target": %q, "deletedWhen": {"column": "op", "in": ["d", "D"]}, %s}`, target, source))
		}
		f.wantRows(target, "id title", want...)
	}
}

func testOrder(t *testing.T, backend Backend) {
	f := deployed(t, backend, issuePackage)
	row := func(title string, day int, more string) string {
		return fmt.Sprintf(`{"id": "a", "title": %q, "at": "2026-01-0%d", "step": "s"%s}`, title, day, more)
	}
	action := func(operation string, rows ...string) string {
		return fmt.Sprintf(`{"operation": %q, "target": "e.Issue", "data": [%s]}`, operation, strings.Join(rows, ","))
	}
	f.file("one-line.json", "["+row("first", 2, "")+","+row("later", 2, "")+","+row("old", 1, "")+"]")
	f.counts(`{operation: UPSERT, target: e.Issue, locationUri: "s3://files/one-line.json", format: JSON}`, txn.Counts{Inserted: 1})
	f.wantRows("e.Issue", "title", "later")
	f.counts(action("UPSERT", row("tie", 2, "")), txn.Counts{Updated: 1})
	f.counts(action("PATCH", row("old", 1, "")), txn.Counts{Unchanged: 1})
	f.counts(action("MERGE", row("old", 1, `, "_deleted": true`)), txn.Counts{Unchanged: 1})
	f.counts(action("PATCH", `{"id": "a", "at": "2026-01-03", "step": "s"}`), txn.Counts{Updated: 1})
	f.wantRows("e.Issue", "title", "tie")
	for _, operation := range []string{"UPSERT", "PATCH", "MERGE"} {
		f.fails(txn.Error{Code: txn.InvalidValue, Column: "at", Line: 1}, action(operation, `{"id": "a", "title": "x", "step": "s"}`))
	}
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "at"}, action("MERGE", `{"id": "a", "step": "s", "_deleted": true}`))

	f.apply(strings.Replace(action("INSERT_RECORD", row("x", 4, ""), row("x", 4, "")), "e.Issue", "e.Event", 1))
	f.counts("{operation: UPSERT, target: e.Issue, source: e.Event}", txn.Counts{Updated: 1})
	f.apply(strings.Replace(action("INSERT_RECORD", row("y", 4, `, "op": "any"`)), "e.Issue", "e.Event", 1))
	f.fails(txn.Error{Code: txn.DuplicateID, Message: "orderBy"}, "{operation: UPSERT, target: e.Issue, source: e.Event}")

	f.counts(action("DELETE", `{"id": "a"}`), txn.Counts{Deleted: 1})
	f.counts(action("UPSERT", row("after a DELETE", 1, "")), txn.Counts{Inserted: 1})
	wrong := f.apply(`{"operation": "MERGE", "target": "e.Issue", "deletedWhen": {"column": "gone"}, "data": [` +
		row("", 9, `, "gone": 0`) + "," + strings.Replace(row("", 9, `, "gone": "x"`), `"a"`, `"b"`, 1) + "]}")
	equal(f, "counts of deletions", *wrong.ActionResults[0].Counts, txn.Counts{Deleted: 1, NotFound: 1})
	f.counts(action("UPSERT", row("late", 8, "")), txn.Counts{Unchanged: 1})
	f.apply("{operation: REVERT, transaction: " + wrong.ID + "}")
	f.counts(action("UPSERT", row("late", 8, ""), strings.Replace(row("new", 1, ""), `"a"`, `"b"`, 1)), txn.Counts{Updated: 1, Inserted: 1})

	deletion := func(day int) string { return action("MERGE", row("", day, `, "_deleted": true`)) }
	f.apply(deletion(8))
	wrong = f.apply(deletion(9), deletion(9))
	f.apply("{operation: REVERT, transaction: " + wrong.ID + "}")
	f.counts(action("UPSERT", row("before the deletion that stands", 7, "")), txn.Counts{Unchanged: 1})
	f.counts(action("UPSERT", row("before the one that was undone", 8, "")), txn.Counts{Inserted: 1})

	revert := func(result txn.Result) txn.Result {
		return f.apply("{operation: REVERT, transaction: " + result.ID + "}")
	}
	other := func(action string) string { return strings.Replace(action, `"a"`, `"c"`, 1) }
	f.apply(other(deletion(2)))
	second, third := f.apply(other(deletion(4))), f.apply(other(deletion(6)))
	revert(third)
	undo := revert(second)
	redo := revert(undo)
	f.counts(other(action("UPSERT", row("before a deletion that was undone and redone", 3, ""))), txn.Counts{Unchanged: 1})
	revert(redo)
	f.counts(other(action("UPSERT", row("before the first of three deletions", 1, ""))), txn.Counts{Unchanged: 1})
	again := f.apply(other(deletion(4)))
	f.counts(other(action("UPSERT", row("before a deletion that was undone and sent again", 3, ""))), txn.Counts{Unchanged: 1})
	revert(again)
	redo = revert(undo)
	revert(f.apply("{operation: REVERT, transaction: "+redo.ID+"}", other(deletion(4))))
	f.counts(other(action("UPSERT", row("after an undo of what undid and repeated the deletion", 3, ""))), txn.Counts{Unchanged: 1})
	revert(redo)
	f.counts(other(action("UPSERT", row("after the last undo", 3, ""))), txn.Counts{Inserted: 1})
}

// testLastPatchInSequence has a row that its own file supersedes, which must not shield a column from a late file.
func testLastPatchInSequence(t *testing.T, backend Backend) {
	f := deployed(t, backend, "e.Pair: {properties: {a: string, b: string}}")
	f.apply("{operation: UPSERT, target: e.Pair, data: [{id: k, b: applied}]}")
	files := fileSequence{
		{{"id": "k", "b": "dropped"}, {"id": "k", "a": "late"}},
		{{"id": "k", "a": "dropped"}, {"id": "k", "b": "applied"}},
	}
	if _, failure := f.applySequence("operation: PATCH, target: e.Pair, format: JSON, duplicates: LAST", files, false, true); failure != nil {
		t.Fatal(failure)
	}
	f.wantRows("e.Pair", "a b", "late|applied")
}

func testDeletionMarks(t *testing.T, backend Backend) {
	f := deployed(t, backend, "e.Row: {orderBy: [n], properties: {n: integer}}")
	const merge = "{operation: MERGE, target: e.Row, deletedWhen: {column: gone}, locationUri: %q%s}"
	f.apply("{operation: UPSERT, target: e.Row, data: [{id: a, n: 1}, {id: b, n: 1}, {id: c, n: 1}]}")
	f.file("quoted.csv", `"id","n","gone"`+"\n"+`"a","1",""`+"\n"+`"b","9","today"`+"\n")
	f.counts(fmt.Sprintf(merge, "s3://files/quoted.csv", ", format: CSV"), txn.Counts{Deleted: 1, Unchanged: 1})
	f.counts(fmt.Sprintf(merge, f.tableURI("id VARCHAR, n INTEGER, gone VARCHAR", "('a', 1, ' ')", "('c', 8, 'today')"), ""), txn.Counts{Deleted: 1, Unchanged: 1})
	f.wantRows("e.Row history", "id n _deleted", "a|1|false", "b|1|false", "b|9|true", "c|1|false", "c|8|true")

	f.fails(txn.Error{Code: txn.ColumnNotFound, Message: "deletedWhen.column"},
		"{operation: MERGE, target: e.Row, deletedWhen: {column: op, in: [d]}, data: [{id: a, n: 2, operation: d}]}")
	f.counts("{operation: MERGE, target: e.Row, deletedWhen: {column: op, in: [d]}, data: [{id: a, n: 2}]}", txn.Counts{Updated: 1})
}

func testOrderThatChanges(t *testing.T, backend Backend) {
	const schema = "e.Row: {orderBy: [%s], properties: {other: integer, %s}}"
	const older = "{operation: UPSERT, target: e.Row, data: [{id: a, step: 4, other: 1}]}"
	const renamed = "step: {type: integer, renamedFrom: rank}"
	f := deployed(t, backend, fmt.Sprintf(schema, "rank", "rank: integer"))
	f.apply("{operation: MERGE, target: e.Row, data: [{id: a, rank: 5, _deleted: true}]}")
	f.migrated(fmt.Sprintf(schema, "step", renamed)).counts(older, txn.Counts{Unchanged: 1})
	f.migrated(fmt.Sprintf(schema, "step, other", renamed)).counts(older, txn.Counts{Unchanged: 1})
	f.migrated(fmt.Sprintf(schema, "step, other", renamed)).apply("{operation: MERGE, target: e.Row, data: [{id: b, step: 5, other: 1, _deleted: true}]}")
	f.migrated(fmt.Sprintf(schema, "step", renamed)).counts(strings.Replace(older, "id: a", "id: b", 1), txn.Counts{Unchanged: 1})
	f.migrated(fmt.Sprintf(schema, "step, third", renamed+", third: {type: integer, required: true, default: 0}")).counts(strings.Replace(older, "id: a", "id: b", 1), txn.Counts{Unchanged: 1})
	f.migrated(fmt.Sprintf(schema, "other", renamed)).counts(older, txn.Counts{Inserted: 1})
}

func testDeletionRefusesATypeThatItDoesNotFit(t *testing.T, backend Backend) {
	const schema = "e.Row: {orderBy: [step], properties: {step: %s}}"
	f := deployed(t, backend, fmt.Sprintf(schema, "number"))
	f.apply("{operation: MERGE, target: e.Row, data: [{id: a, step: 5.5, _deleted: true}]}")
	f.refusesDeploy(fmt.Sprintf(schema, "integer"), "5.5")
	f.refusesDeploy("e.Renamed: {renamedFrom: e.Row, orderBy: [step], properties: {step: integer}}", "5.5")
}
