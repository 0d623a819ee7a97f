package csv

import (
	"errors"
	"io"
	"slices"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

// window holds the text that is yet to be split.
type window struct {
	from   io.Reader
	buffer []byte
	data   []byte // a part of buffer
	final  bool
}

// windowSize is the size of the buffer, and so how far into a file its header is looked for.
const windowSize = 256 << 10

func (in *window) reset(from io.Reader) error {
	in.from, in.data, in.final = from, nil, false
	if len(in.buffer) != windowSize {
		in.buffer = make([]byte, windowSize)
	}
	return in.fill()
}

// fill reads as much as fits. A record is split anew after each fill, so the buffer doubles.
func (in *window) fill() error {
	const most = txn.MaxRowBytes + windowSize
	if len(in.data) >= most {
		return codec.RowTooLarge()
	}
	n := copy(in.buffer, in.data)
	if n > len(in.buffer)/2 && len(in.buffer) < most {
		size := min(2*len(in.buffer), most)
		in.buffer = slices.Grow(in.buffer, size-len(in.buffer))[:size]
	}
	for n < len(in.buffer) && !in.final {
		read, err := in.from.Read(in.buffer[n:])
		n, in.final = n+read, err != nil
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	in.data = in.buffer[:n]
	return nil
}
