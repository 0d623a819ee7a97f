package json

import (
	"io"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func newWriter(w io.Writer, columns []value.Column, options txn.ExportOptions) (codec.Writer, error) {
	return codec.NewTextWriter(w, options, nil, newEncoder(columns).appendRow)
}

// encoder renders each row as one object on a line. It writes nulls out, or a default would fill them
// when the file is loaded.
type encoder struct {
	columns []value.Column
	keys    [][]byte
}

func newEncoder(columns []value.Column) *encoder {
	lines := &encoder{columns: columns}
	for _, column := range columns {
		key := value.AppendJSON(nil, value.String, value.Value{State: value.Present, Bytes: []byte(column.Name)})
		lines.keys = append(lines.keys, append(key, ':'))
	}
	return lines
}

func (j *encoder) appendRow(dst []byte, row *value.Row) []byte {
	dst = append(dst, '{')
	for i, key := range j.keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = value.AppendJSON(append(dst, key...), j.columns[i].Type.Kind, row.Values[i])
	}
	return append(dst, "}\n"...)
}
