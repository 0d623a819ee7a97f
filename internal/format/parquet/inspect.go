package parquet

import (
	"cmp"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func inspect(in *codec.Input, _ codec.Spec) (codec.Outline, error) {
	var r fileReader
	columns, err := r.describe(in.File(), in.File().Size())
	if errors.Is(err, errNoFooter) && in.Open() == nil && in.StartsWith(magic) { // it may be compressed as a whole
		err = in.RandomAccess(func(content io.ReaderAt, size int64) (err error) {
			columns, err = r.describe(content, size)
			return err
		})
	}
	if errors.Is(err, errNoFooter) {
		err = txn.Errorf(txn.InvalidFile, "The file is not Parquet, or is cut short")
	}
	return codec.Outline{Columns: columns}, err
}

// describe gives a file's columns with their own types. A list, a map or a group is any.
func (r *fileReader) describe(file io.ReaderAt, size int64) ([]value.Column, error) {
	if _, err := r.Open(file, size); err != nil {
		return nil, err
	}
	columns := make([]value.Column, len(r.columns))
	for i, e := range r.columns {
		columns[i] = value.Column{Name: e.Name, Type: value.Of(value.Any)}
		if e.leaf < 0 || e.repeated() {
			continue
		}
		meaning, err := logicalOf(e, value.Any, false)
		if err != nil {
			return nil, err
		}
		columns[i].Type.Kind = meaning.kind
		switch t := annotationOf(e).(type) {
		case *format.DecimalType:
			columns[i].Type.Precision, columns[i].Type.Scale = int(cmp.Or(t.Precision, e.Precision.V)), int(t.Scale)
		case *format.IntType:
			if e.Type.V == format.Int32 {
				columns[i].Type.Kind = value.Integer
			} else if !t.IsSigned {
				columns[i].Type.Precision = len("18446744073709551615")
			}
		}
	}
	return columns, nil
}
