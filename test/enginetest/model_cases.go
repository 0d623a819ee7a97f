package enginetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"

	"github.com/depot/depot/test/seed"
)

// sourceKind is one way to get rows to an action. place gives the action's fields that name them.
type sourceKind struct {
	name string
	// tellsAbsent is false where a null keeps the stored value in a PATCH, as an absent key does.
	tellsAbsent bool
	// hasOrder is true if one row comes after another.
	hasOrder bool
	place    func(f *fixture, batch int, rows []sourceRow) string
}

var sourceKinds = []sourceKind{
	{"inline", true, true, func(_ *fixture, _ int, rows []sourceRow) string {
		return `"data": [` + strings.Join(asJSON(rows, ""), ",") + "]"
	}},
	{"JSON", true, true, func(f *fixture, batch int, rows []sourceRow) string {
		lines := asJSON(rows, "")
		f.file(fmt.Sprintf("%d/a.json", batch), strings.Join(lines[:len(lines)/2], "\n")+"\n")
		f.file(fmt.Sprintf("%d/b.json", batch), "["+strings.Join(lines[len(lines)/2:], ",")+"]")
		return fmt.Sprintf(`"locationUri": "s3://files/%d", "format": "JSON"`, batch)
	}},
	{"CSV", false, true, func(f *fixture, batch int, rows []sourceRow) string {
		f.file(fmt.Sprintf("%d.csv", batch), "id,name,size,team,version,_deleted\n"+strings.Join(renderRows(rows, "", `"`), "\n"))
		return fmt.Sprintf(`"locationUri": "s3://files/%d.csv", "format": "CSV"`, batch)
	}},
	{"table", false, false, func(f *fixture, _ int, rows []sourceRow) string {
		tuples := renderRows(rows, "NULL", "'")
		for i := range tuples {
			tuples[i] = "(" + tuples[i] + ")"
		}
		return fmt.Sprintf(`"locationUri": %q`,
			f.tableURI("id VARCHAR, name VARCHAR, size NUMERIC(12, 2), team VARCHAR, version INTEGER, _deleted BOOLEAN", tuples...))
	}},
	{"schema", false, false, func(f *fixture, batch int, rows []sourceRow) string {
		f.apply(`{"operation": "INSERT_RECORD", "target": "m.Source", "data": [` + strings.Join(asJSON(rows, fmt.Sprintf(`"batch": %d, `, batch)), ",") + "]}")
		return fmt.Sprintf(`"source": "m.Source", "query": "inBatch", "arguments": {"wanted": %d}`, batch)
	}},
}

func asJSON(rows []sourceRow, extra string) []string {
	var objects []string
	for _, row := range rows {
		object := fmt.Sprintf(`{%s"version": %d, "_deleted": %t`, extra, row.version, row.deletes)
		for i, cell := range append(row.cells[:], row.id) {
			name := []string{"name", "size", "team", "id"}[i]
			if cell == null {
				object += fmt.Sprintf(", %q: null", name)
			} else if cell != absent {
				object += fmt.Sprintf(", %q: %q", name, cell)
			}
		}
		objects = append(objects, object+"}")
	}
	return objects
}

func renderRows(rows []sourceRow, none, quote string) []string {
	var lines []string
	for _, row := range rows {
		fields := append([]string{row.id}, row.cells[:]...)
		for i, cell := range fields {
			if cell == null || cell == absent {
				fields[i] = none
			} else if i != 2 {
				fields[i] = quote + cell + quote
			}
		}
		lines = append(lines, strings.Join(append(fields, strconv.Itoa(row.version), strconv.FormatBool(row.deletes)), ","))
	}
	return lines
}

func pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

// randomAction draws from few ids and values, so that rows often meet, repeat and stay the same.
func randomAction(dice *rand.Rand, m *model, kind sourceKind) modelAction {
	a := modelAction{operation: pick(dice, txn.Upsert, txn.Upsert, txn.InsertIgnore, txn.Patch, txn.Delete, txn.Erase, txn.Merge, txn.Merge, txn.Rollup, txn.Rollup, txn.InsertRecord)}
	if a.operation == txn.Merge && dice.IntN(2) == 0 {
		a.deleteMissing, a.scope = true, pick(dice, "", "red", "blue")
	}
	a.maxRejects, a.maxInserted = pick(dice, -1, -1, -1, 1, 8, 8), pick(dice, -1, -1, -1, -1, -1, 3)
	if dice.IntN(12) == 0 {
		return modelAction{operation: txn.Assert, scope: pick(dice, "red", "blue"), maxRows: dice.IntN(4)}
	}
	a.lastWins = kind.hasOrder && a.operation != txn.Rollup && a.operation != txn.InsertRecord && dice.IntN(4) == 0
	rarely := func() bool { return dice.IntN(60) == 0 || a.maxRejects >= 0 && dice.IntN(10) == 0 }
	ids := []string{"a", "A", "b", "a ", "é", "10", "9", "z"}
	dice.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	for _, id := range ids[:dice.IntN(len(ids))] {
		if mayRepeat := a.operation == txn.Rollup || a.readsOnlyIDs() || a.lastWins; rarely() || mayRepeat && dice.IntN(3) == 0 {
			id = ids[0]
		} else if rarely() {
			id = null
		}
		row := sourceRow{id: id, version: max(1, m.last[id]+dice.IntN(6)-2)}
		row.cells = cells{pick(dice, "x", "X", "", null, absent), pick(dice, "1", "-2", null, absent), pick(dice, "red", "blue", null, absent)}
		if stored, ok := m.items[id]; ok && dice.IntN(3) == 0 {
			row.cells = stored.cells
		}
		if rarely() {
			row.cells[1] = badSize
		}
		for i, cell := range row.cells {
			if cell == null && !kind.tellsAbsent {
				row.cells[i] = absent
			}
		}
		row.deletes = a.operation != txn.InsertRecord && (rarely() || (a.operation == txn.Merge || a.operation == txn.Rollup) && dice.IntN(4) == 0)
		a.rows = append(a.rows, row)
	}
	// A JSON file in which no row has any property is taken for the wrong file.
	if len(a.rows) > 0 && a.rows[0].cells[0] == absent {
		a.rows[0].cells[0] = "x"
	}
	return a
}

