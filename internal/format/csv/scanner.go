package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
)

// encoding/csv cannot serve here: it does not tell "" from a bare empty field, drops a CR inside quotes
// and does not end a line at a lone one.

// rawField is one field, still in the input buffer.
type rawField struct {
	text    []byte
	quoted  bool
	escaped bool // text has "" for each ", or backslashes
}

// padding is what the spaces after a delimiter mean.
type padding uint8

const (
	unpadded     padding = iota // they are text
	paddedQuotes                // one may come before an opening quote, as in `1, "a, b"`
	paddedFields                // no field starts with them
)

// splitter splits records in one dialect.
type splitter struct {
	delimiter string
	padding   padding
	noQuotes  bool      // a quote is an ordinary character
	backslash bool      // it escapes, in quoted fields or, with noQuotes, in bare ones
	ends      [256]bool // the bytes at which a bare field may end

	// The last record.
	fields []rawField // at most maxFields of them
	count  int
	lines  int64 // how many it spans
	gaps   int   // how many delimiters a space follows, unless unpadded
}

const maxFields = 1 << 16

var (
	errMoreInput  = errors.New("the record goes on")
	errOpenQuote  = errors.New("a quote is never closed, so the file may be cut short")
	errAfterQuote = errors.New(`text follows a closing quote; write a quote inside a quoted field as ""`)
)

func (s *splitter) setDialect(delimiter string, padding padding) {
	if delimiter == " " {
		padding = unpadded
	}
	s.delimiter, s.padding, s.ends = delimiter, padding, [256]bool{'\r': true, '\n': true}
	s.ends[delimiter[0]] = true
}

// split reads the record at the start of data and returns its size with its line end. final says that
// nothing follows data.
func (s *splitter) split(data []byte, final bool) (size int, err error) {
	s.fields, s.count, s.lines, s.gaps = s.fields[:0], 0, 1, 0
	at := 0
	if s.padding == paddedFields {
		at = skipSpaces(data, 0)
	}
	for {
		s.count++
		s.fields = append(s.fields[:min(len(s.fields), maxFields-1)], rawField{})
		field := &s.fields[len(s.fields)-1]
		switch {
		case at < len(data) && data[at] == '"' && !s.noQuotes:
			at, err = s.quotedField(field, data, at, final)
			if err != nil {
				return 0, err
			}
		case s.noQuotes && s.backslash:
			end := s.escapedBareEnd(field, data, at)
			field.text, at = data[at:end], end
		default:
			end := s.bareEnd(data, at)
			field.text, at = data[at:end], end
		}
		switch rest := data[at:]; {
		case len(rest) <= len(s.delimiter) && !final: // a delimiter or a CRLF may be cut in two
			return 0, errMoreInput
		case len(rest) == 0:
			return at, nil
		case s.atDelimiter(rest):
			at += len(s.delimiter)
			if s.padding != unpadded {
				at = s.skipPadding(data, at)
			}
		case rest[0] == '\r' && len(rest) > 1 && rest[1] == '\n':
			return at + 2, nil
		case rest[0] == '\r' || rest[0] == '\n':
			return at + 1, nil
		default:
			return 0, errAfterQuote
		}
	}
}

func (s *splitter) skipPadding(data []byte, at int) int {
	if at == len(data) || data[at] != ' ' {
		return at
	}
	s.gaps++
	if s.padding == paddedFields || !s.noQuotes && bytes.HasPrefix(data[at:], []byte(` "`)) {
		return skipSpaces(data, at)
	}
	return at
}

func skipSpaces(data []byte, at int) int {
	for at < len(data) && data[at] == ' ' {
		at++
	}
	return at
}

func (s *splitter) atDelimiter(text []byte) bool {
	return text[0] == s.delimiter[0] && (len(s.delimiter) == 1 || bytes.HasPrefix(text, []byte(s.delimiter)))
}

// bareEnd passes over eight bytes at a time, as far as the first that may be a delimiter or a line end.
func (s *splitter) bareEnd(data []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for delimiters := ones * uint64(s.delimiter[0]); at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		differences := word ^ delimiters
		// Subtracting n from a byte that is below n sets its high bit.
		if found := ((differences-ones)&^differences | (word-ones*('\r'+1))&^word) & highs; found != 0 {
			at += bits.TrailingZeros64(found) / 8
			break
		}
	}
	for ends := &s.ends; at < len(data); at++ {
		if b := data[at]; ends[b] && (b < 0x80 || s.atDelimiter(data[at:])) {
			break
		}
	}
	return at
}

func (s *splitter) quotedField(field *rawField, data []byte, start int, final bool) (end int, err error) {
	if s.backslash {
		end = escapedQuotedEnd(field, data, start)
	} else {
		end = quotedEnd(field, data, start)
	}
	if end < 0 && final {
		return 0, errOpenQuote
	} else if end < 0 {
		return 0, errMoreInput
	}
	field.text, field.quoted = data[start+1:end-1], true
	s.lines += countLineEnds(field.text)
	for end < len(data) && data[end] == ' ' && s.delimiter != " " {
		end++
	}
	return end, nil
}

// quotedEnd is -1 if data holds no closing quote.
func quotedEnd(field *rawField, data []byte, start int) int {
	for end := start + 1; ; end++ {
		quote := bytes.IndexByte(data[end:], '"')
		if quote < 0 {
			return -1
		}
		end += quote + 1
		if end == len(data) || data[end] != '"' {
			return end
		}
		field.escaped = true
	}
}

func countLineEnds(text []byte) int64 {
	lines := int64(bytes.Count(text, []byte("\n")))
	if bytes.IndexByte(text, '\r') >= 0 {
		lines += int64(bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n")))
	}
	return lines
}

// blank reports whether the record is nothing but separators and spaces.
func (s *splitter) blank() bool {
	for i := range s.fields {
		if s.fields[i].quoted || len(bytes.TrimSpace(s.fields[i].text)) > 0 {
			return false
		}
	}
	return s.count == len(s.fields)
}

// endsWithDelimiter reports whether nothing follows the record's last delimiter.
func (s *splitter) endsWithDelimiter() bool {
	last := s.fields[len(s.fields)-1]
	return s.count > 1 && !last.quoted && len(bytes.TrimSpace(last.text)) == 0
}

func (s *splitter) names() []string {
	var scratch []byte
	names := make([]string, len(s.fields))
	for i := range s.fields {
		names[i] = string(s.unescape(&s.fields[i], &scratch))
	}
	return names
}
