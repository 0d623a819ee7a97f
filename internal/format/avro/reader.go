package avro

import (
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/value"
)

type reader struct {
	rows    *codec.Emitter
	names   []string
	columns codec.Columns
	row     map[string]any
	json    [][]byte // by field, since a converted value may share its bytes
	cell    scalar   // here, so that a pointer to it costs no allocation
}

// Read emits a file's rows, numbered from 1.
func (r *reader) Read(in *codec.Input) error {
	f, err := open(in, r.rows.Spec.Options.TimeZone != "")
	if err != nil {
		return err
	}
	defer f.Close()
	if err := r.bind(f); err != nil {
		return err
	}
	for number := int64(1); ; number++ {
		row, failure := f.next()
		r.rows.Row.Line, r.row = number, row
		switch {
		case failure != nil:
			return r.rows.AtLine(failure)
		case row == nil:
			return nil
		}
		if err := r.rows.Emit(r); err != nil {
			return err
		}
	}
}

func (r *reader) bind(f *file) error {
	r.names = make([]string, len(f.fields))
	for i := range f.fields {
		r.names[i] = f.fields[i].Name
	}
	columns, failure := r.rows.Bind(r.names, nil)
	if failure != nil {
		return failure
	}
	r.columns, r.json = columns, make([][]byte, len(r.rows.Spec.Fields))
	r.rows.ResetConverters(false)
	return nil
}

// Convert implements codec.Cells.
func (r *reader) Convert(i int, to *value.Converter, out *value.Value) (err error) {
	position := r.columns.Positions[i]
	if position < 0 {
		*out = r.columns.Lacking(i)
		return nil
	}
	decoded, target := r.row[r.names[position]], &r.rows.Spec.Fields[i].Type
	if decoded == nil {
		*out = value.Value{State: value.Null}
		return nil
	}
	var isScalar bool
	r.cell, isScalar = scalarOf(decoded, target.Kind)
	if !isScalar {
		r.json[i], err = appendJSON(r.json[i][:0], decoded, target)
		r.cell = ofBytes(value.Any, r.json[i], err)
	}
	if r.cell.err != nil {
		return r.cell.err
	}
	return to.Typed(out, r.cell.kind, &r.cell.value)
}

// AppendSource implements codec.Cells.
func (r *reader) AppendSource(dst []byte, i int) []byte {
	cell, isScalar := scalarOf(r.row[r.names[r.columns.Positions[i]]], r.rows.Spec.Fields[i].Type.Kind)
	if !isScalar {
		return append(dst, r.json[i]...)
	}
	return codec.AppendTypedSource(dst, cell.kind, cell.value)
}
