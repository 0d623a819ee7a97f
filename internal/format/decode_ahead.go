package format

import (
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/value"
)

// Decoding ahead is speculative. A decoder has little memory, and gives up on a file that needs more or that has an error.
// The Reader then decodes that file itself, and skips the rows that it has yielded. So every error is the Reader's own.

const (
	// maxDecoders is for the whole process, so that their memory does not grow with the number of loads.
	maxDecoders = 4
	// batchesAhead is how many batches a decoder fills before it waits for its file's turn.
	batchesAhead = 24
)

var (
	busyDecoders atomic.Int32
	errGaveUp    = errors.New("the file is left to its reader")
)

// acquireDecoder never waits. It leaves one core to the consumer. With only two it refuses, since copying the rows then costs more than it saves.
func acquireDecoder() bool {
	cores := runtime.GOMAXPROCS(0)
	busy := busyDecoders.Load()
	return cores > 2 && int(busy) < min(cores-1, maxDecoders) && busyDecoders.CompareAndSwap(busy, busy+1)
}

// decodeAhead is a Reader's files that other goroutines have started on.
type decodeAhead struct {
	started []*decoding
	// spare is the reader of the file that ended last, for the next to reuse.
	spare *Reader
	// off is set once a decoder has given up, since a folder's files tend to be alike.
	off bool
}

// decoding is one file on its way through a decoder.
type decoding struct {
	index   int
	reader  *Reader
	batches chan *batch
	cancel  chan struct{}
	// complete is whether all of the file was decoded. It may be read once batches is closed.
	complete bool
}

// DecodeAhead starts on the files after the one at index, on cores that are free. next gives the nth of them, from 1, if it
// is in memory. Read yields the same as it would have otherwise. The caller must Close the Reader.
func (r *Reader) DecodeAhead(index int, next func(n int) (File, bool)) {
	a := &r.ahead
	defer func() { a.spare = nil }() // No decoder accounts for its memory.
	if a.off || !Lookup(r.spec.Format).CanBeFrugal {
		return
	}
	for n := 1; n <= maxDecoders; n++ {
		if a.position(index+n) >= 0 {
			continue
		}
		file, ok := next(n)
		if !ok || file.Size() > codec.FrugalRow {
			continue
		}
		if !acquireDecoder() {
			return
		}
		d := &decoding{index: index + n, reader: a.spare, batches: make(chan *batch, batchesAhead), cancel: make(chan struct{})}
		if d.reader == nil {
			d.reader = newFrugalReader(r.spec)
		}
		a.started, a.spare = append(a.started, d), nil
		go d.run(file)
	}
}

// Close ends the decoding of files that were not read.
func (r *Reader) Close() {
	for _, d := range r.ahead.started {
		d.release()
	}
	r.ahead = decodeAhead{}
}

func newFrugalReader(spec Spec) *Reader {
	spec.Frugal = true
	r := newReader(spec)
	r.input.BeFrugal()
	return r
}

func (a *decodeAhead) position(index int) int {
	return slices.IndexFunc(a.started, func(d *decoding) bool { return d.index == index })
}

// take is nil if the file has no decoder.
func (a *decodeAhead) take(index int) *decoding {
	at := a.position(index)
	if at < 0 {
		return nil
	}
	d := a.started[at]
	a.started = slices.Delete(a.started, at, at+1)
	return d
}

func (d *decoding) run(file File) {
	defer close(d.batches)
	defer func() { _ = recover() }() // The Reader will meet the same panic, where its caller can recover.
	d.reader.rows.Drift = binding.Drift{Policy: d.reader.spec.ExtraColumns}
	b := newBatch()
	err := d.reader.decode(file, d.index, func(row *value.Row) error {
		if !d.reader.input.EndRow() {
			return errGaveUp
		}
		if b.add(row) {
			return nil
		}
		if !d.send(b) {
			return errGaveUp
		}
		b = newBatch()
		if !b.add(row) {
			return errGaveUp
		}
		return nil
	})
	d.complete = err == nil && d.reader.input.EndRow() && d.send(b)
}

func (d *decoding) send(b *batch) bool {
	select {
	case <-d.cancel:
		return false
	case d.batches <- b:
		return true
	}
}

// release returns once the decoder has ended.
func (d *decoding) release() {
	close(d.cancel)
	for b := range d.batches {
		b.free()
	}
	busyDecoders.Add(-1)
}

// yieldRows counts the rows that yield has accepted.
func (d *decoding) yieldRows(yield func(*value.Row) error) (accepted int, err error) {
	defer d.release()
	row := value.Row{Values: make([]value.Value, len(d.reader.spec.Fields)), File: d.index}
	for b := range d.batches {
		for b.next(&row) {
			if err := yield(&row); err != nil {
				return accepted, err
			}
			accepted++
		}
		b.free()
	}
	return accepted, nil
}

func (r *Reader) readDecoded(d *decoding, file File, yield func(*value.Row) error) error {
	skip, stopped := d.yieldRows(yield)
	if stopped == nil && d.complete {
		r.rows.Drift.Append(d.reader.Drift())
		r.ahead.spare = d.reader
		return nil
	}
	r.ahead.off = true
	// Even if yield has failed, since that leaves the drift as it was at that row.
	return r.decode(file, d.index, func(row *value.Row) error {
		switch {
		case skip > 0:
			skip--
			return nil
		case stopped != nil:
			return stopped
		}
		return yield(row)
	})
}
