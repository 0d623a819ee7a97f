package trigger

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/depot/depot/internal/storage"
)

const (
	// A trigger holds at most prefetchEvents files of up to prefetchBytes each: a batch that loads, and the next.
	prefetchEvents = 128
	prefetchBytes  = 256 << 10
	// prefetchLife is short so that a file that is removed during a long wait is still skipped.
	prefetchLife = 10 * time.Second
)

// prefetch makes an event's S3 requests while earlier events load. Its errors are dropped, since the attempt then asks again.
type prefetch struct {
	cancel context.CancelFunc
	// started is true once it has one of the trigger's prefetchEvents places, and so is worth waiting for.
	started atomic.Bool
	// done is closed once the fields below are set.
	done  chan struct{}
	asked time.Time
	found prefetched
}

// prefetched is the zero value if there is nothing to use. store is nil unless the content is in memory.
type prefetched struct {
	object storage.Object
	store  *storage.Store
}

// Prefetch implements runner.Prefetcher.
func (f *eventFeed) Prefetch(ctx context.Context) (stop func()) {
	t := f.trigger
	// A lone event has no wait to overlap, and may be a replay, which needs no request.
	if t.events.Add(1) == 1 {
		return func() { t.events.Add(-1) }
	}
	ctx, cancel := context.WithCancel(ctx)
	p := &prefetch{cancel: cancel, done: make(chan struct{})}
	f.prefetch = p
	go func() {
		defer close(p.done)
		select {
		case t.prefetches <- struct{}{}:
			p.started.Store(true)
			p.asked = time.Now()
			p.found = t.fetch(ctx, f.event)
		case <-ctx.Done():
		}
	}()
	return func() {
		cancel()
		<-p.done
		if p.started.Load() {
			<-t.prefetches
		}
		p.found = prefetched{}
		t.events.Add(-1)
	}
}

func (t *Trigger) fetch(ctx context.Context, event Event) (found prefetched) {
	object, exists, err := t.runner.Store.Stat(ctx, event.URI(), event.Version)
	if err != nil || !exists || event.isReplacedBy(object) {
		return prefetched{}
	}
	found.object = object
	// An upload that has been handled is most likely a replay, which reads no content.
	if t.readsObject() && object.Size <= prefetchBytes && !t.known.contains(t.uploadOf(object)) {
		found.store, err = t.runner.Store.Preload(ctx, object)
		if err != nil {
			return prefetched{}
		}
	}
	return found
}

// takePrefetched gives the result once, so that every further attempt sees the bucket as it is then.
func (f *eventFeed) takePrefetched(ctx context.Context) prefetched {
	p := f.prefetch
	f.prefetch = nil
	if p == nil {
		return prefetched{}
	}
	defer p.cancel()
	// The places may all be held by events that wait for this one.
	if !p.started.Load() {
		return prefetched{}
	}
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	return p.peek()
}

// peek gives the result if it is there and still fresh. p may be nil.
func (p *prefetch) peek() prefetched {
	if p == nil {
		return prefetched{}
	}
	select {
	case <-p.done:
		if time.Since(p.asked) < prefetchLife {
			return p.found
		}
	default:
	}
	return prefetched{}
}
