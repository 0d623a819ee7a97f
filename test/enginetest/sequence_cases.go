package enginetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/test/seed"
)

// sequenceRow has, by field, a text or null. It lacks the fields that are absent.
type sequenceRow map[string]string

// fileSequence is the rows of each file. It serves a job that no runner has.
type fileSequence [][]sequenceRow

func (fileSequence) LockTables(context.Context) error { return nil }
func (fileSequence) Reached(txn.Phase, string)        {}

func (files fileSequence) Rows(_ context.Context, step planner.Step) value.Rows {
	return func(yield func(*value.Row) error) error {
		for file, rows := range files {
			for i, cells := range rows {
				row := value.Row{File: file, Line: int64(i + 1), Values: make([]value.Value, len(step.Input().Fields))}
				for n, field := range step.Input().Fields {
					if cell, given := cells[field.Name]; given && cell == null {
						row.Values[n].State = value.Null
					} else if given {
						if err := value.NewConverter(field.Type).Text(&row.Values[n], []byte(cell)); err != nil {
							return err
						}
					}
				}
				if err := yield(&row); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// applySequence runs an action, given as the fields of a YAML map, on files that are named by their numbers.
func (f *fixture) applySequence(action string, files fileSequence, applied ...bool) (txn.Counts, *txn.Error) {
	f.Helper()
	submission := f.submission(uuid.NewString(), `{locationUri: "s3://files/", `+action+"}")
	intent, err := planner.Resolve(f.runner.Catalog, submission.Request, planner.S3Only)
	f.must(err)
	set := planner.FileSet{Schema: intent.Actions[0].Target, Applied: applied}
	for file := range files {
		set.URIs = append(set.URIs, fmt.Sprint("s3://files/", file))
	}
	facts := planner.Facts{Files: map[int][]planner.FileSet{0: {set}}, Columns: map[planner.RelationID][]planner.Column{}}
	for _, request := range intent.RelationsToDescribe(facts.Files) {
		facts.Columns[request.Relation], err = f.engine.Describe(f.Context(), request.Relation)
		f.must(err)
	}
	plan, err := intent.Plan(facts)
	f.must(err)
	entries, err := f.engine.Apply(f.Context(), &dialect.Job{
		Plan: plan, Source: files, Locks: files, Progress: files, Pinned: true,
		Entry: dialect.Entry{Message: submission.Message, Result: txn.Result{ID: submission.Request.ID, Status: txn.Succeeded, ActionResults: plan.Results()}},
	})
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		return txn.Counts{}, failure
	}
	f.must(err)
	return *entries[0].Result.ActionResults[0].Counts, nil
}

// sequenceTable is the model: a and b, by k.
type sequenceTable map[string][2]string

// sequenceAction is one way to write the model's table.
type sequenceAction struct {
	operation     txn.Operation
	format        txn.Format
	deleteMissing bool
}

// apply is what one file does by itself.
func (table sequenceTable) apply(action sequenceAction, rows []sequenceRow) {
	if action.deleteMissing {
		clear(table)
	}
	for _, row := range rows {
		// 1 and 01 are one key only once they have their type.
		key := strings.TrimPrefix(row["k"], "0")
		stored, found := table[key]
		for i, name := range []string{"a", "b"} {
			switch cell, given := row[name]; {
			case given && cell != null:
				stored[i] = cell
			case action.operation != txn.Patch, given && action.format == txn.JSON:
				stored[i] = "~"
			}
		}
		if row[catalog.Deleted] == "true" {
			delete(table, key)
		} else if found || action.operation != txn.Patch {
			table[key] = stored
		}
	}
}

func randomFile(dice *rand.Rand, action sequenceAction) (rows []sequenceRow) {
	for _, key := range dice.Perm(6)[:dice.IntN(5)] {
		row := sequenceRow{"k": fmt.Sprint(pick(dice, "", "0"), key+1), "a": pick(dice, "x", "y", null, absent), "b": pick(dice, "x", "y", null, absent)}
		maps.DeleteFunc(row, func(_, cell string) bool { return cell == absent })
		if action.operation == txn.Merge && dice.IntN(3) == 0 {
			row[catalog.Deleted] = "true"
		}
		rows = append(rows, row)
	}
	return rows
}

// testSequenceModel applies some files of a sequence, and then all as one write. The table must be as if each had come in its turn.
func testSequenceModel(t *testing.T, backend Backend) {
	const owned = "s.Owned: {id: {expression: this.k}, history: ENABLED, properties: {k: integer!, a: string, b: string}}\n"
	first := deployed(t, backend, owned)
	f := first.with(owned + fmt.Sprintf("s.Bound: {table: %s, key: [k], properties: {k: integer!, a: string, b: string}}",
		first.table("k INTEGER PRIMARY KEY, a VARCHAR(4), b VARCHAR")))
	f.deploy()
	actions := []sequenceAction{
		{txn.Upsert, txn.CSV, false}, {txn.Patch, txn.JSON, false}, {txn.Patch, txn.CSV, false}, {txn.Merge, txn.JSON, false}, {txn.Merge, txn.JSON, true},
	}
	for stream, target := range []string{"s.Owned", "s.Bound"} {
		table, dice := sequenceTable{}, seed.Rand(t, uint64(stream))
		for n := 0; n < backend.Transactions && !t.Failed(); n++ {
			checkRandomSequence(f, dice, target, actions[n%len(actions)], table)
		}
	}
}

func checkRandomSequence(f *fixture, dice *rand.Rand, target string, action sequenceAction, table sequenceTable) {
	request := fmt.Sprintf("operation: %s, target: %s, format: %s, deleteMissing: %t, allowEmpty: true", action.operation, target, action.format, action.deleteMissing)
	files := make(fileSequence, 2+dice.IntN(4))
	applied, before := make([]bool, len(files)), maps.Clone(table)
	var pendingRows int64
	for i := range files {
		files[i], applied[i] = randomFile(dice, action), i > 0 && dice.IntN(2) == 0 || i == 0 && dice.IntN(4) == 0
		if action.operation == txn.Patch {
			applied[i] = i > 0
		}
		table.apply(action, files[i])
		if !applied[i] {
			pendingRows += int64(len(files[i]))
			continue
		}
		before.apply(action, files[i])
		if _, failure := f.applySequence(request, files[i:i+1]); failure != nil {
			f.Fatal(failure)
		}
	}
	described := fmt.Sprintf("%s of %v, applied %v", request, files, applied)
	counts, failure := f.applySequence(request, files, applied...)
	if failure != nil {
		f.Fatal(described, failure)
	}
	var rows []string
	var want txn.Counts
	for key, cells := range table {
		rows = append(rows, key+"|"+cells[0]+"|"+cells[1])
		if stored, found := before[key]; !found {
			want.Inserted++
		} else if stored != cells {
			want.Updated++
		}
	}
	want.Deleted = int64(len(before)-len(table)) + want.Inserted
	want.NotFound, want.Unchanged = counts.NotFound, pendingRows-want.Inserted-want.Updated-want.Deleted-counts.NotFound
	if action.deleteMissing {
		want.Unchanged = counts.Unchanged // Some of the deleted are in no file.
	}
	equal(f, "counts of "+described, counts, want)
	equal(f, described, f.rows(target, "k a b"), slices.Sorted(slices.Values(rows)))
}

func testSequenceGuards(t *testing.T, backend Backend) {
	f := deployed(t, backend, "s.Item: {properties: {a: string!}}")
	const merge = "operation: MERGE, target: s.Item, format: JSON"
	one, two, gone := sequenceRow{"id": "1", "a": "x"}, sequenceRow{"id": "2", "a": "x"}, sequenceRow{"id": "1", catalog.Deleted: "true"}
	fails := func(want, action string, files fileSequence, applied ...bool) {
		t.Helper()
		if _, got := f.applySequence(action, files, applied...); got == nil || fmt.Sprint(got.Code, " ", got.File, ":", got.Line) != want {
			t.Errorf("%v gave %v, want %s", files, got, want)
		}
	}
	counts := func(want txn.Counts, files fileSequence, applied ...bool) {
		t.Helper()
		got, failure := f.applySequence(merge, files, applied...)
		if got != want || failure != nil {
			t.Errorf("got %+v and %v, want %+v", got, failure, want)
		}
	}
	fails(string(txn.DuplicateID)+" s3://files/1:3", merge, fileSequence{{one}, {one, two, one}, {one}}, false, false, true)
	fails("INVALID_VALUE s3://files/0:1", merge, fileSequence{{{"id": "1"}}, {one}}, false, true)
	fails("NO_INPUT :0", merge+", deleteMissing: true", fileSequence{{}, {one}}, false, true)
	fails("NO_INPUT :0", merge+", deleteMissing: true", fileSequence{{one}, {}, {one}}, false, false, false)
	counts(txn.Counts{Unchanged: 2}, fileSequence{{gone}, {one}, {one, one, {"id": "3"}, {"a": "x"}}}, false, false, true)
	f.wantRows("s.Item", "id")

	// 2,000 files among 100,000. Every other one has its id in the next, which was applied.
	files, applied := make(fileSequence, 100_000), slices.Repeat([]bool{true}, 100_000)
	for i := 0; i < len(files); i += 50 {
		files[i], applied[i] = []sequenceRow{{"id": fmt.Sprint(i), "a": "x"}}, false
		if i%100 == 0 {
			files[i+1] = files[i]
		}
	}
	counts(txn.Counts{Inserted: 1000, Unchanged: 1000}, files, applied...)
}

func testSequenceOfChangeLogs(t *testing.T, backend Backend) {
	const anchor = "a.Anchor: {properties: {n: integer}}\n"
	first := deployed(t, backend, anchor)
	table := first.table("k INTEGER PRIMARY KEY, a VARCHAR UNIQUE", "(1, 'x')", "(2, 'y')", "(3, 'new')")
	f := first.with(anchor + fmt.Sprintf("s.Bound: {table: %s, key: [k], properties: {k: integer!, a: string}}", table))
	f.deploy()
	counts, failure := f.applySequence("operation: MERGE, target: s.Bound, format: DMS", fileSequence{
		{{"k": "1", "a": "spare"}, {"k": "3", "a": "old"}},
		{{"k": "2", "a": "z"}, {"k": "2", "a": "x"}, {"k": "1", "a": "y"}},
		{{"k": "3", "a": "new"}},
	}, false, false, true)
	equal(f, "failure", failure, nil)
	equal(f, "counts", counts, txn.Counts{Updated: 2, Unchanged: 2})
	f.wantRows("s.Bound", "k a", "1|y", "2|x", "3|new")
}
