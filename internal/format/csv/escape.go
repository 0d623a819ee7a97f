package csv

import (
	"bytes"
	"strings"
)

// escapedQuotedEnd finds the end of a quoted field in which a backslash escapes. It is -1 if data holds none.
func escapedQuotedEnd(field *rawField, data []byte, start int) int {
	for at := start + 1; at < len(data); at++ {
		switch {
		case data[at] == '\\', data[at] == '"' && at+1 < len(data) && data[at+1] == '"':
			field.escaped = true
			at++
		case data[at] == '"':
			return at + 1
		}
	}
	return -1
}

// escapedBareEnd finds the end of a field in a file that has backslashes in place of quotes.
func (s *splitter) escapedBareEnd(field *rawField, data []byte, start int) int {
	at := start
	for ; at < len(data) && data[at] != '\r' && data[at] != '\n' && !s.atDelimiter(data[at:]); at++ {
		if data[at] == '\\' && at+1 < len(data) {
			field.escaped = true
			at++
		}
	}
	s.lines += countLineEnds(data[start:at])
	return at
}

// unescape gives a field's text. A backslash before anything that needs no escape stays, as in C:\dir.
func (s *splitter) unescape(field *rawField, scratch *[]byte) []byte {
	if !field.escaped {
		return field.text
	}
	// Between quotes, Spark and Postgres escape two characters. Without them, Postgres and MySQL write these.
	escapes, meanings := `"\`, `"\`
	if s.noQuotes {
		escapes, meanings = "\"\\\r\nbfnrtv"+s.delimiter[:1], "\"\\\r\n\b\f\n\r\t\v"+s.delimiter[:1]
	}
	out, text := (*scratch)[:0], field.text
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '"' && field.quoted {
			i++
		} else if b == '\\' && s.backslash && i+1 < len(text) {
			if known := strings.IndexByte(escapes, text[i+1]); known >= 0 {
				b = meanings[known]
				i++
			}
		}
		out = append(out, b)
	}
	*scratch = out
	return out
}

// needsEscape reports whether the record at the start of data has \" and would be well formed if that were an escape.
func (s *splitter) needsEscape(data []byte, final bool) bool {
	if s.backslash || s.noQuotes {
		return false
	}
	trial := *s
	trial.fields, trial.backslash = nil, true
	size, err := trial.split(data, final)
	return err == nil && bytes.Contains(data[:size], []byte(`\"`))
}
