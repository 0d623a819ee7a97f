package scheduler

import (
	"time"

	"github.com/depot/depot/internal/catalog"
)

// probeEvery is how often one request may try an executor that is down.
const probeEvery = 250 * time.Millisecond

// breaker is a circuit breaker. It has the executors that are down.
type breaker map[*catalog.Executor]*outage

// outage is blocked while a probe runs, and for probeEvery after one has failed.
type outage struct{ blocked bool }

func (b breaker) blocks(executor *catalog.Executor) bool {
	return b[executor] != nil && b[executor].blocked
}

// startProbe gives the executor's outage, if it has one, and keeps other requests back.
func (b breaker) startProbe(executor *catalog.Executor) *outage {
	if b[executor] != nil {
		b[executor].blocked = true
	}
	return b[executor]
}

// open notes a failure to reach the executor, by a request that was probing the outage given, if any.
// It gives the new outage, or nil if the failure says nothing new.
func (b breaker) open(executor *catalog.Executor, probed *outage) *outage {
	if b[executor] != nil && b[executor] != probed {
		return nil
	}
	b[executor] = &outage{blocked: true}
	return b[executor]
}
