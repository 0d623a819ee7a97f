package snowflake

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Idempotency rests on the gate, a table with one row. A transaction first adds one to the row's TURN, which locks the
// table until it ends, and last inserts a ledger row with that TURN. A session can miss another's recent commit, so it
// trusts what it reads only if the ledger's highest TURN is the one before its own.

// shell is every block. A block is not a transaction, and DDL commits, so the temporary tables come first.
// An exception's text must be a literal, so the details go through variables.
const shell = `DECLARE
  halt EXCEPTION (-20001, 'Depot stopped the transaction');
  ending VARCHAR;
  detail VARCHAR;
  step INTEGER;
  turn INTEGER;
  opened VARCHAR;
  now TIMESTAMP_NTZ;
  counts VARCHAR DEFAULT '';
  inserted INTEGER;
  updated INTEGER;
  deleted INTEGER;
  unchanged INTEGER;
  not_found INTEGER;
BEGIN
%sBEGIN TRANSACTION;

%s
COMMIT;
RETURN TO_JSON(OBJECT_CONSTRUCT('ending', 'committed', 'counts', counts, 'at', %s));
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

// ending is how a block ended.
type ending string

const (
	committed ending = "committed"
	failed    ending = "failed"   // Snowflake refused a statement
	violated  ending = "violated" // a step found something wrong
	// The gate gives the rest.
	stale       ending = "stale"
	deploying   ending = "deploying"
	superseded  ending = "superseded"
	notDeployed ending = "not deployed"
	replayed    ending = "replayed"
	cancelled   ending = "cancelled"
	overtaken   ending = "overtaken"
)

// refusal is the error for an ending that the gate gave, or nil.
func (e ending) refusal(dataset *catalog.Dataset) error {
	//exhaustive:ignore // The others are not refusals.
	switch e {
	case stale:
		return txn.Transient(txn.Conflict, errors.New("the session cannot yet see the dataset's last commit, or rows have been removed from its ledger"))
	case deploying:
		return txn.Transient(txn.Busy, errors.New("the dataset is being deployed, or a deploy stopped half way and has to be run again"))
	case superseded:
		return dialect.ErrSuperseded
	case notDeployed:
		return dialect.NotDeployed(dataset)
	case cancelled:
		return dialect.ErrCancelled
	case overtaken:
		return txn.Transient(txn.Overtaken, errors.New("the trigger's cursor has moved"))
	}
	return nil
}

// block is one pass through the gate.
type block struct {
	dataset *catalog.Dataset
	entry   dialect.Entry
	cutoff  time.Time
	// job is nil if the block only records the entry.
	job *dialect.Job
	// inputs selects, for each step, the rows of its streamed input.
	inputs []string
}

func (b block) sql() (string, error) {
	var tables, body strings.Builder
	body.WriteString(b.gate())
	if b.job != nil {
		for i, step := range b.job.Plan.Steps {
			fmt.Fprintf(&body, "\n%s\nstep := %d;\n", sqlgen.Heading(step), i)
			switch {
			case step.Call != nil:
				call, err := b.call(step.Call)
				if err != nil {
					return "", txn.InAction(step.Action, err)
				}
				body.WriteString(call)
			case step.Export != nil:
				body.WriteString(b.hold(step))
			default:
				w := write{sqlgen.Writer{Syntax: syntax{inBlock: true}, Write: step.Write, Options: sqlgen.Options{JoinsHistory: true}}, own(b.dataset, fmt.Sprint("CHANGES_", i))}
				tables.WriteString(w.createChanges())
				body.WriteString(w.sql(b.inputs[i], b.id()))
			}
		}
	}
	record, err := b.record()
	return fmt.Sprintf(shell, tables.String(), body.String()+record, asISO("now")), err
}

func (b block) id() string { return quote(b.entry.Result.ID) }

// gate locks the dataset, and halts unless the entry is to be written.
func (b block) gate() string {
	gate, ledger := own(b.dataset, gateTable), own(b.dataset, ledgerTable)
	arms := []string{
		arm("g.TURN <> (SELECT COALESCE(MAX(TURN), 0) + 1 FROM "+ledger+")", stale),
		arm("g.FINGERPRINT LIKE "+quote(deployingPrefix+"%"), deploying),
		supersededArm(b.dataset),
	}
	if b.job == nil || !b.job.SkipReplayCheck {
		arms = append(arms, arm(isFinalFor("e", b.entry.Message, b.cutoff), replayed))
	}
	if b.job != nil {
		arms = append(arms, notDeployedArm(b.dataset))
		arms = append(arms, arm("(SELECT COUNT(*) FROM "+own(b.dataset, statusTable)+" WHERE ID = "+b.id()+" AND CANCEL) > 0", cancelled))
		if move := b.job.Cursor; move != nil {
			arms = append(arms, arm("("+selectCursor(b.dataset, move.Name)+") <> "+quote(move.From), overtaken))
		}
	}
	return fmt.Sprintf(`-- the gate
