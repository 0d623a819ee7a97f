package snowflake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// shell is every block. A block is not a transaction, and DDL commits, so the temporary tables come first.
// An exception's text must be a literal, so the details go through variables. Those are set only with :=,
// because Snowflake is reported to refuse a SELECT INTO that has subqueries.
const shell = `DECLARE
  halt EXCEPTION (-20001, 'Depot stopped the transaction');
  ending VARCHAR;
  detail VARCHAR;
  step INTEGER;
  opened VARCHAR;
  now TIMESTAMP_NTZ;
  written INTEGER;
  counts VARCHAR DEFAULT '';
  notes VARCHAR DEFAULT '';
BEGIN
%sBEGIN TRANSACTION;

%s
RETURN TO_JSON(OBJECT_CONSTRUCT('ending', 'committed', 'counts', counts, 'notes', notes, 'at', %s));
EXCEPTION
  WHEN halt THEN
    ROLLBACK;
    RETURN TO_JSON(OBJECT_CONSTRUCT('ending', COALESCE(ending, 'violated'), 'step', step, 'detail', detail));
  WHEN OTHER THEN
    ROLLBACK;
    RETURN TO_JSON(OBJECT_CONSTRUCT('ending', 'failed', 'step', step, 'detail', SQLERRM, 'code', SQLCODE, 'state', SQLSTATE));
END;`

// haltOnDetail follows a statement that leaves detail null if all is well.
const haltOnDetail = "IF (detail IS NOT NULL) THEN RAISE halt; END IF;\n"

// countsSeparator ends each member's part of the variable counts.
const countsSeparator = ";"

// block is one database transaction, for one job or a batch of them.
type block struct {
	dataset *catalog.Dataset
	members []*member
	bound   *boundRows
}

// member is a job whose rows have been staged. It has no Plan if only its Entry is to be recorded.
type member struct {
	*dialect.Job
	// inputs selects, for each step, the rows of its streamed input.
	inputs []string
	// files selects each step's files, if it has rejects.
	files []string
	// entry is the number of the bound input that has the job's entry.
	entry     int
	isolation isolation
	// uploads is the statement that stores the entry's, if it has any.
	uploads string
}

func (m *member) id() string { return quote(m.Entry.Result.ID) }

func (m *member) steps() []planner.Step {
	if m.Plan == nil {
		return nil
	}
	return m.Plan.Steps
}

// step is the one that the block's variable of that name counts to.
func (b block) step(number int) planner.Step {
	return slices.Concat(sqlgen.Each(b.members, (*member).steps)...)[number]
}

// blockWriter renders a block.
type blockWriter struct {
	block
	tables, body strings.Builder
	// shapes is the columns of each table of changes. Writes with the same columns share one.
	shapes  []string
	steps   int
	hasCall bool
	commits []commit
}

func (b block) sql() (string, error) {
	w := &blockWriter{block: b}
	w.body.WriteString(b.gate())
	for _, m := range b.members {
		if err := w.member(m); err != nil {
			return "", err
		}
	}
	if plan := b.members[0].Plan; plan != nil && plan.DryRun {
		w.body.WriteString("\nROLLBACK;")
	} else {
		w.record()
		w.body.WriteString("\nCOMMIT;")
	}
	return fmt.Sprintf(shell, w.tables.String(), w.body.String(), asISO("now")), nil
}

