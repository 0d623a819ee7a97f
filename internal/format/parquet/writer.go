package parquet

import (
	"io"
	"math"
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const (
	// rowGroupBytes is what is held in memory before it is written out.
	rowGroupBytes = 16 << 20
	// maxPrecision is the widest decimal that Arrow reads. Wider and unbounded ones are written as text.
	maxPrecision = 76
)

// Writer writes one file, in the plain encodings that every reader knows.
type Writer struct {
	out     *pq.GenericWriter[any]
	columns []writtenColumn
	rows    [1]pq.Row
	flushed int64 // the size at the end of the last row group
	groups  int64
}

type writtenColumn struct {
	kind value.Kind
	// For a decimal that is written as one.
	unscaler *unscaler
	fixed    []byte
}

// NewWriter starts a file in w. Its codec is Snappy unless compression names another.
func NewWriter(w io.Writer, columns []value.Column, compression txn.Compression) *Writer {
	schema := orderedGroup{Group: pq.Group{}}
	writer := &Writer{}
	options := []pq.WriterOption{pq.Compression(codecOf(compression)), pq.DataPageVersion(1), pq.DefaultEncoding(&pq.Plain)}
	for _, column := range columns {
		written := writtenColumn{kind: column.Type.Kind}
		node := written.node(column.Type)
		if node.Type().Kind() == pq.ByteArray { // their bounds are whole values, which could fill the footer
			options = append(options, pq.SkipPageBounds(column.Name), pq.SkipPageStatistics(column.Name))
		}
		schema.Group[column.Name], schema.order = pq.Optional(node), append(schema.order, column.Name)
		writer.columns = append(writer.columns, written)
	}
	writer.out = pq.NewGenericWriter[any](w, append(options, pq.NewSchema("schema", schema))...)
	return writer
}

func codecOf(compression txn.Compression) compress.Codec {
	switch compression {
	case txn.Uncompressed:
		return &pq.Uncompressed
	case txn.Gzip:
		return &pq.Gzip
	case txn.Zstd:
		return &pq.Zstd
	default:
		return &pq.Snappy
	}
}

// orderedGroup keeps the order of its columns, where a Group sorts them by name.
type orderedGroup struct {
	pq.Group
	order []string
}

func (g orderedGroup) Fields() []pq.Field {
	sorted := g.Group.Fields()
	fields := make([]pq.Field, len(g.order))
	for i, name := range g.order {
		at, _ := slices.BinarySearchFunc(sorted, name, func(f pq.Field, name string) int { return strings.Compare(f.Name(), name) })
		fields[i] = sorted[at]
	}
	return fields
}

func (c *writtenColumn) node(t value.Type) pq.Node {
	switch t.Kind {
	case value.Integer:
		return pq.Int(64)
	case value.Number:
		return pq.Leaf(pq.DoubleType)
	case value.Boolean:
		return pq.Leaf(pq.BooleanType)
	case value.Date:
		return pq.Date()
	case value.Datetime:
		return pq.Timestamp(pq.Microsecond)
	case value.Binary:
		return pq.Leaf(pq.ByteArrayType)
	case value.Array, value.Map, value.Struct, value.Any:
		return pq.JSON()
	case value.Decimal:
		if t.Precision > 0 && t.Precision <= maxPrecision {
			size := int(math.Ceil((float64(t.Precision)*math.Log2(10) + 1) / 8))
			c.unscaler, c.fixed = &unscaler{scale: t.Scale}, make([]byte, size)
			return pq.Decimal(t.Scale, t.Precision, pq.FixedLenByteArrayType(size))
		}
	case value.String, value.Enum:
	}
	return pq.String()
}

func (c *writtenColumn) value(v value.Value) (pq.Value, error) {
	switch c.kind {
	case value.Integer, value.Datetime:
		return pq.Int64Value(v.Int), nil
	case value.Number:
		return pq.DoubleValue(v.Float), nil
	case value.Boolean:
		return pq.BooleanValue(v.Int != 0), nil
	case value.Date:
		return pq.Int32Value(int32(v.Int)), nil
	case value.Decimal:
		if c.unscaler != nil {
			return pq.FixedLenByteArrayValue(c.fixed), c.unscaler.put(c.fixed, v.Bytes)
		}
	case value.String, value.Enum, value.Binary, value.Array, value.Map, value.Struct, value.Any:
	}
	return pq.ByteArrayValue(v.Bytes), nil
}

// Write adds a row.
func (w *Writer) Write(row *value.Row) error {
	values := w.rows[0][:0]
	for i := range w.columns {
		if row.Values[i].State != value.Present {
			values = append(values, pq.NullValue().Level(0, 0, i))
			continue
		}
		v, err := w.columns[i].value(row.Values[i])
		if err != nil {
			return err
		}
		values = append(values, v.Level(0, 1, i))
	}
	w.rows[0] = values
	if _, err := w.out.WriteRows(w.rows[:]); err != nil || w.out.Size()-w.flushed < rowGroupBytes {
		return err
	}
	err := w.out.Flush()
	w.flushed, w.groups = w.out.Size(), w.groups+1
	return err
}

// Size is about how large the file would be if it were closed now.
func (w *Writer) Size() int64 {
	const footerPerChunk = 200
	return w.out.Size() + (w.groups+1)*int64(len(w.columns)+1)*footerPerChunk
}

// Close completes the file.
func (w *Writer) Close() error { return w.out.Close() }
