// Package jsonwalk takes apart JSON that is already known to be valid. The parts stay in place, so a
// row's values can be held side by side and converted in any order, without a copy.
//
// Reading rows token by token with jsontext instead made BenchmarkRead/JSON in package format 8% slower,
// and BenchmarkTenInlineRows about 20%.
package jsonwalk

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Cursor steps through an array's elements, or through an object's names and values in turn.
type Cursor struct {
	text []byte
	at   int
}

// Open starts at the first part of a valid array or object, which has no space before it.
func Open(container []byte) Cursor { return Cursor{text: container, at: 1} }

var between = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ',': true, ':': true}

// Next is the next part, or nil after the last.
func (c *Cursor) Next() []byte {
	text, start := c.text, c.at
	for between[text[start]] {
		start++
	}
	end := start + 1
	switch text[start] {
	case '}', ']':
		return nil
	case '"':
		end = stringEnd(text, start)
	case '{', '[':
		end, _ = containerEnd(text, start)
	default:
		for !between[text[end]] && text[end] != '}' && text[end] != ']' {
			end++
		}
	}
	c.at = end
	return text[start:end]
}

// Depth is how deep the array or object at the start of text nests, and 0 for anything else.
// The text may be invalid or cut short.
func Depth(text []byte) int {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return 0
	}
	_, deepest := containerEnd(text, 0)
	return deepest
}

// Unquote is the text of a valid JSON string: a part of it or, if it has escapes, of scratch.
func Unquote(scratch *[]byte, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	*scratch, _ = jsontext.AppendUnquote((*scratch)[:0], quoted) // only invalid JSON fails
	return *scratch
}

func stringEnd(text []byte, start int) int {
	for at := start + 1; ; at++ {
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 {
			return len(text)
		}
		at += quote
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

func containerEnd(text []byte, start int) (end, deepest int) {
	depth := 0
	for at := start; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = stringEnd(text, at) - 1
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
			if depth == 0 {
				return at + 1, deepest
			}
		}
	}
	return len(text), deepest
}