UPDATE %s SET TURN = TURN + 1;
SELECT g.TURN, CASE
%s
  END, %s
INTO :turn, :ending, :detail
FROM %[1]s AS g LEFT JOIN (%[4]s) AS e ON TRUE;
IF (ending IS NOT NULL) THEN RAISE halt; END IF;
now := SYSDATE();
`, gate, strings.Join(arms, "\n"), entryJSON("e"), selectEntries(b.dataset, b.id()))
}

func arm(condition string, then ending) string {
	return "    WHEN " + condition + " THEN " + quote(string(then))
}

// supersededArm holds if the gate g was once open to the dataset's package, and no longer is.
func supersededArm(dataset *catalog.Dataset) string {
	return arm(fmt.Sprintf("g.FINGERPRINT <> %s AND (SELECT COUNT(*) FROM %s WHERE FINGERPRINT = %[1]s) > 0",
		quote(dataset.Fingerprint), own(dataset, deploymentsTable)), superseded)
}

// notDeployedArm comes after supersededArm.
func notDeployedArm(dataset *catalog.Dataset) string {
	return arm("g.FINGERPRINT <> "+quote(dataset.Fingerprint), notDeployed)
}

// record ends the transaction's work.
func (b block) record() (string, error) {
	sql := "\n-- the ledger\nstep := NULL;\nnow := SYSDATE();\n"
	if b.job != nil && b.job.Cursor != nil {
		sql += moveCursor(b.dataset, b.job.Cursor)
	}
	insert, err := insertEntry(b.dataset, b.entry, b.job != nil)
	return sql + insert + "DELETE FROM " + own(b.dataset, statusTable) + " WHERE ID = " + b.id() + ";", err
}

// hold keeps an export's rows, as they are now, for BufferedRows to read after the commit.
func (b block) hold(step planner.Step) string {
	input, held := &step.Export.Input, own(b.dataset, heldTable)
	cells := sqlgen.Each(input.Fields, func(f planner.Field) string { return "s." + sqlgen.Name(f.Name) })
	return fmt.Sprintf(`INSERT INTO %s (TURN, ACTION, MISFIT, CELLS)
SELECT :turn, %d, s._cast_failure, TO_VARIANT(ARRAY_CONSTRUCT(%s))
FROM (
%s
) AS s;
SELECT TO_VARCHAR(MIN(MISFIT)) INTO :detail FROM %[1]s WHERE TURN = :turn AND ACTION = %[2]d;
`, held, step.Action, strings.Join(cells, ", "), sqlgen.Select(syntax{inBlock: true}, input)) + haltOnDetail
}

// call runs a procedure as a block of its own, where its RETURN and its variables cannot reach this one.
// Should it commit in a way that checkProcedure cannot see, the blank ledger row keeps the gate in step.
func (b block) call(call *planner.Call) (string, error) {
	var sql string
	first := slices.IndexFunc(b.job.Plan.Steps, func(s planner.Step) bool { return s.Call != nil })
	if b.job.Plan.Steps[first].Call == call {
		sql = "INSERT INTO " + own(b.dataset, ledgerTable) + " (TURN, FINISHED_AT) SELECT :turn, " + cast(":now", "TIMESTAMP_NTZ(6)") + ";\n" +
			"SELECT CURRENT_TRANSACTION() INTO :opened;\n"
	}
	return sql + "EXECUTE IMMEDIATE " + quoteCode("BEGIN\n"+sqlgen.UserSQL(syntax{}, call.Procedure, call.Arguments)+";\nEND;") + ";\n" +
		"SELECT IFF(CURRENT_TRANSACTION() = :opened, NULL, 'ended') INTO :detail;\n" + haltOnDetail, checkProcedure(call.Procedure)
}
