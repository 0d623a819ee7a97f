package format

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/depot/depot/internal/format/parquet"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// parquetReader is the state for Parquet rows.
type parquetReader struct {
	reader parquet.Reader
	// binding's positions are those in cells.
	binding
	cells []parquet.Cell
}

func (r *Reader) readParquet(from io.ReaderAt, size int64, load bool) error {
	p := &r.parquet
	names, err := p.reader.Open(from, size)
	if err != nil {
		return err
	}
	var failure *txn.Error
	if p.binding, failure = r.bind(names, load); failure != nil {
		return failure
	}
	var wanted []parquet.Wanted
	want := func(position *int, t value.Type) {
		if *position >= 0 {
			wanted = append(wanted, parquet.Wanted{Position: *position, Type: t})
			*position = len(wanted) - 1
		}
	}
	for i := range p.positions {
		want(&p.positions[i], r.spec.Fields[i].Type)
	}
	want(&p.op, value.Of(value.String))
	r.resetConverters(false)
	return p.reader.Scan(wanted, func(number int64, cells []parquet.Cell) error {
		r.row.Line, p.cells = number, cells
		return r.emit(p)
	})
}

func (p *parquetReader) convert(i int, to *value.Converter, out *value.Value) (err error) {
	if i == p.marker && p.op >= 0 {
		if *out, err = p.deletes(p.cells[p.op].Value.Bytes); err != nil || out.Int != 0 || p.positions[i] < 0 {
			return err
		}
	}
	if p.positions[i] < 0 {
		*out = p.lacking(i)
	} else if cell := &p.cells[p.positions[i]]; cell.Err != nil || cell.Value.State == value.Null {
		*out, err = cell.Value, cell.Err
	} else {
		err = to.Typed(out, cell.Kind, &cell.Value)
	}
	return err
}

// readStreamedParquet reads a file whose stream is open. Parquet is read from its end, so a file that was
// compressed as a whole is unpacked to disk first.
func (r *Reader) readStreamedParquet(file File) error {
	from, size := io.ReaderAt(file), file.Size()
	if !r.stream.startsWith(parquetMagic) {
		return txn.Errorf(txn.InvalidFile, "The file is not Parquet; check the format, or narrow the files with inputSuffix")
	}
	if r.stream.compressed {
		unpacked, err := os.CreateTemp("", "depot-*.parquet")
		if err != nil {
			return txn.Transient(txn.Resources, err)
		}
		defer func() { _, _ = unpacked.Close(), os.Remove(unpacked.Name()) }()
		_ = os.Remove(unpacked.Name()) // where the system allows it, a crash then leaves nothing behind
		if size, err = io.Copy(unpacked, r.stream.content); err != nil {
			if _, local := errors.AsType[*fs.PathError](err); local {
				return txn.Transient(txn.Resources, err)
			}
			return err
		}
		from = unpacked
	}
	err := r.readParquet(from, size, IsDMSLoad(file.URI()))
	if errors.Is(err, parquet.ErrNoFooter) {
		return txn.Errorf(txn.InvalidFile, "The Parquet file is cut short: it has no footer; upload it again")
	}
	return err
}
