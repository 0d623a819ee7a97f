package codec

import (
	"unicode/utf8"

	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/internal/value/jsonwalk"
)

// AppendJSONSource appends a valid JSON value as its source has it, but a string without its quotes.
func AppendJSONSource(dst, raw []byte) []byte {
	if raw[0] == '"' {
		raw = jsonwalk.Unquote(new([]byte), raw)
	}
	return append(dst, raw...)
}

// AppendTypedSource appends a value of a source that has types. Bytes that are text show as that.
func AppendTypedSource(dst []byte, kind value.Kind, v value.Value) []byte {
	if kind == value.Binary && utf8.Valid(v.Bytes) {
		kind = value.String
	}
	if (kind == value.Date || kind == value.Datetime) && value.CheckYear(kind, v.Int) != nil {
		kind = value.Integer // no calendar shows it
	}
	return value.AppendText(dst, value.Of(kind), v)
}

// originError is the failure of a value that is not in its field's own column, and so brings its text along.
type originError struct {
	reason error
	text   []byte
}

func (e *originError) Error() string { return e.reason.Error() }

func (e *originError) Unwrap() error { return e.reason }
