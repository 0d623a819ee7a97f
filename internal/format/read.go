package format

import (
	"cmp"
	"errors"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/dms"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// CheckOptions refuses options that make no sense, or none for the format.
func CheckOptions(format txn.Format, options txn.FormatOptions, columnOrder []string) error {
	if len(columnOrder) > 0 && !Lookup(format).TakesColumnOrder {
		headerless := formatsWhere(func(c codec.Codec) bool { return c.TakesColumnOrder })
		return txn.Errorf(txn.InvalidRequest, "Only %s files have a columnOrder; other rows name their columns, and columnMapping renames them", List(headerless, "and"))
	}
	return codec.CheckOptions(Lookup(format), options)
}

// IsDMSLoad reports whether uri names a file of a DMS full load, as opposed to one of changes.
func IsDMSLoad(uri string) bool { return dms.IsLoad(uri) }

// CompareDMS orders the URIs of DMS files as they apply: load files by path, and then change files by base name and by path.
func CompareDMS(uriA, uriB string) int { return dms.Compare(uriA, uriB) }

// Reader reads the files of one action, one at a time, and reuses its buffers between them.
type Reader struct {
	spec   Spec
	ahead  decodeAhead
	input  *codec.Input
	rows   *codec.Emitter
	reader codec.Reader
}

// NewReader makes a Reader, or refuses the spec's options.
func NewReader(spec Spec) (*Reader, error) {
	c := Lookup(spec.Format)
	if c.NewReader == nil {
		return nil, txn.Errorf(txn.InvalidRequest, "Set format to %s", List(txn.Formats, "or"))
	}
	if err := CheckOptions(spec.Format, spec.Options, spec.ColumnOrder); err != nil {
		return nil, err
	}
	spec.Values, spec.Nested = c.Values, c.Nested
	return newReader(spec), nil
}

func newReader(spec Spec) *Reader {
	rows := codec.NewEmitter(spec)
	return &Reader{spec: spec, input: newInput(), rows: rows, reader: Lookup(spec.Format).NewReader(rows)}
}

func newInput() *codec.Input {
	in := &codec.Input{}
	for _, c := range codecs {
		if c.Signature.Magic != "" {
			in.Signatures = append(in.Signatures, c.Signature)
		}
	}
	return in
}

// Read calls yield for each row of file, whose position among the action's files is index. A row's
// values are parallel to the spec's fields. An error of yield or of file comes back unchanged; any other
// is a *txn.Error that gives the place.
func (r *Reader) Read(file File, index int, yield func(*value.Row) error) error {
	if d := r.ahead.take(index); d != nil {
		return r.readDecoded(d, file, yield)
	}
	return r.decode(file, index, yield)
}

func (r *Reader) decode(file File, index int, yield func(*value.Row) error) error {
	r.input.Reset(file)
	r.rows.Start(file, index, yield)
	err := r.reader.Read(r.input)
	if err == nil {
		err = r.rows.Finish()
	}
	if cause := cmp.Or(r.rows.Stopped(), r.input.Err()); cause != nil {
		return cause
	}
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		failure.File = file.URI()
	}
	return err
}

// Drift is how the files so far differ from the fields.
func (r *Reader) Drift() binding.Drift { return r.rows.Drift }
