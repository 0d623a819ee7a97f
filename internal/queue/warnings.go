package queue

import (
	"fmt"
	"time"
)

// shortRetention is SQS's default, which outlasts a long weekend.
const shortRetention = 4 * 24 * time.Hour

// Warning is a setting under which messages get lost.
type Warning struct{ Role, Queue, Text string }

// Warnings says nothing of a retention that Depot was not allowed to read.
func (s Set) Warnings() (warnings []Warning) {
	const fix = ": raise its MessageRetentionPeriod to 14 days"
	if kept := s.Requests.Retention; kept > 0 && kept < shortRetention {
		warnings = append(warnings, Warning{"request queue", s.Requests.Name(),
			fmt.Sprintf("The request queue's retention is short. SQS deletes a waiting request after %s, in an outage too"+fix, kept)})
	}
	switch dead := s.DeadLetters; {
	case dead == nil:
		warnings = append(warnings, Warning{"dead-letter queue", "none",
			"There is no dead-letter queue. A message that fails is deleted once its result is published, and cannot be redriven"})
	// A message that SQS itself moves may keep its age.
	case dead.Retention > 0 && dead.Retention < max(shortRetention, s.Requests.Retention):
		warnings = append(warnings, Warning{"dead-letter queue", dead.Name(),
			fmt.Sprintf("The dead-letter queue's retention is short. SQS deletes a dead letter after %s"+fix, dead.Retention)})
	}
	return warnings
}
