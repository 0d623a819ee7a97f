package parquet

import (
	"errors"
	"io"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Reader reads Parquet files.
type Reader struct {
	rows *codec.Emitter
	file fileReader
	// columns' positions are those in cells.
	columns codec.Columns
	cells   []Cell
}

// NewReader makes a Reader.
func NewReader(rows *codec.Emitter) *Reader {
	return &Reader{rows: rows, file: fileReader{frugal: rows.Spec.Frugal}}
}

// Read emits a file's rows. It tries the footer first, which spares a plain file from being streamed.
func (r *Reader) Read(in *codec.Input) error {
	err := r.read(in.File(), in.File().Size(), nil)
	if errors.Is(err, errNoFooter) {
		return r.ReadChanges(in, nil)
	}
	return err
}

// ReadChanges emits the rows of a file in which op, unless it is nil, says what each does. The file may
// be compressed as a whole.
func (r *Reader) ReadChanges(in *codec.Input, op *codec.OpColumn) error {
	if err := in.Open(); err != nil {
		return err
	}
	if !in.StartsWith(magic) {
		return txn.Errorf(txn.InvalidFile, "The file is not Parquet; check the format, or narrow the files with inputSuffix")
	}
	err := in.RandomAccess(func(content io.ReaderAt, size int64) error { return r.read(content, size, op) })
	if errors.Is(err, errNoFooter) {
		return txn.Errorf(txn.InvalidFile, "The Parquet file is cut short: it has no footer; upload it again")
	}
	return err
}

func (r *Reader) read(from io.ReaderAt, size int64, op *codec.OpColumn) error {
	names, err := r.file.Open(from, size)
	if err != nil {
		return err
	}
	columns, failure := r.rows.Bind(names, op)
	if failure != nil {
		return failure
	}
	var wanted []Wanted
	want := func(position *int, t value.Type) {
		if *position >= 0 {
			wanted = append(wanted, Wanted{Position: *position, Type: t})
			*position = len(wanted) - 1
		}
	}
	for i := range columns.Positions {
		want(&columns.Positions[i], r.rows.Spec.Fields[i].Type)
	}
	want(&columns.Op, value.Of(value.String))
	r.columns = columns
	r.rows.ResetConverters(false)
	return r.file.Scan(wanted, r.rows.Spec.Options.TimeZone != "", func(number int64, cells []Cell) error {
		r.rows.Row.Line, r.cells = number, cells
		return r.rows.Emit(r)
	})
}

// Convert implements codec.Cells.
func (r *Reader) Convert(i int, to *value.Converter, out *value.Value) error {
	if r.columns.SetByOp(i) {
		if done, err := r.columns.ConvertOp(r.cells[r.columns.Op].Value.Bytes, out); done {
			return err
		}
	}
	position := r.columns.Positions[i]
	if position < 0 {
		*out = r.columns.Lacking(i)
		return nil
	}
	cell := &r.cells[position]
	if cell.Err != nil || cell.Value.State == value.Null {
		*out = cell.Value
		return cell.Err
	}
	return to.Typed(out, cell.Kind, &cell.Value)
}

// AppendSource implements codec.Cells.
func (r *Reader) AppendSource(dst []byte, i int) []byte {
	position := r.columns.Positions[i]
	if position < 0 {
		return dst
	}
	return codec.AppendTypedSource(dst, r.cells[position].Kind, r.cells[position].Value)
}
