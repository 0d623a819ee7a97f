package codec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// OpColumn is the column in which a change log says what each row does. It sets the Marker field.
type OpColumn struct {
	Name string
	// Optional lets the file lack the column. Only exactly Name is then taken for it.
	Optional bool
	// Missing is the message for a file that lacks it.
	Missing string
	Deletes func(op []byte) (bool, error)
}

func (op *OpColumn) index(names []string) int {
	i := slices.Index(names, op.Name)
	if i >= 0 || op.Optional {
		return i
	}
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), op.Name) })
}

// UseOpColumn says that an OpColumn will set the Marker field, which so needs no column of its own.
func (e *Emitter) UseOpColumn() {
	if e.marker >= 0 {
		e.Fields[e.marker].Optional = true
	}
}

// Columns ties the fields to the columns of a file that names them once, in a header or a schema.
type Columns struct {
	Positions []int // by field; -1 where the file lacks the column
	Matched   int
	Op        int // the position of the OpColumn, or -1

	op     *OpColumn
	marker int // the field that op sets, or -1
}

// Bind refuses a file that lacks a column that it must have, or has two for one field. op may be nil.
// With one, the file may be from before a Nullable field's column was added.
func (e *Emitter) Bind(names []string, op *OpColumn) (Columns, *txn.Error) {
	return e.bind(names, op, op != nil)
}

// BindOrder is Bind for a file with no header, which has the first width of the names. The names
// themselves must be complete, or a slip in columnOrder would empty a column without a word.
func (e *Emitter) BindOrder(names []string, width int, op *OpColumn) (Columns, *txn.Error) {
	c, failure := e.bind(names, op, false)
	if failure != nil || width == len(names) {
		return c, failure
	}
	c, failure = e.bind(names[:width], op, true)
	if failure != nil && failure.Column != "" {
		failure.Message = fmt.Sprintf("Column not found in source: the file's rows end after %s, and so lack %s, which every row needs. "+
			"Only an optional property may be missing from an older file", txn.Quote(names[width-1]), failure.Column)
	}
	return c, failure
}

func (e *Emitter) bind(names []string, op *OpColumn, mayBeOlder bool) (Columns, *txn.Error) {
	e.dropUnknownFields()
	n := len(e.Fields)
	c := Columns{Positions: slices.Repeat([]int{-1}, n), Op: -1, op: op, marker: -1}
	if op != nil {
		c.marker, c.Op = e.marker, op.index(names)
	}
	claims, found := make([]binding.Claim, n), make([]bool, n)
	var matches []binding.Match
	for position, name := range names {
		matches = e.Matcher.AppendMatches(matches[:0], []byte(name))
		for _, match := range matches {
			if position == c.Op && !match.Preferred {
				continue
			}
			if claims[match.Field].Offer([]byte(name), match.Preferred) {
				c.Positions[match.Field], found[match.Field] = position, true
				c.Matched++
			}
		}
	}
	found = e.WithOrigins(found)
	excused := slices.Clone(found)
	isApplied := e.Row.File < len(e.Spec.Applied) && e.Spec.Applied[e.Row.File]
	for i, field := range e.Spec.Fields {
		excused[i] = found[i] || mayBeOlder && field.Nullable || isApplied && field.Property && !field.Identifies
	}
	missing := e.Fields.FirstMissing(excused)
	// A file with nothing but the key is more likely another table's, or split at the wrong delimiter, than old.
	needsProperty := e.Spec.NeedsProperty || e.Fields.FirstMissing(found) >= 0
	for i, field := range e.Fields {
		switch {
		case claims[i].Ambiguous():
			return c, claims[i].Conflict(field.Name)
		case i == missing:
			return c, columnNotFound(field, names)
		}
	}
	switch {
	case c.Matched == 0 || needsProperty && !e.Fields.FoundProperty(found):
		return c, e.WrongFile(names)
	case op != nil && !op.Optional && c.Op < 0:
		return c, txn.Errorf(txn.ColumnNotFound, "%s", op.Missing)
	}
	failure := e.bindUnknown(names, &c, found, mayBeOlder)
	return c, failure
}

// Lacking is the value of a field that has no column.
func (c *Columns) Lacking(field int) value.Value {
	if field == c.marker {
		return value.Value{State: value.Present}
	}
	return value.Value{}
}

// SetByOp reports whether the field's value starts from the OpColumn.
func (c *Columns) SetByOp(field int) bool { return field == c.marker && c.Op >= 0 }

// ConvertOp sets the Marker field from a row's operation. Unless done, the field's own column decides.
func (c *Columns) ConvertOp(op []byte, out *value.Value) (done bool, err error) {
	deletes, err := c.op.Deletes(op)
	*out = value.Value{State: value.Present}
	if deletes {
		out.Int = 1
	}
	return err != nil || deletes || c.Positions[c.marker] < 0, err
}

func columnNotFound(field binding.Field, names []string) *txn.Error {
	wanted := txn.Quote(field.Source)
	if field.Mapped {
		wanted += ", " + field.Mapping()
	}
	return txn.Errorf(txn.ColumnNotFound, "Column not found in source: %s. It has %s. Add the column, or name another in %s",
		wanted, binding.List(names), field.Option()).InColumn(field.Name)
}

// WrongFile is the error for a file whose columns, names, fill none of the target's properties.
func (e *Emitter) WrongFile(names []string) *txn.Error {
	var wanted []string
	hasProperty := e.Fields.WantsProperty()
	for _, field := range e.Fields {
		if field.Property || !hasProperty {
			wanted = append(wanted, field.Source)
		}
	}
	return txn.Errorf(txn.ColumnNotFound, "Column not found in source: it has %s, and none of the target's properties (%s). Check that it is the right source, or set columnMapping",
		binding.List(names), binding.List(wanted))
}
