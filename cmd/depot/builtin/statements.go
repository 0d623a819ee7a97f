package builtin

import (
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

// cause is the refused statement that a failure quotes. Other refusals may be expected, such as deploy's look for a table.
func (l *statementLog) cause(failure string) (dialect.Statement, bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, s := range slices.Backward(l.sent) {
		if s.Message != "" && (strings.Contains(failure, s.Message) || s.State != "" && strings.Contains(failure, "SQLSTATE "+s.State)) {
			return s, true
		}
	}
	return dialect.Statement{}, false
}
