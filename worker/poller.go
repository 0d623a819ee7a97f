package worker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/depot/depot/internal/pool"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/metrics"
)

const (
	// pollWait is short so that a stopping worker can let its polls end. SQS may hand messages to a poll
	// that was abandoned, and those would stay hidden for a whole lease.
	pollWait = 2 * time.Second
	// maxExtraPolls is how many more polls may run beside the first while the queue has a backlog.
	maxExtraPolls = 15
	// lookAhead is the pause before a receive that goes beyond the worker's window.
	lookAhead = 100 * time.Millisecond
)

// poller receives messages and hands each to a handler.
type poller struct {
	*Worker
	pollers     *sync.WaitGroup
	extraPolls  atomic.Int32
	work, calls context.Context
	handlers    *pool.Pool
}

// run is the poll loop that never ends, and the only one on an idle worker.
func (p *poller) run(ctx context.Context) {
	for backoff := newBackoff(); ; {
		want := p.inFlight.await(ctx, lookAhead)
		if p.Runner.AwaitFreeSlot(ctx) != nil {
			return
		}
		if want == 0 || p.stoppedPolling() {
			retry.Sleep(ctx, lookAhead)
			continue
		}
		_, err := p.poll(ctx, want)
		p.receiving.Store(err == nil)
		if err == nil {
			backoff.Reset()
			continue
		}
		p.Metrics.CallFailed(metrics.Receive)
		p.Log.Warn("a call to AWS failed and will be repeated", "call", metrics.Receive, "error", err)
		backoff.Wait(ctx)
	}
}

// pollBacklog polls for as long as there is both a backlog and room for it.
func (p *poller) pollBacklog(ctx context.Context) {
	defer p.extraPolls.Add(-1)
	for p.Runner.AwaitFreeSlot(ctx) == nil && p.inFlight.spare() >= queue.MaxBatch*int(1+p.extraPolls.Load()) {
		if backlog, _ := p.poll(ctx, queue.MaxBatch); !backlog { // run reports failures
			return
		}
	}
}

// poll receives once, and reports whether the queue seems to have more.
func (p *poller) poll(ctx context.Context, want int) (backlog bool, err error) {
	p.polls.RLock()
	defer p.polls.RUnlock()
	if ctx.Err() != nil || p.stoppedPolling() {
		return false, nil
	}
	// The poll outlives ctx, though not by more than it should take.
	receiving, cancel := context.WithCancel(p.calls)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(pollWait+time.Second, cancel) })()

	asked := time.Now()
	messages, err := p.queues.Requests.Receive(receiving, want, pollWait, p.inFlight.nextLease())
	for _, message := range messages {
		if d := p.inFlight.admit(message, asked, p.queues.Requests.FIFO()); d != nil {
			p.Metrics.Received(time.Since(message.Sent))
			p.handlers.Go(ctx, func() { p.handle(p.work, p.calls, d) })
		}
	}
	// SQS often fills a reply only in part, however much waits.
	backlog = len(messages) >= queue.MaxBatch/2
	if backlog && p.extraPolls.Add(1) <= maxExtraPolls {
		p.pollers.Go(func() { p.pollBacklog(ctx) })
	} else if backlog {
		p.extraPolls.Add(-1)
	}
	return backlog, err
}
