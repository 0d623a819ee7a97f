package json

import (
	"io"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/internal/value/jsonwalk"
)

func inspect(in *codec.Input, spec codec.Spec) (codec.Outline, error) {
	text, err := in.Text(spec)
	if err != nil {
		return codec.Outline{}, err
	}
	return codec.Outline{Columns: columnsOf(text)}, nil
}

func columnsOf(text io.Reader) (columns []value.Column) {
	in, seen := newInput(text), map[string]bool{}
	var scratch []byte
	for len(columns) <= codec.MaxInspected {
		if in.decoder.PeekKind() != '{' {
			if _, err := in.decoder.ReadToken(); err != nil {
				break
			}
			continue
		}
		row, err := in.decoder.ReadValue()
		if err != nil {
			break
		}
		parts := jsonwalk.Open(row)
		for key := parts.Next(); key != nil; key = parts.Next() {
			if name := jsonwalk.Unquote(&scratch, key); !seen[string(name)] {
				seen[string(name)], columns = true, append(columns, value.Column{Name: string(name), Type: value.Of(value.Any)})
			}
			parts.Next()
		}
	}
	return columns
}
