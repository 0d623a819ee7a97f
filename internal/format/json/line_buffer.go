package json

import (
	"bytes"
	"io"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

// maxAhead is how far a lineBuffer looks beyond the start of its current line.
const maxAhead = txn.MaxRowBytes + codec.BufferSize

// lineBuffer holds the text from the current line on, with one LF for each line end.
type lineBuffer struct {
	text    io.Reader
	err     error // what ended text
	afterCR bool
	buffer  []byte
	data    []byte // a part of buffer
}

func (b *lineBuffer) reset(text io.Reader) {
	if len(b.buffer) != 2*codec.BufferSize {
		b.buffer = make([]byte, 2*codec.BufferSize)
	}
	b.text, b.err, b.afterCR, b.data = text, nil, false, b.buffer[:0]
}

// fill reads more, and may move data. It is false if there can be no more.
func (b *lineBuffer) fill() bool {
	if b.err != nil || len(b.data) > maxAhead {
		return false
	}
	if len(b.data) == cap(b.data) {
		if len(b.data) > len(b.buffer)/2 {
			b.buffer = make([]byte, 2*len(b.data))
		}
		b.data = b.buffer[:copy(b.buffer, b.data)]
	}
	room := b.data[len(b.data):min(cap(b.data), len(b.data)+codec.BufferSize)]
	n, err := b.text.Read(room)
	b.data, b.err = b.data[:len(b.data)+b.unifyLineEnds(room[:n])], err
	return true
}

func (b *lineBuffer) unifyLineEnds(chunk []byte) (size int) {
	if !b.afterCR && bytes.IndexByte(chunk, '\r') < 0 {
		return len(chunk)
	}
	for _, char := range chunk {
		if char == '\r' {
			chunk[size] = '\n'
			size++
		} else if char != '\n' || !b.afterCR {
			chunk[size] = char
			size++
		}
		b.afterCR = char == '\r'
	}
	return size
}

// lineEnd is where the line that holds that position ends. It is false if the line cannot be had whole.
func (b *lineBuffer) lineEnd(from int) (end int, whole bool) {
	for {
		found := bytes.IndexByte(b.data[from:], '\n')
		if found >= 0 {
			return from + found, true
		}
		from = len(b.data)
		if !b.fill() {
			return from, b.err == io.EOF //nolint:errorlint // An error that only wraps io.EOF is not the end.
		}
	}
}

// skip passes over any of chars. It gives len(data) if nothing else is in reach.
func (b *lineBuffer) skip(from int, chars string) int {
	for {
		from = len(b.data) - len(bytes.TrimLeft(b.data[from:], chars))
		if from < len(b.data) || !b.fill() {
			return from
		}
	}
}

// lineAfter is the first line that is not blank after the one that ends at end, or nil.
func (b *lineBuffer) lineAfter(end int) []byte {
	first := b.skip(end, blanks+"\n")
	if first == len(b.data) {
		return nil
	}
	last, _ := b.lineEnd(first)
	return b.data[bytes.LastIndexByte(b.data[:first], '\n')+1 : last]
}

// Read consumes the text.
func (b *lineBuffer) Read(p []byte) (int, error) {
	for len(b.data) == 0 {
		if !b.fill() {
			return 0, b.err
		}
	}
	n := copy(p, b.data)
	b.data = b.data[n:]
	return n, nil
}

// lookahead reads a lineBuffer's text without consuming it.
type lookahead struct {
	*lineBuffer
	at int
}

func (l *lookahead) Read(p []byte) (int, error) {
	const step = 1 << 10 // most looks end within a line or two
	for l.at == len(l.data) {
		if l.fill() {
			continue
		}
		if l.err == nil {
			return 0, codec.RowTooLarge()
		}
		return 0, l.err
	}
	n := copy(p[:min(len(p), step)], l.data[l.at:])
	l.at += n
	return n, nil
}
