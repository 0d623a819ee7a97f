package csv

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

// openingRows is how many rows, blank ones aside, may hold the header or decide the delimiter.
const openingRows = 100

// fileLayout is what a file's opening rows show.
type fileLayout struct {
	delimiter string
	padded    bool
	names     []string
	// lacking is how many of the last names the rows lack, in a change log that is older than those columns.
	lacking int
	// The header lies between these offsets. Without one they are equal.
	start, end int
}

// pointMayGroup is true where a comma is likely the decimal separator.
func (l fileLayout) pointMayGroup() bool { return l.delimiter == ";" }

func (r *Reader) delimiters() []string {
	if delimiter := codec.Delimiter(r.rows.Spec.Options); delimiter != "" {
		return []string{delimiter}
	}
	return []string{",", ";", "\t", "|"}
}

// findHeader takes the first row that names all the needed columns, else the one that names most.
// It tries every line, since a title need not be well-formed CSV. A blank file has no names.
func (r *Reader) findHeader() fileLayout {
	split, in := &r.splitter, &r.input
	var best fileLayout
	most := -1
	for start, rows := 0, 0; start < len(in.data) && rows < openingRows; start = nextLine(in.data, start) {
		if isBlankLine(in.data[start:nextLine(in.data, start)]) {
			continue
		}
		rows++
		var row fileLayout
		named, complete := -1, false
		for _, delimiter := range r.delimiters() {
			split.setDialect(delimiter, delimiter != " ")
			size, err := split.split(in.data[start:], in.final)
			if err != nil {
				continue
			}
			names := split.names()
			if n, all := r.countNamed(names); n > named || n == named && len(names) > len(row.names) {
				named, complete = n, all
				padded := split.padded && bytes.Contains(in.data[start:start+size], []byte(delimiter+" "))
				row = fileLayout{delimiter: delimiter, padded: padded, names: names, start: start, end: start + size}
			}
		}
		if complete {
			return row
		}
		if named > most {
			best, most = row, named
		}
	}
	return best
}

// isBlankLine reports whether a line is blank whatever the delimiter.
func isBlankLine(line []byte) bool { return len(bytes.Trim(line, " \t\r\n,;|")) == 0 }

func nextLine(data []byte, start int) int {
	end := bytes.IndexAny(data[start:], "\r\n")
	switch {
	case end < 0:
		return len(data)
	case bytes.HasPrefix(data[start+end:], []byte("\r\n")):
		return start + end + 2
	default:
		return start + end + 1
	}
}

// countNamed counts the fields that names has a column for, and reports whether they are all that is needed.
func (r *Reader) countNamed(names []string) (count int, complete bool) {
	named := make([]bool, len(r.rows.Spec.Fields))
	var matches []binding.Match
	for _, name := range names {
		matches = r.rows.Matcher.AppendMatches(matches[:0], []byte(name))
		for _, found := range matches {
			named[found.Field] = true
		}
	}
	needed, missing := false, false
	for i, field := range r.rows.Fields {
		if named[i] {
			count++
		}
		if !field.Optional {
			needed, missing = true, missing || !named[i]
		}
	}
	return count, needed && !missing && (!r.rows.Spec.NeedsProperty || r.rows.Fields.FoundProperty(named))
}

// readLayout leaves the input at the first row of data, whose line it returns.
func (r *Reader) readLayout() (layout fileLayout, line int64, err error) {
	in := &r.input
	for err == nil && !in.final && len(in.data) < txn.MaxRowBytes+windowSize && nextLine(in.data, 0) == len(in.data) {
		err = in.fill()
	}
	if err != nil {
		return layout, 0, err
	}
	if len(r.rows.Spec.ColumnOrder) > 0 {
		layout, err = r.fitColumnOrder()
		if err == nil && r.op != nil && layout.end == 0 {
			layout, err = r.fitOlderChanges(layout)
		}
	} else {
		layout = r.findHeader()
		if layout.names == nil {
			err = r.explainNoHeader()
		}
	}
	if err != nil {
		return layout, 0, err
	}
	r.rows.Row.Line = 1
	for text := in.data[:layout.end]; len(text) > 0; r.rows.Row.Line++ {
		end := nextLine(text, 0)
		if !utf8.Valid(text[:end]) || bytes.IndexByte(text[:end], 0) >= 0 { // UTF-16 without its mark has NULs
			return layout, 0, r.rows.AtLine(codec.BadEncoding())
		}
		text = text[end:]
	}
	line, r.rows.Row.Line = r.rows.Row.Line, 0
	if layout.end > 0 {
		r.rows.Row.Line = 1 + countLineEnds(in.data[:layout.start])
	}
	r.header = append(r.header[:0], bytes.TrimRight(in.data[layout.start:layout.end], "\r\n")...)
	in.data = in.data[layout.end:]
	return layout, line, nil
}

// explainNoHeader is nil for a file that is blank.
func (r *Reader) explainNoHeader() error {
	split, in := &r.splitter, &r.input
	if in.final && isBlankLine(in.data) {
		return nil
	}
	r.rows.Row.Line = 1
	split.setDialect(r.delimiters()[0], false)
	switch _, err := split.split(in.data, in.final); {
	case errors.Is(err, errMoreInput) && len(in.data) > txn.MaxRowBytes:
		return r.rows.AtLine(codec.RowTooLarge())
	case err != nil && !errors.Is(err, errMoreInput):
		return r.rows.AtLine(malformed(err))
	default:
		return txn.Errorf(txn.InvalidFile, "The file has no header in its first %d KiB; add one, or set columnOrder", windowSize>>10)
	}
}
