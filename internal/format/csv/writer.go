package csv

import (
	"bytes"
	"io"
	"math"
	"strings"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func newWriter(w io.Writer, columns []value.Column, options txn.ExportOptions) (codec.Writer, error) {
	lines := &encoder{columns: columns, spreadsheet: options.Spreadsheet}
	header := options.IncludeHeader == nil || *options.IncludeHeader
	return codec.NewTextWriter(w, options, lines.start(header), lines.appendRow)
}

// encoder renders rows as RFC 4180 does, with a bare empty field for null.
type encoder struct {
	columns     []value.Column
	spreadsheet bool
}

func (c *encoder) start(header bool) []byte {
	var dst []byte
	if c.spreadsheet {
		dst = append(dst, "\uFEFF"...)
	}
	if !header {
		return dst
	}
	for i, column := range c.columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = c.appendText(dst, []byte(column.Name))
	}
	return c.endLine(dst)
}

func (c *encoder) appendRow(dst []byte, row *value.Row) []byte {
	start := len(dst)
	for i := range row.Values {
		v := &row.Values[i]
		if i > 0 {
			dst = append(dst, ',')
		}
		switch t := &c.columns[i].Type; {
		case v.State != value.Present:
		case t.Kind.Textual() && grid.NeedsQuotes(c.columns, i, v.Bytes):
			dst = appendQuoted(dst, "", v.Bytes)
		case t.Kind.Textual() || t.Kind.Structured():
			dst = c.appendText(dst, v.Bytes)
		case c.spreadsheet && (t.Kind == value.Binary || t.Kind == value.Number && math.IsInf(v.Float, -1)):
			dst = c.appendText(dst, value.AppendText(nil, *t, *v)) // may start with a sign, and is no number
		case t.Kind == value.Binary && len(v.Bytes) == 0:
			dst = append(dst, `""`...)
		default:
			dst = v.AppendText(dst, t.Kind)
		}
	}
	if !c.spreadsheet && len(dst)-start == len(c.columns)-1 {
		dst = c.appendNullRow(dst[:start])
	}
	return c.endLine(dst)
}

// appendNullRow renders a row that is all null, which as an empty line or bare separators would be skipped when loaded.
func (c *encoder) appendNullRow(dst []byte) []byte {
	position := grid.NullRowFiller(c.columns)
	dst = append(dst, strings.Repeat(",", position)+`""`...)
	return append(dst, strings.Repeat(",", len(c.columns)-1-position)...)
}

func (c *encoder) appendText(dst, text []byte) []byte {
	switch {
	case c.spreadsheet && readsAsFormula(text):
		return appendQuoted(dst, "'", text)
	case needsQuotes(text):
		return appendQuoted(dst, "", text)
	default:
		return append(dst, text...)
	}
}

func appendQuoted(dst []byte, prefix string, text []byte) []byte {
	dst = append(append(dst, '"'), prefix...)
	for _, b := range text {
		dst = append(dst, b)
		if b == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

// forcesQuotes is a table of ones and zeros because it is asked of every byte.
var forcesQuotes = func() (table [256]byte) {
	for b := range table {
		if b < ' ' || b == '"' || b == ',' || b == ';' || b == '|' {
			table[b] = 1
		}
	}
	return table
}()

// needsQuotes also quotes what another reader might trim, split, or take for null or for a magic number.
func needsQuotes(text []byte) bool {
	var forced byte
	rest := text
	for ; len(rest) >= 4; rest = rest[4:] {
		forced |= forcesQuotes[rest[0]] | forcesQuotes[rest[1]] | forcesQuotes[rest[2]] | forcesQuotes[rest[3]]
	}
	for _, b := range rest {
		forced |= forcesQuotes[b]
	}
	if forced != 0 || len(text) == 0 || string(text) == "NULL" || string(text) == `\.` {
		return true
	}
	if isVisibleASCII(text[0]) && isVisibleASCII(text[len(text)-1]) {
		return false
	}
	return len(bytes.TrimSpace(text)) < len(text) || bytes.HasPrefix(text, []byte("\uFEFF")) || string(text) == invisibleNull
}

func isVisibleASCII(b byte) bool { return ' ' < b && b <= '~' }

func readsAsFormula(text []byte) bool {
	if len(text) > 0 && (text[0] == '\t' || text[0] == '\r' || text[0] == '\n') {
		return true
	}
	for _, first := range string(bytes.TrimSpace(text[:min(len(text), 256)])) {
		return strings.ContainsRune("=+-@＝＋－＠", first)
	}
	return len(text) > 256 // all space so far
}

func (c *encoder) endLine(dst []byte) []byte {
	if c.spreadsheet {
		dst = append(dst, '\r')
	}
	return append(dst, '\n')
}
