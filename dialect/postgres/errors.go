package postgres

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// SQLSTATE codes, and classes of them.
const (
	connectionException   = "08"
	featureNotSupported   = "0A000"
	dataException         = "22"
	untranslatable        = "22P05"
	notNullViolation      = "23502"
	uniqueViolation       = "23505"
	checkViolation        = "23514"
	readOnlyTransaction   = "25006"
	idleTooLong           = "25P03"
	transactionTimeout    = "25P04"
	invalidAuthorization  = "28"
	invalidSchemaName     = "3F000"
	transactionRollback   = "40"
	insufficientPrivilege = "42501"
	groupingError         = "42803"
	duplicateTable        = "42P07"
	undefinedTable        = "42P01"
	insufficientResources = "53"
	tooManyConnections    = "53300"
	programLimitExceeded  = "54"
	lockNotAvailable      = "55P03"
	queryCanceled         = "57014"
	serverGoing           = "57P"
	systemError           = "58"
	// These are Depot's own.
	guardViolated = "DP001" // its detail is the violation
	cursorMoved   = "DP002"
	shortfall     = "DP003"
	policyDenied  = "DP004" // its detail is the table
)

// errShortfall is a write that changed fewer rows than it was to, or that a rule keeps from being one statement.
var errShortfall = txn.Transient(txn.Conflict, errors.New("another writer changed a row that was being written"))

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(refusal.Code, code) })
}

// classify says whether another attempt could end otherwise. What is already classified passes through.
func classify(err error) error {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	refusal, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil, dialect.IsClassified(err):
		return err
	case hasCode(err, shortfall), hasCode(err, featureNotSupported) && refusal.Routine == rewriteRoutine:
		return errShortfall
	case hasCode(err, policyDenied):
		return txn.Errorf(txn.AccessDenied, "Row security on %s lets the executor's role see a row, but not change it: add a policy for the role", refusal.Detail)
	case fromServer && refusal.Routine == raiseRoutine && !hasCode(err, cursorMoved, insufficientPrivilege):
		return raised(refusal)
	case hasCode(err, invalidAuthorization):
		return txn.Transient(txn.Credentials, err)
	case connecting, !fromServer, hasCode(err, connectionException, serverGoing, tooManyConnections, readOnlyTransaction):
		return txn.Transient(txn.DatabaseDown, err)
	case hasCode(err, queryCanceled) && strings.Contains(refusal.Message, "timeout"):
		return txn.Errorf(txn.Timeout, "The database ended the statement: %s. Raise statement_timeout for the executor's role", refusal.Message)
	case hasCode(err, transactionTimeout):
		return txn.Errorf(txn.Timeout, "The database ended the transaction: raise transaction_timeout for the executor's role")
	case hasCode(err, untranslatable):
		return txn.Errorf(txn.InvalidValue, "The database's encoding cannot hold the text: %s", refusal.Message)
	case hasCode(err, cursorMoved):
		return txn.Transient(txn.Overtaken, err)
	case hasCode(err, transactionRollback, lockNotAvailable, queryCanceled, idleTooLong):
		return txn.Transient(txn.Conflict, err)
	case hasCode(err, insufficientResources, systemError):
		return txn.Transient(txn.Resources, err)
	case hasCode(err, insufficientPrivilege):
		return txn.Errorf(txn.AccessDenied, "The database refused: %s. Grant it to the executor's role", refusal.Message)
	case hasCode(err, programLimitExceeded):
		return txn.Errorf(txn.LimitExceeded, "The database refused: %s", sentence(refusal))
	}
	return sqlError(refusal)
}

func sqlError(refusal *pgconn.PgError) error {
	return txn.Errorf(txn.SQLError, "The database refused: %s (SQLSTATE %s)", sentence(refusal), refusal.Code)
}

// The server's functions behind PL/pgSQL's RAISE, and behind rules.
const (
	raiseRoutine   = "exec_stmt_raise"
	rewriteRoutine = "RewriteQuery"
)

