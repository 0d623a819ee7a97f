package queue

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"

	"github.com/depot/depot/internal/pool"
)

const (
	// linger bounds a batch's wait for the one before it, whose call may have stalled.
	linger = 20 * time.Millisecond
	// callTimeout bounds a batch's call, which no one caller may cancel.
	callTimeout = 15 * time.Second
	// batchBytes is what every queue and emulator takes in one call. A larger message travels alone.
	batchBytes = 256 << 10
)

// batcher joins the entries of concurrent callers. A batch leaves when it is full or the one before it
// has returned, so an entry waits for nothing when the queue is idle, and batches fill under load.
type batcher[Entry any] struct {
	// call gives each entry its index as its id, and returns those that failed.
	call        func(context.Context, []Entry) ([]types.BatchResultErrorEntry, error)
	dispatchers *pool.Pool

	mu     sync.Mutex
	latest *batch[Entry]
}

type batch[Entry any] struct {
	entries []Entry
	bytes   int
	closed  bool
	full    chan struct{}

	done   chan struct{}
	failed []types.BatchResultErrorEntry
	err    error
}

// do returns once the entry's call has. If ctx ends first, the entry may still take effect.
func (b *batcher[Entry]) do(ctx context.Context, entry Entry, bytes int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	joined, index := b.join(entry, bytes)
	select {
	case <-joined.done:
		return joined.outcome(index)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *batcher[Entry]) join(entry Entry, bytes int) (*batch[Entry], int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.latest != nil && b.latest.bytes+bytes > batchBytes {
		b.latest.close()
	}
	previous := b.latest
	if previous == nil || previous.closed {
		next := &batch[Entry]{full: make(chan struct{}), done: make(chan struct{})}
		b.latest = next
		b.dispatchers.Go(context.Background(), func() { b.dispatch(next, previous) })
	}
	open := b.latest
	open.entries, open.bytes = append(open.entries, entry), open.bytes+bytes
	if len(open.entries) == MaxBatch {
		open.close()
	}
	return open, len(open.entries) - 1
}

func (b *batcher[Entry]) dispatch(next, previous *batch[Entry]) {
	if previous != nil {
		select {
		case <-previous.done:
		case <-next.full:
		case <-time.After(linger):
		}
	}
	runtime.Gosched() // Callers wake in groups, and the first would otherwise leave alone.
	b.mu.Lock()
	next.close()
	b.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	next.failed, next.err = b.call(ctx, next.entries)
	next.entries = nil
	close(next.done)
}

func (b *batch[Entry]) close() {
	if !b.closed {
		b.closed = true
		close(b.full)
	}
}

func (b *batch[Entry]) outcome(index int) error {
	for _, failure := range b.failed {
		id, err := strconv.Atoi(aws.ToString(failure.Id))
		switch {
		case err != nil:
			return errors.New("SQS reported the failure of an entry that it was not sent")
		case id == index:
			return &smithy.GenericAPIError{Code: aws.ToString(failure.Code), Message: aws.ToString(failure.Message)}
		}
	}
	return b.err
}

func entryID(index int) *string { return new(strconv.Itoa(index)) }