func (w *blockWriter) member(m *member) error {
	if len(m.isolation.snapshot.parts) > 0 {
		w.tables.WriteString(m.isolation.create())
		fmt.Fprintf(&w.body, "\n-- what other writers may change, at one moment\nstep := %d;\n%s", w.steps+m.isolation.firstRead, m.isolation.fill())
	}
	for i, step := range m.steps() {
		fmt.Fprintf(&w.body, "\n%s\nstep := %d;\n", sqlgen.Heading(step), w.steps)
		if c := step.Cursor; c != nil {
			w.flushCommits()
			w.body.WriteString(moveCursor(w.dataset, c.Name, c.From, sqlgen.CursorTarget(syntax{}, c)) + ";\n")
			if c.SplitsWrites {
				w.body.WriteString("now := " + syntax{}.AddMicroseconds("now", 1) + ";\n")
			}
		}
		switch {
		case step.Call != nil:
			if err := w.call(step.Call); err != nil {
				return txn.InAction(step.Action, err)
			}
		case step.Export != nil:
			w.hold(step, m.isolation.steps[i].source)
			if m.Plan.DryRun {
				w.noteHeldRows(step)
			}
		case step.Assert != nil:
			w.body.WriteString("detail := (" + sqlgen.Assert(syntax{inBlock: true}, step.Assert, m.isolation.steps[i].source) + ");\n" + haltOnDetail)
		default:
			write := m.newWrite(i, w.steps)
			if write.Undo() != nil && slices.ContainsFunc(w.commits, func(c commit) bool { return c.isRevert }) {
				w.flushCommits()
			}
			write.table = w.changesTable(write.columns())
			w.body.WriteString(write.sql(m.inputs[i], m.id()))
			if c := (commit{step.Subject(), m.id(), write.Undo() != nil}); !slices.Contains(w.commits, c) {
				w.commits = append(w.commits, c)
			}
		}
		w.steps++
	}
	w.body.WriteString("counts := counts || " + quote(countsSeparator) + ";\n")
	return nil
}

func (w *blockWriter) changesTable(columns []definition) string {
	shape := fmt.Sprint(columns)
	index := slices.Index(w.shapes, shape)
	if index >= 0 {
		return own(w.dataset, fmt.Sprint("CHANGES_", index))
	}
	table := own(w.dataset, fmt.Sprint("CHANGES_", len(w.shapes)))
	w.shapes = append(w.shapes, shape)
	w.tables.WriteString(createTemporary(table, columns) + ";\n")
	return table
}

// record ends the transaction's work.
func (w *blockWriter) record() {
	w.body.WriteString("\n-- the ledger\nstep := NULL;\n")
	w.flushCommits()
	w.body.WriteString("now := SYSDATE();\n")
	for _, m := range w.members {
		for _, move := range m.Cursors {
			if move.To != move.From {
				w.body.WriteString(moveCursor(w.dataset, move.Name, move.From, quote(move.To)) + ";\n")
			}
		}
		w.body.WriteString(m.uploads)
	}
	w.body.WriteString(w.insertEntries())
	w.body.WriteString("DELETE FROM " + own(w.dataset, statusTable) + " WHERE ID IN (" + w.ids() + ");")
}

// hold keeps an export's rows, as they are now, for BufferedRows to read after the commit.
func (w *blockWriter) hold(step planner.Step, source string) {
	input := &step.Export.Input
	cells := sqlgen.Each(input.Fields, func(f planner.Field) string { return "s." + sqlgen.Name(f.Name) })
	fmt.Fprintf(&w.body, `INSERT INTO %s (TURN, ACTION, MISFIT, CELLS)
SELECT %s, %d, s._cast_failure, TO_VARIANT(ARRAY_CONSTRUCT(%s))
FROM (
%s
) AS s;
detail := (SELECT TO_VARCHAR(MIN(MISFIT)) FROM %[1]s WHERE TURN = %[2]s AND ACTION = %[3]d);
%[6]s`, own(w.dataset, heldTable), currentTurn(w.dataset), step.Action, strings.Join(cells, ", "),
		sqlgen.SelectFrom(syntax{inBlock: true}, input, source), haltOnDetail)
	w.checkPartitions(step)
}

// call runs a procedure as a block of its own, where its RETURN and its variables cannot reach this one.
// Should it commit in a way that checkProcedure cannot see, the blank ledger row keeps the gate in step.
func (w *blockWriter) call(call *planner.Call) error {
	if !w.hasCall {
		w.hasCall = true
		fmt.Fprintf(&w.body, "INSERT INTO %s (TURN, FINISHED_AT) SELECT %s, %s;\nopened := (SELECT CURRENT_TRANSACTION());\n",
			own(w.dataset, ledgerTable), currentTurn(w.dataset), blockTime)
	}
	fmt.Fprintf(&w.body, "EXECUTE IMMEDIATE %s;\ndetail := (SELECT IFF(CURRENT_TRANSACTION() = :opened, NULL, 'ended'));\n%s",
		quoteCode("BEGIN\n"+sqlgen.UserSQL(syntax{}, call.Procedure, call.Arguments)+";\nEND;"), haltOnDetail)
	return checkProcedure(call.Procedure)
}

// blockTime is the variable now, in a statement.
const blockTime = "CAST(:now AS TIMESTAMP_NTZ(6))"
