package builtin

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/depot/depot/dialect"
)

// statementLog is what one scenario sent to the database.
type statementLog struct {
	mutex sync.Mutex
	sent  []dialect.Statement
}

func (l *statementLog) add(statement dialect.Statement) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.sent = append(l.sent, statement)
}

func (l *statementLog) has(pattern *regexp.Regexp) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.ContainsFunc(l.sent, func(s dialect.Statement) bool { return pattern.MatchString(s.SQL) })
}

// lastRefusal is the latest refused statement that matches.
func (l *statementLog) lastRefusal(matches func(dialect.Statement) bool) (dialect.Statement, bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, s := range slices.Backward(l.sent) {
		if s.Message != "" && matches(s) {
			return s, true
		}
	}
	return dialect.Statement{}, false
}

// diagnose gives the result of a failure. sql is that of the last transaction, if there was one.
// Depot rewords some of the database's messages, so those are added as they came.
func (l *statementLog) diagnose(failure, sql string) Result {
	result := Result{Status: Failed, Message: failure, Statement: sql}
	cause, found := l.lastRefusal(func(s dialect.Statement) bool {
		return strings.Contains(failure, s.Message) || s.State != "" && strings.Contains(failure, "SQLSTATE "+s.State) ||
			s.SQL != "" && strings.Contains(sql, s.SQL)
	})
	if found {
		result.Statement = cause.SQL
		if !strings.Contains(failure, cause.Message) {
			result.Message += "\nThe database said: " + cause.Message
		}
		return result
	}
	// Some refusals are expected, such as that of deploy's look for a table.
	if last, ok := l.lastRefusal(func(dialect.Statement) bool { return true }); ok {
		result.Message += "\nThe database's last refusal, which may be unrelated: " + last.Message
		result.Statement = cmp.Or(sql, last.SQL)
	}
	return result
}
