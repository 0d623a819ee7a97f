package value

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/value/jsonwalk"
)

// Converter turns the values of one column into one type. It does not allocate: a result's Bytes are
// part of the input or of the Converter, and are valid until its next call. The text of an error is a
// reason, fit to follow a colon.
//
// Results go to a pointer: handing a Value back through each call took a third of the time to read a file.
type Converter struct {
	typ    Type
	locale Locale
	// outer lets through what a database cannot store.
	outer bool

	learned
	undo undo

	// One buffer for each step that a value can pass through.
	unquoted, plain, scalar, json []byte
	literal                       arrayLiteral

	members map[*Field]map[string]int // by a struct's first field: its members' positions by folded name
	seen    []bool                    // a stack: which members the structs now open have had
	path    []byte                    // the names of the members now open, each with a dot
	unknown []string
}

// NewConverter makes a Converter to type t.
func NewConverter(t Type) *Converter { return &Converter{typ: t} }

// NewOuterConverter makes a Converter to JSON that is not stored. Only the members that are taken from it must be fit to store.
func NewOuterConverter() *Converter { return &Converter{typ: Of(Any), outer: true} }

// Reset starts on another file's column.
func (c *Converter) Reset(locale Locale) {
	c.locale, c.learned, c.unknown = locale, learned{}, nil
}

// FromJSON converts one JSON value that stands alone, such as an argument or a default.
// The result owns its bytes.
func FromJSON(t Type, raw jsontext.Value) (Value, error) {
	raw = bytes.TrimSpace(raw)
	if err := checkJSON(raw); err != nil {
		return Value{}, err
	}
	var v Value
	err := NewConverter(t).JSON(&v, raw)
	v.Bytes = bytes.Clone(v.Bytes)
	return v, err
}

// JSON converts a valid JSON value that has no space around it.
func (c *Converter) JSON(out *Value, raw []byte) error {
	switch {
	case raw[0] == 'n':
		return out.setNull()
	case c.typ.Kind.Structured():
		return c.structuredFromJSON(out, raw)
	default:
		return c.scalarFromJSON(out, &c.typ, raw)
	}
}

// Text converts a CSV field, which is valid UTF-8. Blank text is null for every type but a string.
func (c *Converter) Text(out *Value, text []byte) error {
	t := &c.typ
	if t.Kind == String || t.Kind == Enum && t.allows(text) {
		return textValue(out, text)
	}
	text = trim(text)
	switch {
	case len(text) == 0:
		return out.setNull()
	case t.Kind.Structured():
		return c.fromStructuredText(out, text)
	case t.Kind == Binary:
		return c.fromBinaryCell(out, text)
	default:
		return c.scalarFromText(out, t, text)
	}
}

// Typed converts a Present value that has a type of its own, as those in Parquet do. A String is valid
// UTF-8, but may hold NUL.
func (c *Converter) Typed(out *Value, from Kind, v *Value) error {
	t := &c.typ
	switch {
	case from == Binary && t.Kind == Binary:
		return out.set(v.Int, v.Float, v.Bytes)
	case from == Binary && !utf8.Valid(v.Bytes):
		return fmt.Errorf("the bytes are not valid UTF-8, so they cannot become %s; declare the property as binary", t)
	case from == Binary || from.Textual():
		return c.fromString(out, v.Bytes)
	case from.Structured():
		return c.fromJSONText(out, trim(v.Bytes))
	case from == Decimal && t.Kind.Numeric():
		return c.fromPlain(out, t, v.Bytes, v.Bytes)
	case from == t.Kind:
		return out.set(v.Int, v.Float, v.Bytes)
	case from == Decimal && t.Kind == String:
		return out.setBytes(v.Bytes) // exact, even as an id
	case from == Number && t.Kind == Integer && v.Float == math.Trunc(v.Float) && math.Abs(v.Float) < 1<<63:
		return integerFromDouble(out, v.Float)
	case from == Number && t.Kind == String && c.locale.Identifies && math.Abs(v.Float) >= ExactDoubles:
		return integerFromDouble(out, v.Float)
	}
	c.unquoted = AppendJSON(c.unquoted[:0], from, *v) // has no escapes, so nothing else needs this buffer
	return c.JSON(out, c.unquoted)
}

// fromString reads a typed source's text. Sources that have no JSON type keep JSON in strings, so for
// `any` the text of an array or an object counts as that, and other text as a string.
func (c *Converter) fromString(out *Value, text []byte) error {
	switch t := &c.typ; {
	case t.Kind == Binary:
		return c.fromBinaryCell(out, trim(text))
	case !t.Kind.Structured():
		return c.scalarFromText(out, t, text)
	case t.Kind != Any || jsonwalk.Depth(trim(text)) > 0 && jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)):
		return c.fromStructuredText(out, trim(text))
	case bytes.IndexByte(text, 0) >= 0:
		return errNUL
	default:
		c.json = appendQuoted(c.json[:0], text)
		return out.setBytes(c.json)
	}
}

// structuredFromJSON also takes a string that holds an array literal.
func (c *Converter) structuredFromJSON(out *Value, raw []byte) error {
	if c.typ.Kind == Array && raw[0] == '"' {
		text := jsonwalk.Unquote(&c.unquoted, raw)
		if _, ok := cutBounds(text); ok {
			return c.fromStructuredText(out, text)
		}
	}
	return c.structured(out, raw)
}

func (c *Converter) fromJSONText(out *Value, text []byte) error {
	if c.typ.Kind.Structured() {
		return c.structured(out, text)
	}
	if err := checkJSON(text); err != nil {
		return err
	}
	return c.JSON(out, text)
}

// set and its variants end a conversion that went well.
func (v *Value) set(n int64, f float64, b []byte) error {
	v.State, v.Int, v.Float, v.Bytes = Present, n, f, b
	return nil
}

func (v *Value) setInt(n int64) error     { return v.set(n, 0, nil) }
func (v *Value) setFloat(f float64) error { return v.set(0, f, nil) }
func (v *Value) setBytes(b []byte) error  { return v.set(0, 0, b) }

func (v *Value) setNull() error {
	*v = Value{State: Null}
	return nil
}
