package storage

import (
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// rangeSize is the most that one request reads ahead. A file that fits is small, and is fetched whole.
	rangeSize = 2 << 20
	// rangesAhead bounds one reader's memory, and gives a large file that many connections.
	rangesAhead = 8
	// ownRanges is the memory that a reader may hold without borrowing, so that none waits for another.
	ownRanges = 2
	// sharedRanges is what all of a store's readers may borrow together.
	sharedRanges = 16
)

// buffers is the memory that a store's readers share for reading ahead.
type buffers struct {
	rangeSize int64
	shared    *semaphore.Weighted
	// ranges keeps a large file from turning into garbage as fast as it is read.
	ranges sync.Pool
}

func newBuffers(rangeSize int64) *buffers {
	return &buffers{
		rangeSize: rangeSize,
		shared:    semaphore.NewWeighted(sharedRanges * rangeSize),
		ranges:    sync.Pool{New: func() any { return new(make([]byte, rangeSize)) }},
	}
}

// reserve reports whether a reader that holds some bytes may hold size more. It never waits.
func (b *buffers) reserve(held, size int64) bool {
	return held+size <= rangesAhead*b.rangeSize && b.shared.TryAcquire(b.borrowed(held+size)-b.borrowed(held))
}

// release gives back size of the bytes that a reader holds.
func (b *buffers) release(held, size int64) {
	b.shared.Release(b.borrowed(held) - b.borrowed(held-size))
}

func (b *buffers) borrowed(held int64) int64 { return max(0, held-ownRanges*b.rangeSize) }
