package format

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/depot/depot/internal/value"
)

const (
	batchBytes = 256 << 10
	// faultCost is about what a Fault takes beside its row and its message.
	faultCost = 256
)

// A value is packed as a byte of its State and these flags, and then the parts that they name.
const (
	hasInt = 1 << (4 + iota)
	hasFloat
	hasBytes
	stateBits = hasInt - 1
)

// batch carries rows from one goroutine to another. Packed, they take a fifth of the room that their Values would.
type batch struct {
	packed []byte
	faults []*value.Fault
	// faultBytes counts towards batchBytes.
	faultBytes int
	// read and readFaults are how far next has come.
	read, readFaults int
}

var batches = sync.Pool{New: func() any { return &batch{packed: make([]byte, 0, batchBytes)} }}

func newBatch() *batch {
	b, _ := batches.Get().(*batch)
	return b
}

func (b *batch) free() {
	*b = batch{packed: b.packed[:0]}
	batches.Put(b)
}

// add copies a row, and reports whether there was room.
func (b *batch) add(row *value.Row) bool {
	const lineBytes, mostValueBytes = 8, 1 + 8 + 8 + 4
	size, faultBytes := lineBytes+mostValueBytes*len(row.Values), 0
	for i := range row.Values {
		size += len(row.Values[i].Bytes)
	}
	if row.Fault != nil {
		faultBytes = faultCost + len(row.Fault.Row) + len(row.Fault.Error.Message)
	}
	if len(b.packed)+size+b.faultBytes+faultBytes > batchBytes {
		return false
	}
	line := uint64(row.Line) << 1 // The lowest bit marks a fault.
	if row.Fault != nil {
		line, b.faults, b.faultBytes = line|1, append(b.faults, row.Fault), b.faultBytes+faultBytes
	}
	packed := binary.LittleEndian.AppendUint64(b.packed, line)
	for i := range row.Values {
		packed = appendPacked(packed, &row.Values[i])
	}
	b.packed = packed
	return true
}

func appendPacked(dst []byte, v *value.Value) []byte {
	tag := len(dst)
	dst = append(dst, byte(v.State))
	if v.Int != 0 {
		dst[tag] |= hasInt
		dst = binary.LittleEndian.AppendUint64(dst, uint64(v.Int))
	}
	if bits := math.Float64bits(v.Float); bits != 0 {
		dst[tag] |= hasFloat
		dst = binary.LittleEndian.AppendUint64(dst, bits)
	}
	if v.Bytes != nil {
		dst[tag] |= hasBytes
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(v.Bytes))), v.Bytes...)
	}
	return dst
}

// next unpacks a row, whose bytes are valid until free. It is false after the last.
func (b *batch) next(row *value.Row) bool {
	rest := b.packed[b.read:]
	if len(rest) == 0 {
		return false
	}
	line := binary.LittleEndian.Uint64(rest)
	row.Line, row.Fault, rest = int64(line>>1), nil, rest[8:]
	if line&1 != 0 {
		row.Fault = b.faults[b.readFaults]
		b.readFaults++
	}
	for i := range row.Values {
		rest = unpack(&row.Values[i], rest)
	}
	b.read = len(b.packed) - len(rest)
	return true
}

func unpack(v *value.Value, packed []byte) (rest []byte) {
	tag, rest := packed[0], packed[1:]
	*v = value.Value{State: value.State(tag & stateBits)}
	if tag&hasInt != 0 {
		v.Int, rest = int64(binary.LittleEndian.Uint64(rest)), rest[8:]
	}
	if tag&hasFloat != 0 {
		v.Float, rest = math.Float64frombits(binary.LittleEndian.Uint64(rest)), rest[8:]
	}
	if tag&hasBytes != 0 {
		end := 4 + binary.LittleEndian.Uint32(rest)
		v.Bytes, rest = rest[4:end:end], rest[end:]
	}
	return rest
}
