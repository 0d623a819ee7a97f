package worker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/metrics"
)

const (
	// leaseMargin keeps the last renewal within SQS's limit, however long its call takes.
	leaseMargin = time.Minute
	// A slow renewal lengthens the leases of the next slackSpan by several times its own time, up to maxSlack.
	// Otherwise short leases and a slow SQS would make ever more calls, each later than the last.
	slackSpan   = 30 * time.Second
	slackFactor = 8
	maxSlack    = 30 * time.Second
)

// keepLeases renews each lease once a third of it has gone, which leaves time for another try.
func (w *Worker) keepLeases(ctx context.Context) {
	var rounds sync.WaitGroup
	defer rounds.Wait()
	for retry.Sleep(ctx, min(w.lease/10, time.Second)) {
		if due := w.inFlight.dueForRenewal(); len(due) > 0 {
			rounds.Go(func() { w.renewAll(ctx, due) })
		}
	}
}

type renewal struct {
	delivery *delivery
	receipt  string
	lease    time.Duration
}

func (w *Worker) renewAll(ctx context.Context, due []renewal) {
	failures := make([]error, len(due))
	var calls sync.WaitGroup
	for i, r := range due {
		calls.Go(func() { failures[i] = w.renew(ctx, r) })
	}
	calls.Wait()
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(failures) > 0 {
		w.Metrics.CallFailed(metrics.Renew)
		// The work goes on. If another worker gets a message, it waits for ours and replays the result.
		w.Log.Warn("leases were not renewed", "messages", len(failures), "error", failures[0])
	}
}

// renew gives no error for a message that has been deleted or released meanwhile.
func (w *Worker) renew(ctx context.Context, r renewal) error {
	// A call that stalls must not use up the lease.
	ctx, cancel := context.WithTimeout(ctx, r.lease/3)
	defer cancel()
	asked := time.Now()
	err := w.queues.Requests.Hide(ctx, r.receipt, r.lease)
	if stillInFlight := w.inFlight.renewed(r, asked, err); !stillInFlight {
		return nil
	}
	return err
}

func (s *inFlightSet) dueForRenewal() []renewal {
	now, lease := time.Now(), s.nextLease()
	s.mu.Lock()
	defer s.mu.Unlock()
	var due []renewal
	for _, d := range s.byID {
		// SQS refuses a lease that would end past its limit. There the message comes again.
		left := queue.MaxLease - leaseMargin - now.Sub(d.received)
		if !d.renewing && !d.lost && !now.Before(d.renewAt) && left >= time.Second {
			d.renewing = true
			due = append(due, renewal{d, d.receipt, min(lease, left).Truncate(time.Second)})
		}
	}
	return due
}

func (s *inFlightSet) renewed(r renewal, asked time.Time, err error) (stillInFlight bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slack := min(slackFactor*time.Since(asked), maxSlack); slack >= s.currentSlack() {
		s.slack, s.slackAt = slack, time.Now()
	}
	d := r.delivery
	d.renewing = false
	if d.receipt == r.receipt {
		d.lost = errors.Is(err, queue.ErrNotHeld)
		if err == nil {
			d.renewAt = asked.Add(r.lease / 3)
		}
	}
	return s.byID[d.ID] == d && !d.deleting
}

func (s *inFlightSet) nextLease() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(s.lease+s.currentSlack(), queue.MaxLease)
}

func (s *inFlightSet) currentSlack() time.Duration {
	if time.Since(s.slackAt) > slackSpan {
		return 0
	}
	return s.slack
}
