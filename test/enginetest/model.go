package enginetest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/depot/depot/internal/txn"
)

// The model says what each operation means a second time, in the plainest way, and shares nothing with the planner.

const modelPackage = `
m.Item:
  properties: {name: string, size: integer, team: string}
  queries:
    inTeam: {arguments: [{name: wanted, type: string}], expression: team == wanted}
m.Copy: {properties: {name: string, size: integer, team: string}}
m.Note: {type: record, properties: {name: string, size: integer, team: string}}
m.Source:
  type: record
  properties: {batch: integer, id: string, name: string, size: string, team: string, version: integer, _deleted: boolean}
  queries:
    inBatch: {arguments: [{name: wanted, type: integer}], expression: batch == wanted}
`

// A cell is a value's text, or one of these.
const (
	null   = "~"
	absent = "?"
	// badSize is no integer, in any kind of source.
	badSize = "1.5"
)

type cells [3]string // name, size, team

func (c cells) String() string { return strings.Join(c[:], "|") }

func (c cells) orNull() cells {
	for i := range c {
		if c[i] == absent {
			c[i] = null
		}
	}
	return c
}

type sourceRow struct {
	id      string
	cells   cells
	version int
	deletes bool
}

type modelAction struct {
	operation     txn.Operation
	rows          []sourceRow
	deleteMissing bool
	scope         string // a team, or "" for all
	lastWins      bool
	// These are -1 if they are not set. maxRows is for an ASSERT of the team in scope.
	maxRejects, maxInserted, maxRows int
}

type item struct {
	cells   cells
	version int
}

type model struct {
	items   map[string]item
	last    map[string]int // the last version of each id, deleted or not
	history []string
	notes   []string
}

func (m *model) clone() *model {
	return &model{maps.Clone(m.items), maps.Clone(m.last), slices.Clone(m.history), slices.Clone(m.notes)}
}

func (m *model) itemRows() []string {
	var rows []string
	for id, item := range m.items {
		rows = append(rows, fmt.Sprintf("%s|%d|%s", id, item.version, item.cells))
	}
	return rows
}

// apply gives the action's counts, or the codes of which it may fail with any.
func (m *model) apply(a modelAction, transaction string) (counts txn.Counts, violations []txn.Code) {
	if a.operation == txn.Assert {
		return counts, m.assert(a)
	}
	good, rejected := a.setAside()
	switch violations := good.violations(); {
	case len(violations) > 0:
		return counts, violations
	case a.deleteMissing && len(a.rows) == 0:
		return counts, []txn.Code{txn.NoInput}
	case len(rejected) > max(a.maxRejects, 0):
		return counts, []txn.Code{txn.TooManyRejects}
	}
	counts = m.write(good, rejected, transaction)
	counts.Rejected = int64(len(rejected))
	if a.maxInserted >= 0 && counts.Inserted > int64(a.maxInserted) {
		return counts, []txn.Code{txn.CheckFailed}
	}
	return counts, nil
}

func (m *model) assert(a modelAction) []txn.Code {
	rows := 0
	for _, stored := range m.items {
		if stored.cells[2] == a.scope {
			rows++
		}
	}
	if rows > a.maxRows {
		return []txn.Code{txn.CheckFailed}
	}
	return nil
}

// setAside gives the action without its rejects, and those.
func (a modelAction) setAside() (good modelAction, rejected []sourceRow) {
	good, good.rows = a, nil
	for _, row := range a.rows {
		if a.maxRejects >= 0 && len(a.faults(row)) > 0 && (!a.deleteMissing || row.id != null) {
			rejected = append(rejected, row)
		} else {
			good.rows = append(good.rows, row)
		}
	}
	return good, rejected
}