func (a modelAction) request(f *fixture, kind sourceKind, batch int) string {
	if a.operation == txn.Assert {
		return fmt.Sprintf(`{"operation": "ASSERT", "source": "m.Item", "query": "inTeam", "arguments": {"wanted": %q}, "maxRows": %d}`, a.scope, a.maxRows)
	}
	target, source, options := "m.Item", kind.place(f, batch, a.rows), ""
	if a.operation == txn.InsertRecord {
		target = "m.Note"
	}
	if a.deleteMissing {
		options = `, "deleteMissing": true`
	}
	if a.lastWins {
		options += `, "duplicates": "LAST"`
	}
	if a.maxRejects >= 0 {
		options += fmt.Sprintf(`, "rejects": {"max": %d}`, a.maxRejects)
	}
	if a.maxInserted >= 0 {
		options += fmt.Sprintf(`, "expect": {"inserted": {"max": %d}}`, a.maxInserted)
	}
	if a.scope != "" {
		options += fmt.Sprintf(`, "scope": {"query": "inTeam", "arguments": {"wanted": %q}}`, a.scope)
	}
	return fmt.Sprintf(`{"operation": %q, "target": %q, %s%s}`, a.operation, target, source, options)
}

// testModel runs random transactions, and after each holds the counts, rows, versions and history against the model's.
func testModel(t *testing.T, backend Backend) {
	for stream, kind := range sourceKinds {
		t.Run(kind.name, func(t *testing.T) {
			f, dice := deployed(t, backend, modelPackage), seed.Rand(t, uint64(stream))
			committed := &model{items: map[string]item{}, last: map[string]int{}}
			for n := 0; n < backend.Transactions && !t.Failed(); n++ {
				committed = checkRandomTransaction(f, dice, kind, committed, n)
				f.wantRows("m.Item", "id version name size team", committed.itemRows()...)
				f.wantRows("m.Item history", "id version name size team _deleted _transaction", committed.history...)
				if dice.IntN(3) == 0 {
					f.apply("{operation: MERGE, target: m.Copy, source: m.Item, cursor: copy}")
					f.wantRows("m.Copy", "id name size team", committed.contents()...)
				}
				f.wantRows("m.Note", "name size team", committed.notes...)
			}
		})
	}
}

// checkRandomTransaction gives the model as it is after the transaction.
func checkRandomTransaction(f *fixture, dice *rand.Rand, kind sourceKind, before *model, n int) *model {
	id, after := fmt.Sprintf("t%d", n), before.clone()
	var actions []string
	var wantCounts []*txn.Counts
	var violations []txn.Code
	var wantRejects int
	canRevert := true
	for i := 1 + dice.IntN(3); i > 0 && violations == nil; i-- {
		action := randomAction(dice, after, kind)
		actions = append(actions, action.request(f, kind, 10*n+i))
		var counts txn.Counts
		counts, violations = after.apply(action, id)
		canRevert = canRevert && action.operation != txn.Erase && (action.operation != txn.InsertRecord || counts.Inserted == 0)
		if action.operation == txn.Assert {
			wantCounts = append(wantCounts, nil)
		} else {
			wantCounts, wantRejects = append(wantCounts, &counts), wantRejects+int(counts.Rejected)
		}
	}
	// A dry run first, under the same id, must foretell the real one and change nothing about it.
	var dry *txn.Result
	if dice.IntN(4) == 0 {
		dry = new(f.dryRun(id, dice.IntN(2) == 0, actions...))
	}
	result := f.deliver(f.submission(id, actions...))
	if dry != nil {
		equal(f, id+": the dry run's action results", dry.ActionResults, result.ActionResults)
		equal(f, id+": whether the dry run failed", dry.Error != nil, result.Error != nil)
	}
	described := id + ": " + strings.Join(actions, "\n")
	if failure := result.Error; violations != nil || failure != nil {
		if failure == nil || !slices.Contains(violations, failure.Code) || failure.Action == nil || *failure.Action != len(actions)-1 {
			f.Errorf("%s\ngave the error %v, want one of %v in the last action", described, failure, violations)
		}
		return before
	}
	for i, want := range wantCounts {
		equal(f, fmt.Sprintf("%s\ncounts of action %d", described, i), result.ActionResults[i].Counts, want)
	}
	if wantRejects > 0 && canRevert { // An ERASE removes rejects.
		equal(f, described+"\nstored rejects", len(f.rejects(id)), wantRejects)
	}
	if dice.IntN(4) > 0 {
		return after
	}
	revert := "{operation: REVERT, transaction: " + id + "}"
	if !canRevert {
		f.fails(txn.Error{Code: txn.InvalidRequest}, revert)
		return after
	}
	f.wantStatus(f.deliver(f.submission("undo-"+id, revert)), txn.Succeeded, false)
	return after.revert(before, "undo-"+id)
}
