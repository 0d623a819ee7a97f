package avro

import (
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/depot/depot/internal/format/typed"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// appendJSON appends a decoded value that is to become target.
func appendJSON(dst []byte, decoded any, target *value.Type) ([]byte, error) {
	if len(dst) > txn.MaxRowBytes { // names and symbols are stored once, but written for every value
		return dst, txn.Errorf(txn.LimitExceeded, "A row is larger than %d MiB as JSON; split the value", txn.MaxRowBytes>>20)
	}
	switch v := decoded.(type) {
	case []any:
		return appendArray(dst, v, typed.ElementOf(target))
	case map[string]any:
		return appendObject(dst, v, target)
	}
	s, _ := scalarOf(decoded, target.Kind)
	if s.kind == value.Binary && target.Kind != value.Binary {
		if !utf8.Valid(s.value.Bytes) {
			return dst, typed.ErrNotText
		}
		s.kind = value.String
	}
	return typed.AppendNested(dst, s.kind, s.value, target.Kind), s.err
}

func appendArray(dst []byte, elements []any, target *value.Type) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, element := range elements {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendJSON(dst, element, target); err != nil {
			return dst, err
		}
	}
	return append(dst, ']'), nil
}

// appendObject appends a record or a map. It sorts the keys, so that one value always has one text.
func appendObject(dst []byte, members map[string]any, target *value.Type) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, name := range slices.Sorted(maps.Keys(members)) {
		if i > 0 {
			dst = append(dst, ',')
		}
		key := ofText(name)
		if key.err != nil {
			return dst, key.err
		}
		dst = append(value.AppendJSON(dst, key.kind, key.value), ':')
		if dst, err = appendJSON(dst, members[name], typed.MemberOf(target, name)); err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}