func (m *model) write(a modelAction, rejected []sourceRow, transaction string) (counts txn.Counts) {
	write := func(id string, c cells, version int, deletion bool) {
		m.last[id], m.items[id] = version, item{c, version}
		m.history = append(m.history, fmt.Sprintf("%s|%d|%s|%t|%s", id, version, c, deletion, transaction))
		if deletion {
			delete(m.items, id)
		}
	}
	if a.operation == txn.InsertRecord {
		for _, row := range a.rows {
			m.notes = append(m.notes, row.cells.orNull().String())
		}
		return txn.Counts{Inserted: int64(len(a.rows))}
	}
	winners := map[string]sourceRow{}
	for _, row := range a.rows {
		if a.operation != txn.Rollup || row.version >= winners[row.id].version {
			winners[row.id] = row
		}
	}
	for id, stored := range maps.Clone(m.items) {
		inSource := slices.ContainsFunc(slices.Concat(a.rows, rejected), func(row sourceRow) bool { return row.id == id })
		if a.deleteMissing && !inSource && (a.scope == "" || stored.cells[2] == a.scope) {
			write(id, stored.cells, stored.version+1, true)
			counts.Deleted++
		}
	}
	for id, row := range winners {
		stored, exists := m.items[id]
		deletes, rollup := row.deletes || a.readsOnlyIDs(), a.operation == txn.Rollup
		version, next := m.last[id]+1, row.cells.orNull()
		if rollup {
			version = row.version
		}
		for i, cell := range row.cells {
			if a.operation == txn.Patch && cell == absent {
				next[i] = stored.cells[i]
			}
		}
		switch isNew := version > m.last[id]; {
		case !exists && (deletes || a.operation == txn.Patch):
			counts.NotFound++
			if rollup && isNew {
				write(id, cells{null, null, null}, version, true)
			}
		case !isNew, exists && a.operation == txn.InsertIgnore, exists && !deletes && !rollup && next == stored.cells:
			counts.Unchanged++
		case deletes:
			write(id, stored.cells, version, true)
			counts.Deleted++
		case exists:
			write(id, next, version, false)
			counts.Updated++
		default:
			write(id, next, version, false)
			counts.Inserted++
		}
		if a.operation == txn.Erase && m.last[id] > 0 {
			m.history = slices.DeleteFunc(m.history, func(row string) bool { return strings.HasPrefix(row, id+"|") })
			write(id, cells{null, null, null}, m.last[id], true)
		}
	}
	return counts
}

func (a modelAction) readsOnlyIDs() bool {
	return a.operation == txn.Delete || a.operation == txn.Erase
}

// revert is the model after the transaction that led from before to m is undone.
func (m *model) revert(before *model, transaction string) *model {
	undo := modelAction{operation: txn.Merge}
	for id := range m.last {
		stored, existed := before.items[id]
		undo.rows = append(undo.rows, sourceRow{id: id, cells: stored.cells, deletes: !existed})
	}
	after := m.clone()
	after.write(undo, nil, transaction)
	return after
}

func (m *model) contents() (rows []string) {
	for id, item := range m.items {
		rows = append(rows, fmt.Sprintf("%s|%s", id, item.cells))
	}
	return rows
}

// faults is what is wrong with a row by itself.
func (a modelAction) faults(row sourceRow) (codes []txn.Code) {
	if row.id == null && a.operation != txn.InsertRecord {
		codes = append(codes, txn.NullID)
	}
	if row.cells[1] == badSize && !row.deletes && !a.readsOnlyIDs() ||
		row.deletes && slices.Contains([]txn.Operation{txn.Upsert, txn.InsertIgnore, txn.Patch}, a.operation) {
		codes = append(codes, txn.InvalidValue)
	}
	return codes
}

func (a modelAction) violations() (codes []txn.Code) {
	for i, row := range a.rows {
		codes = append(codes, a.faults(row)...)
		for _, earlier := range a.rows[:i] {
			same := earlier.deletes == row.deletes && (row.deletes || earlier.cells.orNull() == row.cells.orNull())
			harmless := a.lastWins || a.operation == txn.InsertRecord || a.readsOnlyIDs() || a.operation == txn.Rollup && (earlier.version != row.version || same)
			if earlier.id == row.id && !harmless {
				codes = append(codes, txn.DuplicateID)
			}
		}
	}
	return slices.Compact(slices.SortedFunc(slices.Values(codes), cmp.Compare))
}
