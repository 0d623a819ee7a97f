package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value/jsonwalk"
)

// ErrTooDeep is the one failure of a conversion that is a limit, and not a cast failure.
var ErrTooDeep = fmt.Errorf("the value has more than %d levels of nesting", txn.MaxDepth)

// structured checks JSON text against the type and rewrites it in compact form, with each scalar
// in its canonical form.
func (c *Converter) structured(out *Value, text []byte) error {
	if err := checkJSON(text); err != nil {
		return err
	}
	if text[0] == 'n' {
		return out.setNull()
	}
	if c.outer {
		return out.setBytes(text)
	}
	c.json, c.seen = c.json[:0], c.seen[:0]
	if err := c.appendNested(&c.typ, text); err != nil {
		return err
	}
	return out.setBytes(c.json)
}

// checkJSON also refuses a repeated key, one of whose values a database would drop.
func checkJSON(text []byte) error {
	if jsonwalk.Depth(text) > txn.MaxDepth {
		return ErrTooDeep
	}
	if jsontext.Value(text).IsValid() {
		return nil
	}
	_, err := jsontext.NewDecoder(bytes.NewReader(text)).ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("the key %s occurs twice in one object", txn.Quote(syntax.JSONPointer.LastToken()))
	} else if ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is not JSON (%w)", quote(text), syntax.Err)
	}
	return fmt.Errorf("%s is not JSON", quote(text))
}

func (c *Converter) appendNested(t *Type, raw []byte) error {
	switch {
	case raw[0] == 'n' || t.Kind == Any:
		return c.appendAny(raw)
	case t.Kind == Array && raw[0] == '[':
		return c.appendArray(t.Element, raw)
	case t.Kind == Map && raw[0] == '{':
		return c.appendMap(t.Element, raw)
	case t.Kind == Struct && raw[0] == '{':
		return c.appendStruct(t, raw)
	case t.Kind.Structured():
		return mismatch(t, raw)
	}
	var v Value
	if err := c.scalarFromJSON(&v, t, raw); err != nil {
		return err
	}
	if t.Kind == Number && raw[0] != '"' {
		return c.appendAny(raw) // keeps the digits that a float would lose
	}
	c.json = AppendJSON(c.json, t.Kind, v)
	return nil
}

// appendAny copies a value without its spaces, in one pass however deep it nests.
func (c *Converter) appendAny(raw []byte) error {
	for len(raw) > 0 {
		size := 1
		switch first := raw[0]; {
		case first <= ' ':
			raw = raw[1:]
			continue
		case first == '"':
			for ; raw[size] != '"'; size++ {
				if raw[size] == '\\' {
					size++
					if bytes.HasPrefix(raw[size:], []byte("u0000")) {
						return errNUL
					}
				}
			}
			size++
		case isDigit(first):
			for size < len(raw) && raw[size] > ' ' && raw[size] != ',' && raw[size] != ']' && raw[size] != '}' {
				size++
			}
			var n plainNumber
			n.parse(raw[:size])
			if err := n.checkSize(raw[:size]); err != nil {
				return err
			}
		}
		c.json, raw = append(c.json, raw[:size]...), raw[size:]
	}
	return nil
}

func (c *Converter) appendArray(element *Type, raw []byte) error {
	c.json = append(c.json, '[')
	parts := jsonwalk.Open(raw)
	for i, part := 0, parts.Next(); part != nil; i, part = i+1, parts.Next() {
		c.separate()
		if err := c.appendNested(element, part); err != nil {
			return fmt.Errorf("in element %d, %w", i+1, err)
		}
	}
	c.json = append(c.json, ']')
	return nil
}

func (c *Converter) appendMap(element *Type, raw []byte) error {
	c.json = append(c.json, '{')
	parts := jsonwalk.Open(raw)
	for key := parts.Next(); key != nil; key = parts.Next() {
		c.separate()
		if err := c.appendAny(key); err != nil {
			return err
		}
		c.json = append(c.json, ':')
		if err := c.appendNested(element, parts.Next()); err != nil {
			return fmt.Errorf("under %s, %w", quote(key[1:len(key)-1]), err)
		}
	}
	c.json = append(c.json, '}')
	return nil
}

// appendStruct matches keys to members as columns match properties, and so ignores extra keys.
func (c *Converter) appendStruct(t *Type, raw []byte) error {
	base, path := len(c.seen), len(c.path)
	defer func() { c.path = c.path[:path] }()
	c.seen = append(c.seen, make([]bool, len(t.Fields))...)
	c.json = append(c.json, '{')
	parts := jsonwalk.Open(raw)
	for key := parts.Next(); key != nil; key = parts.Next() {
		part := parts.Next()
		name := jsonwalk.Unquote(&c.unquoted, key)
		i, known := c.member(t, name)
		if !known {
			c.noteUnknown(path, name)
			continue
		}
		field := &t.Fields[i]
		switch {
		case c.seen[base+i]:
			return fmt.Errorf("two keys match the member %s of %s; remove one", field.Name, t)
		case field.Required && part[0] == 'n':
			return missingMember(t, field)
		}
		c.seen[base+i] = true
		c.appendMemberName(field)
		if field.Type.Kind.Structured() {
			c.path = append(append(c.path[:path], field.Name...), '.')
		}
		if err := c.appendNested(&field.Type, part); err != nil {
			return fmt.Errorf("in %s, %w", field.Name, err)
		}
	}
	for i := range t.Fields {
		switch field := &t.Fields[i]; {
		case c.seen[base+i]:
		case field.Default.State == Present:
			c.appendMemberName(field)
			c.json = AppendJSON(c.json, field.Type.Kind, field.Default)
		case field.Required:
			return missingMember(t, field)
		}
	}
	c.json, c.seen = append(c.json, '}'), c.seen[:base]
	return nil
}

// noteUnknown takes the key of a struct whose own path is so long.
func (c *Converter) noteUnknown(path int, key []byte) {
	c.path = append(c.path[:path], key...)
	if len(c.unknown) < txn.MaxIgnoredColumns && !slices.ContainsFunc(c.unknown, func(seen string) bool { return seen == string(c.path) }) {
		c.unknown = append(c.unknown, string(c.path))
	}
}

// UnknownKeys is the dotted paths of the first keys, since Reset, that matched no member of a struct.
func (c *Converter) UnknownKeys() []string { return c.unknown }

func (c *Converter) member(t *Type, key []byte) (position int, known bool) {
	exact := slices.IndexFunc(t.Fields, func(f Field) bool { return f.Name == string(key) })
	if exact >= 0 || len(t.Fields) == 0 {
		return exact, exact >= 0
	}
	positions := c.members[&t.Fields[0]]
	if positions == nil {
		positions = map[string]int{}
		for i, field := range t.Fields {
			positions[string(AppendFoldedName(nil, []byte(field.Name)))] = i
		}
		if c.members == nil {
			c.members = map[*Field]map[string]int{}
		}
		c.members[&t.Fields[0]] = positions
	}
	c.plain = AppendFoldedName(c.plain[:0], key)
	position, known = positions[string(c.plain)]
	return position, known
}

func (c *Converter) appendMemberName(field *Field) {
	c.separate()
	c.json = append(appendQuoted(c.json, field.Name), ':')
}

// separate writes a comma, unless an array or an object has just been opened.
func (c *Converter) separate() {
	if last := c.json[len(c.json)-1]; last != '[' && last != '{' {
		c.json = append(c.json, ',')
	}
}

func missingMember(t *Type, field *Field) error {
	return fmt.Errorf("%s requires a value for %s", t, field.Name)
}
