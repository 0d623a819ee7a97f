package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// decoder gives a page's values in turn. Each is as PLAIN would store it, but with no length before it
// and with a whole byte for a boolean. It is valid until the next call.
type decoder interface {
	// next is nil if the page is damaged or has no more.
	next() []byte
}

// widthOf is the size of each of a leaf's values, or 0 if they differ.
func widthOf(e *element) int {
	switch e.Type.V {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return max(0, int(e.TypeLength.V))
	case format.ByteArray:
	}
	return 0
}

// newDecoder is nil for an encoding that is unknown, or not for the leaf's type.
func newDecoder(e *element, encoding format.Encoding, data []byte, dict *dictionary) decoder {
	physical, width := e.Type.V, widthOf(e)
	switch {
	case encoding == format.Plain && physical == format.Boolean:
		return &booleans{hybrid{width: 1, packed: data, left: 8 * len(data)}}
	case encoding == format.RLE && physical == format.Boolean:
		runs, _ := cutPrefixed(data)
		return &booleans{hybrid{width: 1, data: runs}}
	case physical == format.Boolean:
		return nil
	case encoding == format.Plain:
		return &plain{data: data, width: width}
	case encoding == format.PlainDictionary || encoding == format.RLEDictionary: //nolint:staticcheck // Files still use it.
		d := &indexed{dictionary: dict}
		if len(data) > 0 && data[0] <= 32 {
			d.indexes = hybrid{width: int(data[0]), data: data[1:]}
		}
		return d
	case encoding == format.ByteStreamSplit && width > 0:
		return &streamSplit{data: data, value: make([]byte, min(width, len(data))), count: len(data) / width}
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		return &deltaIntegers{deltas: newDeltas(data), value: make([]byte, 8), width: width}
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		return newDeltaLengths(data)
	case encoding == format.DeltaByteArray && (physical == format.ByteArray || physical == format.FixedLenByteArray):
		prefixes := newDeltas(data)
		return &deltaStrings{prefixes: prefixes, suffixes: newDeltaLengths(prefixes.end()), value: []byte{}, width: width}
	default:
		return nil
	}
}

type plain struct {
	data  []byte
	width int
}

func (p *plain) next() (raw []byte) {
	if p.width == 0 {
		raw, p.data = cutPrefixed(p.data)
	} else if len(p.data) >= p.width {
		raw, p.data = p.data[:p.width], p.data[p.width:]
	}
	return raw
}

// dictionary is a column chunk's distinct values, in PLAIN.
type dictionary struct {
	data   []byte
	count  int
	width  int
	starts []uint32 // of values whose sizes differ
}

func (d *dictionary) index(e *element, count int) (ok bool) {
	d.count, d.width, d.starts = count, widthOf(e), d.starts[:0]
	if d.width > 0 {
		return count <= len(d.data)/d.width
	}
	for rest := d.data; len(d.starts) < count; {
		d.starts = append(d.starts, uint32(len(d.data)-len(rest)))
		_, rest = cutPrefixed(rest)
		if rest == nil {
			return false
		}
	}
	return true
}

type indexed struct {
	dictionary *dictionary
	indexes    hybrid
}

func (x *indexed) next() []byte {
	switch d, i := x.dictionary, x.indexes.next(); {
	case i < 0 || i >= d.count:
		return nil
	case d.width > 0:
		return d.data[i*d.width:][:d.width]
	default:
		raw, _ := cutPrefixed(d.data[d.starts[i]:])
		return raw
	}
}

type booleans struct{ bits hybrid }

var falseAndTrue = []byte{0, 1}

func (b *booleans) next() []byte {
	if bit := b.bits.next(); bit == 0 || bit == 1 {
		return falseAndTrue[bit : bit+1]
	}
	return nil
}

// streamSplit has all the values' first bytes, then all their second bytes, and so on.
type streamSplit struct {
	data, value []byte
	count, at   int
}

func (s *streamSplit) next() []byte {
	if s.at == s.count {
		return nil
	}
	for i := range s.value {
		s.value[i] = s.data[i*s.count+s.at]
	}
	s.at++
	return s.value
}

// hybrid reads small numbers stored as runs, each of one repeated number or of bit-packed ones.
type hybrid struct {
	data  []byte
	width int

	left     int    // in the current run
	packed   []byte // nil if the run repeats
	bit      int
	repeated int
}

// next is -1 if there are no more.
func (h *hybrid) next() int {
	for h.left == 0 {
		if !h.nextRun() {
			return -1
		}
	}
	h.left--
	if h.packed == nil {
		return h.repeated
	}
	h.bit += h.width
	return int(bitsAt(h.packed, h.bit-h.width, h.width))
}

func (h *hybrid) nextRun() bool {
	header, n := binary.Uvarint(h.data)
	if n <= 0 || header >= 1<<32 {
		return false
	}
	count, data := int(header>>1), h.data[n:]
	if header&1 == 0 {
		size := (h.width + 7) / 8
		if size > len(data) {
			return false
		}
		h.left, h.packed, h.repeated, h.data = count, nil, int(bitsAt(data, 0, 8*size)), data[size:]
		return true
	}
	size := min(count*h.width, len(data)) // some writers do not fill the last group
	h.left, h.packed, h.bit, h.data = 8*count, data, 0, data[size:]
	if h.width > 0 {
		h.left = 8 * size / h.width
	}
	return true
}

// bitsAt reads up to 64 bits, lowest first, that lie within data.
func bitsAt(data []byte, bit, width int) uint64 {
	data, shift := data[bit/8:], bit%8
	var word uint64
	if len(data) >= 8 {
		word = binary.LittleEndian.Uint64(data) >> shift
	} else {
		var short [8]byte
		copy(short[:], data)
		word = binary.LittleEndian.Uint64(short[:]) >> shift
	}
	if shift+width > 64 {
		word |= uint64(data[8]) << (64 - shift)
	}
	return word & (1<<width - 1)
}
