package export

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/depot/depot/internal/storage"
)

const (
	// closingAtOnce is how many small files may be on their way.
	closingAtOnce = 16
	// bytesPerPlace makes a larger file count as several, since its upload holds its last parts in memory.
	bytesPerPlace = 1 << 20
)

// closing finishes uploads while the next files are written, so that small files do not cost a round trip each.
type closing struct {
	places  *semaphore.Weighted
	running sync.WaitGroup
	failure atomic.Pointer[error]
}

func newClosing() *closing { return &closing{places: semaphore.NewWeighted(closingAtOnce)} }

// add takes an upload over once there is room, unless an earlier one has failed.
func (c *closing) add(ctx context.Context, upload *storage.Upload) error {
	places := min(1+upload.Size()/bytesPerPlace, closingAtOnce)
	if err := c.places.Acquire(ctx, places); err != nil {
		return err
	}
	if err := c.err(); err != nil {
		return err
	}
	c.running.Go(func() {
		defer c.places.Release(places)
		if err := upload.Close(); err != nil {
			c.failure.CompareAndSwap(nil, &err)
		}
	})
	if places == closingAtOnce {
		return c.wait() // or two large uploads would be in memory
	}
	return nil
}

func (c *closing) wait() error {
	c.running.Wait()
	return c.err()
}

func (c *closing) err() error {
	if failure := c.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}
