package value

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/txn"
)

var errNotLiteral = errors.New("not an array literal")

// arrayLiteral rewrites an array as Postgres writes it, {a,"b c",NULL}, as JSON.
type arrayLiteral struct {
	rest          []byte
	json, element []byte
}

// cutBounds finds an array literal in text. Postgres puts [0:2]= before one that does not count from 1.
func cutBounds(text []byte) (literal []byte, ok bool) {
	if len(text) > 0 && text[0] == '[' {
		return bytes.CutPrefix(bytes.TrimLeft(text, "[]:-0123456789"), []byte("="))
	}
	return text, len(text) > 0 && text[0] == '{'
}

// fromStructuredText reads text that holds JSON or, for an array, a literal.
func (c *Converter) fromStructuredText(out *Value, text []byte) error {
	literal, ok := cutBounds(text)
	if !ok || c.typ.Kind != Array {
		return c.structured(out, text)
	}
	a := &c.literal
	a.rest, a.json = literal, a.json[:0]
	switch err := a.array(&c.typ, 1); {
	case errors.Is(err, ErrTooDeep):
		return err
	case err != nil || len(a.rest) > 0:
		return fmt.Errorf(`%s is not an array; write it as ["a","b c"] or as {a,"b c"}`, quote(text))
	}
	return c.structured(out, a.json)
}

func (a *arrayLiteral) array(t *Type, depth int) error {
	if depth > txn.MaxDepth {
		return ErrTooDeep
	} else if !a.take('{') {
		return errNotLiteral
	}
	if t.Kind == Array { // If not, the JSON is refused later, or is for `any`.
		t = t.Element
	}
	a.json = append(a.json, '[')
	for first := true; !a.take('}'); first = false {
		if !first {
			if !a.take(',') {
				return errNotLiteral
			}
			a.json = append(a.json, ',')
		}
		if err := a.item(t, depth); err != nil {
			return err
		}
	}
	a.json = append(a.json, ']')
	return nil
}

func (a *arrayLiteral) item(t *Type, depth int) error {
	a.skipSpace()
	if len(a.rest) > 0 && a.rest[0] == '{' {
		return a.array(t, depth+1)
	}
	bare, ok := a.scanElement()
	switch text := a.element; {
	case !ok:
		return errNotLiteral
	case bare && bytes.EqualFold(text, []byte("null")):
		a.json = append(a.json, "null"...)
	case (t.Kind.Structured() || t.Kind.Numeric() && bare) && jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)):
		a.json = append(a.json, text...) // an element of a jsonb[], or a number, which has one reading whatever the locale
	default:
		a.json = appendQuoted(a.json, text)
	}
	return nil
}

// scanElement puts the next element's text in a.element. It is bare if it had no quotes and no backslash.
func (a *arrayLiteral) scanElement() (bare, ok bool) {
	quoted := a.take('"')
	a.element, bare = a.element[:0], !quoted
	kept := 0 // the length without the spaces that follow
	for i := 0; i < len(a.rest); i++ {
		switch b := a.rest[i]; {
		case b == '\\' && i+1 < len(a.rest):
			i++
			a.element, bare = append(a.element, a.rest[i]), false
			kept = len(a.element)
		case quoted && b == '"':
			a.rest = a.rest[i+1:]
			return false, true
		case !quoted && (b == ',' || b == '}'):
			a.rest, a.element = a.rest[i:], a.element[:kept]
			return bare, kept > 0
		case !quoted && (b == '"' || b == '{'):
			return false, false
		default:
			a.element = append(a.element, b)
			if !isLiteralSpace(b) {
				kept = len(a.element)
			}
		}
	}
	return false, false
}

// take skips spaces, and then b if it comes next.
func (a *arrayLiteral) take(b byte) bool {
	a.skipSpace()
	if len(a.rest) == 0 || a.rest[0] != b {
		return false
	}
	a.rest = a.rest[1:]
	return true
}

func (a *arrayLiteral) skipSpace() {
	for len(a.rest) > 0 && isLiteralSpace(a.rest[0]) {
		a.rest = a.rest[1:]
	}
}

// isLiteralSpace finds what Postgres ignores around an element. Other Unicode spaces are text.
func isLiteralSpace(b byte) bool { return b == ' ' || '\t' <= b && b <= '\r' }
