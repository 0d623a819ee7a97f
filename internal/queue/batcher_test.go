package queue

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/depot/depot/internal/pool"
)

// slowService takes entries that are their own sizes, and fails the odd ones.
type slowService struct {
	latency time.Duration
	mutex   sync.Mutex
	sizes   []int
}

func (s *slowService) call(_ context.Context, entries []int) (failed []types.BatchResultErrorEntry, _ error) {
	s.mutex.Lock()
	s.sizes = append(s.sizes, len(entries))
	s.mutex.Unlock()
	time.Sleep(s.latency)
	for i, entry := range entries {
		if entry%2 == 1 {
			failed = append(failed, types.BatchResultErrorEntry{Id: entryID(i)})
		}
	}
	return failed, nil
}

func TestBatches(t *testing.T) {
	const quick, stalled = 5 * time.Millisecond, 10 * time.Second
	for name, c := range map[string]struct {
		latency time.Duration
		entries []int
		sizes   []int
		// lastLeaves is when the last batch is sent.
		lastLeaves time.Duration
	}{
		"one entry waits for nothing":      {quick, []int{2}, []int{1}, 0},
		"a burst fills batches":            {quick, slices.Repeat([]int{1, 2, 4}, 8), []int{1, 10, 10, 3}, quick},
		"large entries do not share":       {quick, []int{2, batchBytes / 2, batchBytes / 2, 2, MaxBytes}, []int{1, 2, 1, 1}, quick},
		"a stalled call holds up no other": {stalled, []int{2, 2}, []int{1, 1}, linger},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				service := slowService{latency: c.latency}
				b, start := batcher[int]{call: service.call, dispatchers: pool.New()}, time.Now()
				defer b.dispatchers.Wait()
				var callers sync.WaitGroup
				for _, entry := range c.entries {
					callers.Go(func() {
						if err := b.do(t.Context(), entry, entry); (err != nil) != (entry%2 == 1) {
							t.Errorf("entry %d got %v", entry, err)
						}
					})
					synctest.Wait()
				}
				callers.Wait()
				if left := time.Since(start) - c.latency; !slices.Equal(service.sizes, c.sizes) || left != c.lastLeaves {
					t.Errorf("the batches were %v, the last after %v", service.sizes, left)
				}
			})
		})
	}
}