// raised classifies a RAISE, which may be in a user's trigger or procedure. Whatever code it borrows, it is no outage,
// and its text may quote a row.
func raised(refusal *pgconn.PgError) error {
	if hasCode(refusal, transactionRollback, lockNotAvailable) {
		return txn.Transient(txn.Conflict, errors.New("the block met a conflict, and raised SQLSTATE "+refusal.Code))
	} else if hasCode(refusal, insufficientResources) {
		return txn.Transient(txn.Resources, errors.New("the block ran short, and raised SQLSTATE "+refusal.Code))
	}
	return sqlError(refusal)
}

// sentence may hold a row's values.
func sentence(refusal *pgconn.PgError) string {
	const longest = 1000
	text := strings.Join(slices.DeleteFunc([]string{refusal.Message, refusal.Detail, refusal.Hint}, func(s string) bool { return s == "" }), ". ")
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}

// ownTableError is classify for a statement on the tables that deploy makes.
func ownTableError(dataset *catalog.Dataset, err error) error {
	if dataset != nil && hasCode(err, undefinedTable, invalidSchemaName) {
		return dialect.NotDeployed(dataset)
	}
	return classify(err)
}

// stepError is classify for an error that is known to come from one step of a block.
func stepError(step planner.Step, refusal *pgconn.PgError) error {
	w := step.Write
	switch {
	case refusal.Code == guardViolated && (w != nil || step.Assert != nil):
		return sqlgen.Failure(step, refusal.Detail)
	case w == nil:
	case refusal.Code == notNullViolation:
		advice := "declare it as a property, or give the column a default"
		if slices.ContainsFunc(step.Subject().Properties, func(p *catalog.Property) bool { return p.Column == refusal.ColumnName }) {
			advice = "the table does not allow a null there, though the schema does"
		}
		failure := txn.Errorf(txn.InvalidValue, "%s needs a value in its column %s: %s", refusal.TableName, refusal.ColumnName, advice)
		return txn.InAction(step.Action, failure.InColumn(refusal.ColumnName))
	case hasCode(refusal, dataException) && !dialect.RunsUserSQL(w.Input.Relation):
		return txn.InAction(step.Action, txn.Errorf(txn.InvalidValue, "A value for %s is not valid: %s", step.Subject().Name, sentence(refusal)))
	}
	return txn.InAction(step.Action, classify(refusal))
}

// rowError is stepError, and marks the errors that one row can cause by itself.
func rowError(step planner.Step, refusal *pgconn.PgError) error {
	err := stepError(step, refusal)
	if !hasCode(refusal, dataException, notNullViolation, checkViolation) {
		return err
	}
	return dialect.InSomeRow(step.Write, refusal.Code+" "+refusal.ConstraintName+" "+refusal.ColumnName, err)
}

// keyViolation classifies a unique violation. On the key, another writer inserted the row after the write had looked,
// unless the attempt was exclusive. Then the row was there all along, and hidden.
func keyViolation(refusal *pgconn.PgError, w *planner.Write, info tableInfo, exclusive bool) error {
	hidden := slices.Contains(info.keyIndexes, refusal.ConstraintName)
	switch {
	case !exclusive && (hidden || isOnKey(refusal, w)):
		return txn.Transient(txn.Conflict, refusal)
	case hidden:
		return txn.Errorf(txn.AccessDenied, "Row security on %s hides a row that has one of the source's keys: add a policy for the executor's role", w.Target.Table)
	}
	return classify(refusal)
}

// In every language, a unique violation's detail has (a, b)=(1, 2).
var violatedColumns = regexp.MustCompile(`\(([^()]*)\)=\(`)

func isOnKey(refusal *pgconn.PgError, w *planner.Write) bool {
	match := violatedColumns.FindStringSubmatch(refusal.Detail)
	if match == nil {
		return false
	}
	violated := strings.Split(strings.ReplaceAll(match[1], `"`, ""), ", ")
	key := sqlgen.Each(w.Key, func(a planner.Assignment) string { return a.Column.Name })
	slices.Sort(violated)
	slices.Sort(key)
	return slices.Equal(violated, key)
}
