// Package yamldoc reads a YAML file into types that have JSON tags, and records the line of every value.
//
// Going through JSON gives files and queue messages one set of tags, and keeps numbers exact.
package yamldoc

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/txn"
)

// Error is a mistake in a file that a user wrote.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Message
	case e.Line == 0:
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Place is a value in a file. The zero Place is nowhere, for values that a program made.
type Place struct {
	file    string
	lines   map[jsontext.Pointer]int
	pointer jsontext.Pointer
}

// File is the path of the document.
func (p Place) File() string { return p.file }

// Key is the place of a mapping's member.
func (p Place) Key(name string) Place {
	p.pointer = p.pointer.AppendToken(name)
	return p
}

// Index is the place of a list's item.
func (p Place) Index(i int) Place { return p.Key(strconv.Itoa(i)) }

// Exists reports whether the file has a value at the place, which tells a zero from a key that was left out.
func (p Place) Exists() bool { return p.lines[p.pointer] > 0 }

// Errorf is an error at the place or, if the file has no such value, at the nearest one around it.
func (p Place) Errorf(format string, args ...any) error {
	for p.pointer != "" && p.lines[p.pointer] == 0 {
		p.pointer = p.pointer.Parent()
	}
	return &Error{File: p.file, Line: p.lines[p.pointer], Message: fmt.Sprintf(format, args...)}
}

// Read decodes the file at path into a pointer, refusing unknown keys, and returns the place of the whole.
// If expand is not nil, every scalar value passes through it first.
func Read(path string, into any, expand func(string) (string, error)) (Place, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Place{}, &Error{Message: err.Error()}
	}
	return decode(text, path, into, expand)
}

func decode(text []byte, path string, into any, expand func(string) (string, error)) (Place, error) {
	root := Place{file: path, lines: map[jsontext.Pointer]int{}}
	body, err := parse(text, root)
	if err != nil || body == nil {
		return root, err
	}
	t := newTranslator(len(text), expand)
	if err := t.value(body, root); err != nil {
		return root, err
	}
	err = json.Unmarshal(t.json.Bytes(), into, json.RejectUnknownMembers(true), json.WithUnmarshalers(untypedScalars(t.originals)))
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		at := root
		at.pointer = semantic.JSONPointer
		return root, at.Errorf("%s", txn.Mismatch(semantic))
	} else if err != nil {
		return root, root.Errorf("%v", err)
	}
	return root, nil
}

// untypedScalars let the field decide a scalar's type: `id: 282e404` is text, and `concurrency: ${N}` a number.
func untypedScalars(originals map[int64]string) *json.Unmarshalers {
	return json.JoinUnmarshalers(
		json.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *string) error {
			kind := dec.PeekKind()
			if kind == '{' || kind == '[' {
				return errors.ErrUnsupported
			}
			token, err := dec.ReadToken()
			if original, differs := originals[dec.InputOffset()]; differs {
				*into = original
			} else if err == nil && token.Kind() != 'n' {
				*into = token.String()
			}
			return err
		}),
		scalar(strconv.Atoi),
		scalar(func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }),
		scalar(func(text string) (n float64, err error) {
			err = json.Unmarshal([]byte(text), &n) // ParseFloat would take NaN
			return n, err
		}),
		scalar(strconv.ParseBool),
	)
}

func scalar[T int | int64 | float64 | bool](parse func(string) (T, error)) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *T) error {
		kind := dec.PeekKind()
		if kind == '{' || kind == '[' || kind == 'n' {
			return errors.ErrUnsupported
		}
		token, err := dec.ReadToken()
		if err != nil {
			return err
		}
		*into, err = parse(token.String())
		if err != nil {
			return &json.SemanticError{}
		}
		return nil
	})
}
