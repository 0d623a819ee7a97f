package snowflake

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// Idempotency rests on the gate, a table with one row. A block first adds one to the row's TURN, which locks the
// table until it ends, and last inserts ledger rows with that TURN. A session can miss another's recent commit, so it
// trusts what it reads only if the ledger's highest TURN is the one before its own.

// ending is how a block ended.
type ending string

const (
	committed ending = "committed"
	failed    ending = "failed"   // Snowflake refused a statement
	violated  ending = "violated" // a step found something wrong
	conflict  ending = "conflict" // another writer changed a row that a step was to write
	// The gate gives the rest.
	stale       ending = "stale"
	deploying   ending = "deploying"
	superseded  ending = "superseded"
	notDeployed ending = "not deployed"
	replayed    ending = "replayed"
	cancelled   ending = "cancelled"
	overtaken   ending = "overtaken"
)

// refusal is the error for an ending that needs no details, or nil.
func (e ending) refusal(dataset *catalog.Dataset) error {
	//exhaustive:ignore // The others are not refusals.
	switch e {
	case conflict:
		return txn.Transient(txn.Conflict, errors.New("another writer changed a row after the transaction had read it"))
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
		return dialect.ErrUploadsChanged
	}
	return nil
}

// gate locks the dataset, and halts unless every entry is to be written.
func (b block) gate() string {
	arms := []string{
		arm("g.TURN <> (SELECT COALESCE(MAX(TURN), 0) + 1 FROM "+own(b.dataset, ledgerTable)+")", stale),
		deployingArm(),
		supersededArm(b.dataset),
	}
	locks := []string{"UPDATE " + own(b.dataset, gateTable) + " SET TURN = TURN + 1;"}
	for _, other := range b.checkedDatasets() {
		locks = append(locks, "UPDATE "+own(other, gateTable)+" SET TURN = TURN;")
		arms = append(arms, arm(currentTurn(other)+" <> (SELECT COALESCE(MAX(TURN), 0) FROM "+own(other, ledgerTable)+")", stale))
	}
	slices.Sort(locks) // Every block locks gates in one order.
	var replays []string
	for _, m := range b.members {
		if !m.SkipReplayCheck {
			replays = append(replays, "e.ID = "+m.id()+" AND "+isFinalFor("e", m.Entry.Message, m.Cutoff))
		}
	}
	if len(replays) > 0 {
		arms = append(arms, arm(fmt.Sprintf("(SELECT COUNT(*) FROM (%s) AS e\n      WHERE %s) > 0",
			selectEntries(b.dataset, b.ids()), strings.Join(replays, "\n        OR ")), replayed))
	}
	if b.members[0].Plan != nil {
		arms = append(arms, notDeployedArm(b.dataset),
			arm("(SELECT COUNT(*) FROM "+own(b.dataset, statusTable)+" WHERE ID IN ("+b.ids()+") AND CANCEL) > 0", cancelled))
	}
	for _, m := range b.members {
		if check := m.UploadCheck; check != nil {
			arms = append(arms, arm(fmt.Sprintf("(SELECT COUNT(*)%s) <> %d", fromUploads(b.dataset, check.UploadQuery), check.Rows), overtaken))
		}
		for _, move := range m.Cursors {
			arms = append(arms, arm("("+selectCursor(b.dataset, move.Name)+") <> "+quote(move.From), overtaken))
		}
	}
	return fmt.Sprintf(`-- the gate
%s
ending := (SELECT CASE
%s
  END FROM %s AS g);
IF (ending IS NOT NULL) THEN RAISE halt; END IF;
now := SYSDATE();
`, strings.Join(locks, "\n"), strings.Join(arms, "\n"), own(b.dataset, gateTable))
}

// checkedDatasets is the others whose tables the block has to keep as they are.
func (b block) checkedDatasets() (others []*catalog.Dataset) {
	plan := b.members[0].Plan // A plan that checks has a block to itself.
	if plan == nil {
		return nil
	}
	for _, table := range plan.Locked {
		if table.Dataset != b.dataset && !slices.Contains(plan.Written, table) && !slices.Contains(others, table.Dataset) {
			others = append(others, table.Dataset)
		}
	}
	return others
}

// ids is the members' ids, as a list of literals.
func (b block) ids() string { return strings.Join(sqlgen.Each(b.members, (*member).id), ", ") }

// currentTurn is the block's TURN, in any statement after the gate.
func currentTurn(dataset *catalog.Dataset) string {
	return "(SELECT MAX(TURN) FROM " + own(dataset, gateTable) + ")"
}

func arm(condition string, then ending) string {
	return "    WHEN " + condition + " THEN " + quote(string(then))
}

// selectDeploymentEnding selects null if the dataset's package is the deployed one, and otherwise the ending that a block would have.
func selectDeploymentEnding(dataset *catalog.Dataset) string {
	return fmt.Sprintf("SELECT CASE\n%s\n%s\n%s\nEND FROM %s AS g", deployingArm(), supersededArm(dataset), notDeployedArm(dataset), own(dataset, gateTable))
}

func deployingArm() string { return arm("g.FINGERPRINT LIKE "+quote(deployingPrefix+"%"), deploying) }

// supersededArm holds if the gate g was once open to the dataset's package, and no longer is.
func supersededArm(dataset *catalog.Dataset) string {
	return arm(fmt.Sprintf("g.FINGERPRINT <> %s AND (SELECT COUNT(*) FROM %s WHERE FINGERPRINT = %[1]s) > 0",
		quote(dataset.Fingerprint), own(dataset, deploymentsTable)), superseded)
}

// notDeployedArm comes after supersededArm.
func notDeployedArm(dataset *catalog.Dataset) string {
	return arm("g.FINGERPRINT <> "+quote(dataset.Fingerprint), notDeployed)
}
