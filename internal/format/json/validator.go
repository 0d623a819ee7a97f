package json

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// validator checks one line after another. It keeps a decoder running over them in place, since
// starting one for each line would slow the reading of a clean file.
type validator struct {
	decoder jsontext.Decoder
	source  bytes.Buffer
	running bool
}

// isValid reports whether row is one JSON value. rest is the text after its line, as far as that is at hand.
func (v *validator) isValid(row jsontext.Value, rest []byte) bool {
	if v.running {
		// Only the very same bytes count, since the text may have moved or a line been passed over.
		next, err := v.decoder.ReadValue()
		if err == nil && len(next) == len(row) && &next[0] == &row[0] {
			return true
		}
	}
	v.running = row.IsValid(jsontext.AllowDuplicateNames(true))
	if v.running {
		v.source = *bytes.NewBuffer(rest)
		v.decoder.Reset(&v.source, jsontext.AllowDuplicateNames(true))
	}
	return v.running
}
