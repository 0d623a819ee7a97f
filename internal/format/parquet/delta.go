package parquet

import "encoding/binary"

// deltas reads DELTA_BINARY_PACKED: a first number, then blocks of differences, each split into
// miniblocks with a bit width of their own. Sums wrap around, as they do for the writer.
type deltas struct {
	data                  []byte
	miniblocks, miniblock int // how many a block has, and how many numbers each holds
	left                  int
	started               bool
	last                  int64
	damaged               bool

	least       int64  // the block's least difference
	widths      []byte // of the block's miniblocks yet to be read
	packed      []byte
	width, bit  int
	inMiniblock int
}

func newDeltas(data []byte) deltas {
	d := deltas{data: data}
	block, miniblocks, count := d.count(), d.count(), d.count()
	d.last = d.signed()
	d.damaged = d.damaged || miniblocks == 0 || block < miniblocks || block/miniblocks%8 != 0
	if !d.damaged {
		d.miniblocks, d.miniblock, d.left = miniblocks, block/miniblocks, count
	}
	return d
}

func (d *deltas) count() int {
	v, n := binary.Uvarint(d.data)
	if n <= 0 || v >= 1<<31 {
		d.damaged = true
		return 0
	}
	d.data = d.data[n:]
	return int(v)
}

func (d *deltas) signed() int64 {
	v, n := binary.Varint(d.data)
	d.data, d.damaged = d.data[max(n, 0):], d.damaged || n <= 0
	return v
}

func (d *deltas) next() (n int64, ok bool) {
	if d.left == 0 || d.started && d.inMiniblock == 0 && !d.nextMiniblock() {
		return 0, false
	}
	if d.started {
		d.last += d.least + int64(bitsAt(d.packed, d.bit, d.width))
		d.bit, d.inMiniblock = d.bit+d.width, d.inMiniblock-1
	}
	d.started, d.left = true, d.left-1
	return d.last, true
}

func (d *deltas) nextMiniblock() bool {
	if len(d.widths) == 0 {
		d.least = d.signed()
		if d.damaged || len(d.data) < d.miniblocks {
			return false
		}
		d.widths, d.data = d.data[:d.miniblocks], d.data[d.miniblocks:]
	}
	d.width, d.widths, d.bit, d.inMiniblock = int(d.widths[0]), d.widths[1:], 0, min(d.miniblock, d.left)
	if d.width > 64 || d.inMiniblock*d.width > 8*len(d.data) {
		return false
	}
	d.packed, d.data = d.data, d.data[min(d.miniblock/8*d.width, len(d.data)):]
	return true
}

// end is what follows all the numbers, or nil if they are damaged.
func (d *deltas) end() []byte {
	rest := *d
	for rest.left--; rest.left > 0; rest.left -= rest.inMiniblock {
		if !rest.nextMiniblock() {
			return nil
		}
	}
	return rest.data
}

type deltaIntegers struct {
	deltas
	value []byte
	width int
}

func (d *deltaIntegers) next() []byte {
	n, ok := d.deltas.next()
	if !ok {
		return nil
	}
	binary.LittleEndian.PutUint64(d.value, uint64(n))
	return d.value[:d.width]
}

// deltaLengths has all the values' lengths, then all their bytes.
type deltaLengths struct {
	lengths deltas
	data    []byte
}

func newDeltaLengths(data []byte) *deltaLengths {
	lengths := newDeltas(data)
	return &deltaLengths{lengths: lengths, data: lengths.end()}
}

func (d *deltaLengths) next() (raw []byte) {
	n, ok := d.lengths.next()
	if length := int(int32(n)); ok && length >= 0 && length <= len(d.data) {
		raw, d.data = d.data[:length], d.data[length:]
	}
	return raw
}

// deltaStrings stores each value as how much it shares with the one before, and the rest.
type deltaStrings struct {
	prefixes deltas
	suffixes *deltaLengths
	value    []byte
	width    int
}

func (d *deltaStrings) next() []byte {
	n, ok := d.prefixes.next()
	shared, suffix := int(int32(n)), d.suffixes.next()
	if !ok || suffix == nil || shared < 0 || shared > len(d.value) || d.width > 0 && shared+len(suffix) != d.width {
		return nil
	}
	d.value = append(d.value[:shared], suffix...)
	return d.value
}
