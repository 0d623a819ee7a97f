package storage

import (
	"slices"
	"testing"
)

func TestReadersShareABoundAndNoneStarves(t *testing.T) {
	buffers := newBuffers(rangeSize)
	mebibytes := make([]int64, 8)
	for reader := range mebibytes {
		for buffers.reserve(mebibytes[reader]<<20, rangeSize) {
			mebibytes[reader] += rangeSize >> 20
		}
	}
	if want := []int64{16, 16, 12, 4, 4, 4, 4, 4}; !slices.Equal(mebibytes, want) {
		t.Errorf("the readers hold %v MiB, want %v", mebibytes, want)
	}
}
