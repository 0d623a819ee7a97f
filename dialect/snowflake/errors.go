package snowflake

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Snowflake's error numbers.
const (
	internalError       = 603
	queryCanceled       = 604
	noWarehouse         = 606
	lockTimeout         = 625
	statementTimeout    = 630
	notFound            = 2003 // or not authorized: Snowflake does not say which
	objectNotFound      = 2043
	notAuthorized       = 3001
	warehouseOverQuota  = 90073
	deadlock            = 90232
	remoteFileDenied    = 100089
	remoteFileNotFound  = 100112
	sessionGone         = gosnowflake.ErrSessionGone
	sessionExpired      = 390112
	masterTokenExpired  = 390114
	firstDriverNumber   = 260000 // From here on, errors are about the connection, and quote no data.
	firstIncidentNumber = 300000
	firstLoginNumber    = 390000
)

// Classes of SQLSTATE.
const (
	connectionException   = "08"
	dataException         = "22"
	constraintViolation   = "23"
	transactionRollback   = "40"
	insufficientPrivilege = "42501"
	insufficientResources = "53"
	internalState         = "XX"
)

var errNoWarehouse = txn.Transient(txn.DatabaseDown,
	errors.New("the session has no warehouse: set warehouse on the executor, and grant its role USAGE on it"))

func hasCode(err error, numbers ...int) bool {
	refusal, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	return ok && slices.Contains(numbers, refusal.Number)
}

func hasState(err error, class string) bool {
	refusal, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	return ok && strings.HasPrefix(refusal.SQLState, class)
}

func isMissing(err error) bool { return hasCode(err, notFound, objectNotFound) }

// loginError is an outage either way, since no request is to blame.
func loginError(err error) error {
	refusal, fromDriver := errors.AsType[*gosnowflake.SnowflakeError](err)
	_, fromNetwork := errors.AsType[net.Error](err)
	if fromDriver && refusal.Number != gosnowflake.ErrCodeServiceUnavailable && !fromNetwork {
		return txn.Transient(txn.Credentials, fmt.Errorf("signing in to Snowflake: %w", err))
	}
	return txn.Transient(txn.DatabaseDown, fmt.Errorf("signing in to Snowflake: %w", err))
}

// classify says whether another attempt could end otherwise. What is already classified passes through.
func classify(err error) error {
	refusal, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	switch {
	case err == nil, dialect.IsClassified(err):
		return err
	case !ok:
		return txn.Transient(txn.DatabaseDown, unsigned{err})
	case hasCode(err, internalError), hasState(err, internalState), refusal.Number >= firstIncidentNumber && refusal.Number < firstLoginNumber:
		return txn.Transient(txn.Unknown, withoutData(refusal))
	case refusal.Number >= firstDriverNumber, hasState(err, connectionException), hasCode(err, warehouseOverQuota):
		return txn.Transient(txn.DatabaseDown, unsigned{err})
	case hasCode(err, noWarehouse):
		return errNoWarehouse
	case hasCode(err, statementTimeout):
		return txn.Errorf(txn.Timeout, "Snowflake ended the statement: %s Raise STATEMENT_TIMEOUT_IN_SECONDS for the executor's user and warehouse", sentence(refusal))
	case hasCode(err, lockTimeout):
		return txn.Transient(txn.Busy, withoutData(refusal))
	case hasCode(err, deadlock, queryCanceled), hasState(err, transactionRollback):
		return txn.Transient(txn.Conflict, withoutData(refusal))
	case hasState(err, insufficientResources):
		return txn.Transient(txn.Resources, withoutData(refusal))
	case hasCode(err, notAuthorized, remoteFileDenied), hasState(err, insufficientPrivilege):
		return txn.Errorf(txn.AccessDenied, "Snowflake refused: %s Grant it to the executor's role", sentence(refusal))
	}
	return txn.Errorf(txn.SQLError, "Snowflake refused: %s (error %06d, SQLSTATE %s)", sentence(refusal), refusal.Number, refusal.SQLState)
}

// unsigned is an error without the query strings of its addresses. Those of uploads and of result chunks are credentials.
type unsigned struct{ error }

var queryString = regexp.MustCompile(`(://[^\s?"]*)\?[^\s"]*`)

func (u unsigned) Error() string { return queryString.ReplaceAllString(u.error.Error(), "$1") }

func (u unsigned) Unwrap() error { return u.error }

// withoutData is for the log. The query id leads to the message, in Snowflake's own history.
func withoutData(refusal *gosnowflake.SnowflakeError) error {
	return fmt.Errorf("Snowflake error %06d (SQLSTATE %s) in query %s", refusal.Number, refusal.SQLState, refusal.QueryID)
}

// sentence may hold a row's values.
func sentence(refusal *gosnowflake.SnowflakeError) string {
	const longest = 1000
	text := strings.Join(strings.Fields(refusal.Message), " ")
	return strings.TrimSuffix(strings.ToValidUTF8(text[:min(len(text), longest)], ""), ".") + "."
}

// ownTableError is classify for a statement on the tables that deploy makes.
func ownTableError(dataset *catalog.Dataset, err error) error {
	if isMissing(err) {
		return dialect.NotDeployed(dataset)
	}
	return classify(err)
}

// stepError is classify for an error that is known to come from one step of a block.
func stepError(step planner.Step, refusal *gosnowflake.SnowflakeError) error {
	err := classify(refusal)
	if txn.HasCode(err, txn.SQLError) && step.Write != nil && hasState(refusal, dataException) && !dialect.RunsUserSQL(step.Write.Input.Relation) {
		err = txn.Errorf(txn.InvalidValue, "A value for %s is not valid: %s", step.Subject().Name, sentence(refusal))
	}
	if hasState(refusal, dataException) || hasState(refusal, constraintViolation) {
		err = dialect.InSomeRow(step.Write, fmt.Sprint(refusal.Number, refusal.SQLState), err)
	}
	return txn.InAction(step.Action, err)
}
