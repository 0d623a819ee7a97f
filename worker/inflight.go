package worker

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/depot/depot/internal/queue"
)

const (
	// A worker receives no more once it holds this much.
	maxInFlight      = 5000
	maxInFlightBytes = 32 << 20
	// aheadPerSecond bounds the waiting messages by the length of their lease, and so the rate of renewals.
	aheadPerSecond = 40
	// paceSpan is how much work, at the worker's recent pace, it takes on beyond its concurrency.
	paceSpan = 250 * time.Millisecond
	// maxPace bounds that. It fills the batches that are under way, and more would only wait, each with a stack to scan.
	maxPace = 1024
	// leastCovered keeps a few quick transactions from opening the window far.
	leastCovered = 0.125
)

// delivery is a message that this worker has received.
type delivery struct {
	queue.Message
	// after is the message before it in its FIFO group, while that is held.
	after *delivery
	// done is closed once the message is no longer held. By then ended says whether its outcome was published.
	done  chan struct{}
	ended bool

	// These change under the set's lock.
	receipt            string
	received, renewAt  time.Time
	renewing, deleting bool
	// lost is true if there is no lease to keep, until the message comes again.
	lost bool
}

// inFlightSet is the messages that a worker has received and not yet deleted or released. It decides how many more to take.
//
// Its window is the concurrency plus what it has lately finished in paceSpan. So a worker with long transactions
// leaves the rest to others, and one with short ones has enough in hand to fill batches. When the window is full of
// messages that only wait, for a table or a dead executor, it looks further at a slow pace for ones that can run.
type inFlightSet struct {
	concurrency int
	lease       time.Duration
	freed       chan struct{}

	mu    sync.Mutex
	byID  map[string]*delivery
	tails map[string]*delivery // the last of each FIFO group
	bytes int
	// pace is the count of finished messages, each fading with the time since paceAt.
	pace   float64
	paceAt time.Time
	// busySince is when a message last came to an idle worker.
	busySince time.Time
	// slack is what leases get extra, since a slow renewal at slackAt.
	slack   time.Duration
	slackAt time.Time
}

func newInFlightSet() inFlightSet {
	return inFlightSet{freed: make(chan struct{}, 1), byID: map[string]*delivery{}, tails: map[string]*delivery{}}
}

func (s *inFlightSet) sizeFor(concurrency int, lease time.Duration) {
	s.concurrency, s.lease = concurrency, lease
}

// admit returns nil for a message that is held already, whose lease ran out. It keeps the new receipt.
// The lease is counted from when it was asked for, since the reply may have been slow.
func (s *inFlightSet) admit(message queue.Message, asked time.Time, fifo bool) *delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	d, again := s.byID[message.ID]
	if !again {
		d = &delivery{Message: message, done: make(chan struct{})}
	}
	d.receipt, d.received, d.renewAt, d.lost = message.Receipt, asked, asked.Add(s.lease/3), false
	if again {
		return nil
	}
	if len(s.byID) == 0 && s.recent() < 1 {
		s.busySince = time.Now()
	}
	s.byID[d.ID], s.bytes = d, s.bytes+len(d.Body)
	if fifo {
		d.after, s.tails[d.Group] = s.tails[d.Group], d
	}
	return d
}

// drop ends the keeping of a message's lease, and gives its latest receipt. From then on it is admitted as new.
func (s *inFlightSet) drop(d *delivery) (receipt string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[d.ID] == d {
		delete(s.byID, d.ID)
		s.bytes -= len(d.Body)
	}
	return d.receipt
}

// finish lets the next of the message's group go on.
func (s *inFlightSet) finish(d *delivery) {
	s.drop(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tails[d.Group] == d {
		delete(s.tails, d.Group)
	}
	s.pace, s.paceAt = s.recent()+1, time.Now()
	close(d.done)
	select {
	case s.freed <- struct{}{}:
	default:
	}
}

// receiptToDelete gives the latest receipt. The lease is still kept, but its loss is no longer reported.
func (s *inFlightSet) receiptToDelete(d *delivery) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	d.deleting = true
	return d.receipt
}

func (s *inFlightSet) recent() float64 { return s.pace * faded(s.paceAt) }

func faded(since time.Time) float64 {
	return math.Exp(-time.Since(since).Seconds() / paceSpan.Seconds())
}

// spare is the room in the window. It is below zero when the worker has looked further.
func (s *inFlightSet) spare() int {
	spare, _, _ := s.measure()
	return spare
}

func (s *inFlightSet) measure() (spare, recent int, full bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byID) >= max(maxInFlight, s.concurrency) || s.bytes >= maxInFlightBytes {
		return 0, 0, true
	}
	// At the start of a burst, the count covers only a part of paceSpan.
	covered := max(1-faded(s.busySince), leastCovered)
	recent = min(int(s.recent()/covered), maxPace)
	spare = s.concurrency + recent - len(s.byID)
	return spare, recent, -spare >= aheadPerSecond*int(s.lease.Seconds())
}

// await gives the number of messages to ask for, once the window has room or maxWait has passed.
func (s *inFlightSet) await(ctx context.Context, maxWait time.Duration) int {
	var timeout <-chan time.Time
	for waited := false; ; {
		switch spare, recent, full := s.measure(); {
		case spare > 0:
			return spare + recent
		case waited && full:
			return 0
		case waited:
			return 1 - spare // which doubles each time, while nothing finishes
		case timeout == nil:
			timeout = time.After(maxWait)
		}
		select {
		case <-s.freed:
		case <-timeout:
			waited = true
		case <-ctx.Done():
			return 0
		}
	}
}
