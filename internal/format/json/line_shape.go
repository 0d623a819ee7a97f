package json

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const blanks = " \t"

// shape is what the brackets of a line that does not parse say about the lines around it.
type shape struct {
	indent      int
	first, last byte
	// open says that the line leaves a bracket open, or a key with no value.
	open     bool
	inString bool // at its end
	// closes is its first bracket that ends something from an earlier line, or 0.
	closes byte
}

// shapeOf takes a line that is not blank.
func shapeOf(line []byte) shape {
	text := bytes.Trim(line, blanks)
	s := shape{indent: len(line) - len(bytes.TrimLeft(line, blanks)), first: text[0], last: text[len(text)-1]}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case char == '"':
			s.inString = !s.inString
		case s.inString && char == '\\':
			i++
		case s.inString:
		case char == '{' || char == '[':
			depth++
		case char != '}' && char != ']':
		case depth > 0:
			depth--
		case s.closes == 0:
			s.closes = char
		}
	}
	s.open = depth > 0 || s.last == ':' && s.first == '"'
	return s
}

// goesOnIn reports whether next looks like more of the same value, as in pretty-printed JSON.
func (s shape) goesOnIn(next []byte) bool {
	if next == nil || s.inString || !s.open && s.last != ',' {
		return false
	}
	n := shapeOf(next)
	switch {
	case n.indent > s.indent, n.first == '}', n.first == ']', n.first == ',':
		return true
	case n.first == '"':
		return !jsontext.Value(next).IsValid()
	default:
		return s.open && n.last == ',' && !n.open
	}
}

// endsEarlierValue reports whether the line looks like the last of a value with whole lines inside it.
func (s shape) endsEarlierValue() bool {
	return s.closes == ']' || s.closes != 0 && (s.first == '}' || s.first == ',' || s.first == '"')
}

// isText allows for a line that was cut in the middle of a character.
func isText(line []byte) bool {
	for cut := 1; cut < utf8.UTFMax && cut < len(line); cut++ {
		if !utf8.FullRune(line[len(line)-cut:]) && utf8.Valid(line[:len(line)-cut]) {
			line = line[:len(line)-cut]
			break
		}
	}
	return utf8.Valid(line) && bytes.IndexByte(line, 0) < 0
}
