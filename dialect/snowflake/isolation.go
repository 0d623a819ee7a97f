package snowflake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// isolation keeps a plan apart from writers that do not pass its dataset's gate. One statement copies the sources
// that they may change, and notes the rows of each table that the plan both reads and writes. The steps read the copy.
type isolation struct {
	// table holds the snapshot's rows.
	table    string
	snapshot snapshot
	// firstRead is the step that is blamed if the snapshot fails.
	firstRead int
	steps     []stepIsolation
}

type stepIsolation struct {
	// source is what follows FROM in the read of the step's relation, if it has one.
	source string
	// watch is set for a write to a watched table.
	watch *watch
}

func newIsolation(plan *planner.Plan, facts tableFacts) isolation {
	iso := isolation{table: own(plan.Dataset, "SNAPSHOT"), firstRead: -1, steps: make([]stepIsolation, len(plan.Steps))}
	watched, inBlock := watchedTables(plan, facts), syntax{inBlock: true}
	copies := len(watched) > 0 || sharedReads(plan) > 1
	watches := map[catalog.TableName]watch{}
	for _, w := range watched {
		watches[w.Target.Table] = iso.watch(w, facts)
	}
	for i, step := range plan.Steps {
		if relation := step.LocalSource(); relation != nil {
			w, isWatched := watches[relation.Table]
			switch {
			case copies && isShared(plan, relation) && !facts.mayShowAny(relation, plan.Steps[:i]):
				iso.steps[i].source = iso.snapshot.add(inBlock, step.Input(), iso.table)
			case !isWatched && isFirstWriteADelete(plan.Steps[:i+1], watches) && iso.snapshot.has(inBlock, relation):
				// The source may show earlier steps' writes, but a row that has entered it was not copied.
				iso.steps[i].source = iso.snapshot.addAsLimit(inBlock, step.Input(), iso.table)
			case isWatched:
				iso.steps[i].source = sqlgen.Filtered(inBlock, relation, "(SELECT * FROM "+w.table+" AS t WHERE "+w.isVisible()+")")
			default:
				iso.steps[i].source = sqlgen.Source(inBlock, relation)
			}
			if iso.firstRead < 0 && (isShared(plan, relation) || reverts(step.Write)) {
				iso.firstRead = i
			}
		}
		for table, w := range watches {
			switch {
			case step.Call != nil && mayWrite(step.Call.Procedure, table):
				delete(watches, table) // Its changes could not be told from another writer's.
			case step.Write != nil && step.Write.Target.Table == table:
				w.usedLater = slices.ContainsFunc(plan.Steps[i+1:], func(later planner.Step) bool { return uses(later, table) })
				iso.steps[i].watch = &w
			}
		}
	}
	return iso
}

// isFirstWriteADelete reports whether the last step is a DELETE from a watched table that no step before it writes.
func isFirstWriteADelete(steps []planner.Step, watches map[catalog.TableName]watch) bool {
	last := steps[len(steps)-1]
	if last.Operation != txn.Delete && last.Operation != txn.Erase {
		return false
	}
	_, isWatched := watches[last.Write.Target.Table]
	return isWatched && !slices.ContainsFunc(steps[:len(steps)-1], func(earlier planner.Step) bool {
		return earlier.Write != nil && earlier.Write.Target.Table == last.Write.Target.Table
	})
}

// create needs a query for the columns' types. The variable now is not set yet, but no row is read.
func (iso isolation) create() string {
	return "CREATE OR REPLACE TEMPORARY TABLE " + iso.table + " AS SELECT * FROM (\n" + iso.snapshot.sql() + "\n) AS s LIMIT 0;\n"
}

func (iso isolation) fill() string {
	return "INSERT INTO " + iso.table + "\n" + iso.snapshot.sql() + ";\n"
}

// isShared reports whether the relation can change while the plan has the gate.
func isShared(plan *planner.Plan, relation *planner.Relation) bool {
	return !isManaged(relation) || relation.Table.Database != plan.Dataset.SQLName
}

func sharedReads(plan *planner.Plan) (reads int) {
	for _, step := range plan.Steps {
		if relation := step.LocalSource(); relation != nil && isShared(plan, relation) {
			reads++
		}
	}
	return reads
}

func uses(step planner.Step, table catalog.TableName) bool {
	source := step.LocalSource()
	return source != nil && source.Table == table || step.Write != nil && step.Write.Target.Table == table
}

// watchedTables gives a write for each bound table whose rows the plan may update or delete after it has read them, and each that it reverts.
func watchedTables(plan *planner.Plan, facts tableFacts) (watched []*planner.Write) {
	for i, step := range plan.Steps {
		w := step.Write
		if w == nil || !w.Target.Schema.Bound && !reverts(w) || !w.Can(planner.Update) && !w.Can(planner.Delete) ||
			slices.ContainsFunc(watched, func(other *planner.Write) bool { return other.Target.Table == w.Target.Table }) {
			continue
		}
		if reverts(w) || slices.ContainsFunc(plan.Steps[:i+1], func(earlier planner.Step) bool {
			return earlier.LocalSource() != nil && facts.mayShow(earlier.LocalSource(), w.Target.Table)
		}) {
			watched = append(watched, w)
		}
	}
	return watched
}

// reverts is true of a write that reads its target to find the rows that anyone has changed. w may be nil.
func reverts(w *planner.Write) bool { return w != nil && w.Undo() != nil }

// watch knows a table's rows by two hashes, of the key and of the whole row. A row that the snapshot lacks is
// skipped if its key is new, and is a conflict if a step is to write it.
type watch struct {
	table, stored    string
	part             int
	keySlot, rowSlot int
	// keyHash and rowHash are of the row t.
	keyHash, rowHash string
	// usedLater is true if a later step must take this one's rows as known.
	usedLater bool
}

func (iso *isolation) watch(write *planner.Write, facts tableFacts) watch {
	hash := func(columns []planner.Column) string {
		return "HASH(" + strings.Join(sqlgen.Each(columns, func(c planner.Column) string { return syntax{}.Read("t."+sqlgen.Name(c.Name), c) }), ", ") + ")"
	}
	w := watch{
		table: sqlgen.Table(write.Target.Table), stored: iso.table, keySlot: iso.snapshot.slot("key"), rowSlot: iso.snapshot.slot("row"),
		keyHash: hash(sqlgen.Each(write.Key, func(a planner.Assignment) planner.Column { return a.Column })), rowHash: hash(facts.columnsOf(&write.Target)),
	}
	w.part = iso.snapshot.part(w.table + " AS t")
	cells := iso.snapshot.parts[w.part].cells
	cells[w.keySlot], cells[w.rowSlot] = w.keyHash, w.rowHash
	return w
}

func (w watch) known(slot int) string {
	return fmt.Sprintf("(SELECT C%d FROM %s WHERE _part = %d)", slot, w.stored, w.part)
}

// isVisible holds for a row t whose key is known.
func (w watch) isVisible() string { return w.keyHash + " IN " + w.known(w.keySlot) }

// changedRows selects the rows that others have written since the snapshot.
func (w watch) changedRows() string {
	return fmt.Sprintf("(SELECT * FROM %s AS t WHERE %s NOT IN %s)", w.table, w.rowHash, w.known(w.rowSlot))
}

// remember starts a statement that makes rows t known.
func (w watch) remember() string {
	return fmt.Sprintf("INSERT INTO %s (_part, C%d, C%d) SELECT %d, %s, %s\n  FROM %s AS t", w.stored, w.keySlot, w.rowSlot, w.part, w.keyHash, w.rowHash, w.table)
}
