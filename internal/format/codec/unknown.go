package codec

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// IsUnknown reports whether a column is nothing to the target. One with no name is a spreadsheet's padding, or an index.
func (e *Emitter) IsUnknown(column []byte) bool {
	// Of the system's names, only version is in a change feed. A file's other columns are its own, and worth keeping.
	isUnknown := e.Matcher.Unknown(column) || e.KeepsUnknown() && e.Matcher.FillsNone(column) && string(column) != "version"
	return isUnknown && len(bytes.TrimSpace(column)) > 0 && binding.IndexFolded(e.Spec.Unread, string(column)) < 0
}

// KeepsUnknown reports whether a field takes the unknown columns.
func (e *Emitter) KeepsUnknown() bool { return e.rest >= 0 }

// Keep gives that field an unknown key of the row that is about to be emitted. Both are JSON.
func (e *Emitter) Keep(key, raw []byte) {
	e.kept = append(append(append(append(e.kept, ','), key...), ':'), raw...)
}

// bindUnknown notes a header's unknown columns or, to keep them, adds a field for each.
// A file that may be older may lack columns, and so may have renamed them, as JSON may.
func (e *Emitter) bindUnknown(names []string, c *Columns, found []bool, mayBeOlder bool) *txn.Error {
	var ignored []string
	for position, name := range names {
		if position == c.Op || !e.IsUnknown([]byte(name)) {
			continue
		}
		if !e.KeepsUnknown() {
			ignored = append(ignored, name)
			continue
		}
		kind := value.Any
		if e.Spec.Values == TextValues {
			kind = value.String
		}
		e.addField(e.Fields[e.rest].Name, strings.TrimSpace(name), value.Of(kind))
		c.Positions = append(c.Positions, position)
	}
	if failure := e.Drift.Ignore(ignored); failure != nil || !mayBeOlder {
		return failure
	}
	return e.Drift.Compare(e.Fields[:e.wanted], e.Row.File, ignored, found)
}

// fillRest adds the unknown columns to what the field's own column has, which is in out.
func (e *Emitter) fillRest(row Cells, to *value.Converter, out *value.Value) error {
	for i := e.matched; i < len(e.Fields); i++ {
		v, err := e.addedValue(row, i)
		if err != nil {
			return &originError{fmt.Errorf("in the column %s, %w", txn.Quote(e.Fields[i].Source), err), row.AppendSource(nil, i)}
		} else if v.State == value.Present {
			e.kept, _ = jsontext.AppendQuote(append(e.kept, ','), e.Fields[i].Source) // Bad bytes become U+FFFD.
			e.kept = value.AppendJSON(append(e.kept, ':'), e.Spec.Fields[i].Type.Kind, *v)
		}
	}
	if len(e.kept) == 0 {
		return nil
	}
	if out.State == value.Present && len(out.Bytes) > len("{}") {
		e.kept = append(append(e.kept, ','), out.Bytes[1:len(out.Bytes)-1]...)
	}
	e.kept = append(e.kept, '}')
	e.kept[0] = '{'
	if err := to.JSON(out, e.kept); err != nil {
		return &originError{err, e.kept}
	}
	return nil
}

// CompareKeys is for the end of a JSON file. found says which fields its rows had keys for.
func (e *Emitter) CompareKeys(unknown []string, found []bool) *txn.Error {
	if e.KeepsUnknown() {
		return nil
	}
	if failure := e.Drift.Ignore(unknown); failure != nil || !e.wrote {
		return failure
	}
	return e.Drift.Compare(e.Fields, e.Row.File, unknown, e.WithOrigins(found))
}

// unknownMembers is the paths of the keys that the file's structs have dropped, and that no other field reads.
func (e *Emitter) unknownMembers() (paths []string) {
	for i, converter := range e.converters[:e.wanted] {
		for _, key := range converter.UnknownKeys() {
			path := e.Fields[i].Source + "." + key
			isRead := func(f binding.Field) bool { return bytes.HasPrefix(foldedPath(f.Source), foldedPath(path)) }
			if !slices.ContainsFunc(e.Fields, isRead) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// foldedPath has a dot after each of the path's names.
func foldedPath(path string) (folded []byte) {
	for name := range strings.SplitSeq(path, ".") {
		folded = append(value.AppendFoldedName(folded, []byte(name)), '.')
	}
	return folded
}

// addField adds one that the reader is asked for, and that is not yielded. name is the field that its errors belong to.
func (e *Emitter) addField(name, source string, t value.Type) {
	e.Spec.Fields = append(e.Spec.Fields, Field{Name: name, Source: source, Type: t})
	e.Fields = append(e.Fields, binding.Field{Name: name, Source: source, Mapped: true, Optional: true})
	e.converters = append(e.converters, e.follow(value.NewConverter(t)))
	e.added = append(e.added, addedValue{})
}

// dropUnknownFields removes those of the last header.
func (e *Emitter) dropUnknownFields() {
	e.Spec.Fields, e.Fields, e.converters, e.added = e.Spec.Fields[:e.matched], e.Fields[:e.matched], e.converters[:e.matched], e.added[:e.matched-e.wanted]
}

// addedValue is an added field's value, in the row with that number.
type addedValue struct {
	value.Value
	row int64
	err error
}

// addedValue converts once a row, however many paths lead into the field.
func (e *Emitter) addedValue(row Cells, i int) (*value.Value, error) {
	v := &e.added[i-e.wanted]
	if v.row != e.emitted {
		v.row, v.err = e.emitted, row.Convert(i, e.converters[i], &v.Value)
	}
	return &v.Value, v.err
}
