package parquet

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var errBadThrift = errors.New("malformed metadata")

// decodeThrift reads the struct at the start of data and returns its size. If data ends too soon, the
// error is io.ErrUnexpectedEOF.
//
// The library allocates a list before it reads the elements, so a first pass sees that they are there.
func decodeThrift[T footer | format.PageHeader](data []byte, into *T) (size int, err error) {
	walk := thriftWalk{rest: data}
	walk.value(compactStruct, 0)
	if walk.err != nil {
		return 0, walk.err
	}
	size = len(data) - len(walk.rest)
	defer func() {
		if recover() != nil || err != nil {
			err = errBadThrift
		}
	}()
	return size, thrift.Unmarshal(new(thrift.CompactProtocol), data[:size], into)
}

// The types of Thrift's compact protocol that Parquet uses.
const (
	compactTrue, compactFalse, compactByte = 1, 2, 3
	compactI16, compactI32, compactI64     = 4, 5, 6
	compactDouble, compactBinary           = 7, 8
	compactList, compactStruct             = 9, 12
)

type thriftWalk struct {
	rest []byte
	err  error
}

func (w *thriftWalk) value(kind byte, depth int) {
	const maxDepth = 16
	switch {
	case depth > maxDepth:
		w.fail(errBadThrift)
	case kind == compactTrue, kind == compactFalse, kind == compactByte:
		w.skip(1)
	case kind == compactI16, kind == compactI32, kind == compactI64:
		w.varint()
	case kind == compactDouble:
		w.skip(8)
	case kind == compactBinary:
		w.skip(w.varint())
	case kind == compactList:
		w.list(depth)
	case kind == compactStruct:
		w.fields(depth)
	default:
		w.fail(errBadThrift)
	}
}

func (w *thriftWalk) list(depth int) {
	header := w.skip(1)
	count := uint64(header >> 4)
	if count == 15 {
		count = w.varint()
	}
	for ; count > 0 && w.err == nil; count-- {
		before := len(w.rest)
		// Every struct in a list has a field. Empty ones would take hundreds of times their size.
		w.value(header&15, depth+1)
		if header&15 == compactStruct && before-len(w.rest) < 3 {
			w.fail(errBadThrift)
		}
	}
}

func (w *thriftWalk) fields(depth int) {
	for header := w.skip(1); header != 0 && w.err == nil; header = w.skip(1) {
		if header>>4 == 0 {
			w.varint()
		}
		if kind := header & 15; kind != compactTrue && kind != compactFalse {
			w.value(kind, depth+1)
		}
	}
}

// skip returns the first of the bytes that it skips.
func (w *thriftWalk) skip(n uint64) (first byte) {
	if n > uint64(len(w.rest)) {
		w.fail(io.ErrUnexpectedEOF)
	} else if n > 0 {
		first, w.rest = w.rest[0], w.rest[n:]
	}
	return first
}

func (w *thriftWalk) varint() uint64 {
	v, n := binary.Uvarint(w.rest)
	switch {
	case n == 0:
		w.fail(io.ErrUnexpectedEOF)
	case n < 0:
		w.fail(errBadThrift)
	default:
		w.rest = w.rest[n:]
	}
	return v
}

func (w *thriftWalk) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}
