package postgres

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/depot/depot/internal/value"
)

// chunk is encoded rows that are sent together, roughly in the order of their ids. Postgres still sorts and matches them.
// But it then reads a few stretches of memory in step, where it would jump about. That saves a tenth of a first load.
type chunk struct {
	encoded []byte
	rows    []encodedRow
	// order has a number for each row: six bytes of its id, and then its index.
	order []uint64
}

// encodedRow is offsets into a chunk.
type encodedRow struct{ start, idStart, idEnd, end int32 }

const (
	mostChunkBytes = 2 << 20
	mostChunkRows  = 1 << 16
)

func (c *chunk) add(row *value.Row, l *layout) {
	at := encodedRow{start: int32(len(c.encoded))}
	out := binary.BigEndian.AppendUint16(c.encoded, uint16(len(l.order)+1))
	out = appendInt64(out, l.place(row))
	for _, i := range l.order {
		v := &row.Values[i]
		out = appendField(out, l.columns[i].Type.Kind, v)
		if i == l.id && v.State == value.Present {
			at.idStart, at.idEnd = int32(len(out)-len(v.Bytes)), int32(len(out))
		}
	}
	at.end = int32(len(out))
	c.encoded, c.rows = out, append(c.rows, at)
}

func (c *chunk) isFull() bool {
	return len(c.encoded) >= mostChunkBytes || len(c.rows) == mostChunkRows
}

func (c *chunk) id(row encodedRow) []byte { return c.encoded[row.idStart:row.idEnd] }

// drain writes the rows and forgets them. Those with no id keep their order, in which a sequence numbers them.
func (c *chunk) drain(to io.Writer) error {
	defer func() { c.encoded, c.rows, c.order = c.encoded[:0], c.rows[:0], c.order[:0] }()
	shared := c.sharedPrefix()
	for i, row := range c.rows {
		var key [8]byte
		copy(key[:6], c.id(row)[shared:])
		c.order = append(c.order, binary.BigEndian.Uint64(key[:])|uint64(i))
	}
	slices.Sort(c.order)
	for _, key := range c.order {
		row := c.rows[key%mostChunkRows]
		if _, err := to.Write(c.encoded[row.start:row.end]); err != nil {
			return err
		}
	}
	return nil
}

// sharedPrefix is how many bytes at their start all the ids have in common.
func (c *chunk) sharedPrefix() int {
	var prefix []byte
	for i, row := range c.rows {
		if i == 0 {
			prefix = c.id(row)
		}
		for !bytes.HasPrefix(c.id(row), prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return len(prefix)
}
