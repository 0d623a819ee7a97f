package csv

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/txn"
)

// fileLayout is what a file's opening rows show.
type fileLayout struct {
	delimiter string
	padding   padding
	names     []string
	quoted    []bool // by name; nil without a header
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
	in := &r.input
	var search grid.Search[fileLayout]
	for start, rows := 0, 0; start < len(in.data) && rows < grid.OpeningRows; start = nextLine(in.data, start) {
		if isBlankLine(in.data[start:nextLine(in.data, start)]) {
			continue
		}
		rows++
		var row fileLayout
		score := grid.Score{Named: -1}
		for _, delimiter := range r.delimiters() {
			layout, ok := r.headerAt(start, delimiter)
			if !ok {
				continue
			}
			if s := grid.Rate(r.rows, layout.names); s.Named > score.Named || s.Named == score.Named && len(layout.names) > len(row.names) {
				row, score = layout, s
			}
		}
		if search.Offer(row, score) {
			break
		}
	}
	return search.Best
}

// headerAt is the layout that the row at start would give as a header.
func (r *Reader) headerAt(start int, delimiter string) (layout fileLayout, ok bool) {
	split, in := &r.splitter, &r.input
	split.setDialect(delimiter, paddedQuotes)
	size, err := split.split(in.data[start:], in.final)
	if err != nil {
		return layout, false
	}
	layout = fileLayout{delimiter: delimiter, start: start}
	trailing := split.endsWithDelimiter()
	if split.gaps > 0 {
		layout.padding = paddedQuotes
	}
	if split.gaps > 0 && (split.gaps == split.count-1 || trailing && split.gaps == split.count-2) {
		layout.padding = paddedFields
		split.setDialect(delimiter, paddedFields)
		if size, err = split.split(in.data[start:], in.final); err != nil {
			return layout, false
		}
	}
	layout.names, layout.end = split.names(), start+size
	for _, field := range split.fields {
		layout.quoted = append(layout.quoted, field.quoted)
	}
	// The first row decides for all, or a stray delimiter in a later one would shift its values unseen.
	if width := len(layout.names) - 1; trailing && r.widthBelow(layout) == width {
		layout.names, layout.quoted = layout.names[:width], layout.quoted[:width]
	}
	return layout, true
}

// widthBelow counts the fields of the first row below a header that is not blank. It is 0 if the buffer holds none.
func (r *Reader) widthBelow(header fileLayout) int {
	split, in := &r.splitter, &r.input
	split.setDialect(header.delimiter, header.padding)
	for start := header.end; start < len(in.data); {
		size, err := split.split(in.data[start:], in.final)
		if err != nil {
			break
		}
		if !split.blank() && !slices.Equal(split.names(), header.names) {
			return split.count
		}
		start += size
	}
	return 0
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
	split.setDialect(r.delimiters()[0], unpadded)
	switch _, err := split.split(in.data, in.final); {
	case errors.Is(err, errMoreInput) && len(in.data) > txn.MaxRowBytes:
		return r.rows.AtLine(codec.RowTooLarge())
	case err != nil && !errors.Is(err, errMoreInput):
		return r.rows.AtLine(r.malformed(err))
	default:
		return txn.Errorf(txn.InvalidFile, "The file has no header in its first %d KiB; add one, or set columnOrder", windowSize>>10)
	}
}

// firstRow is the layout that the first row would give as a header. It has no names if the row cannot be split.
func (r *Reader) firstRow(delimiter string) fileLayout {
	row := fileLayout{delimiter: delimiter}
	r.eachBufferedRow(delimiter, func(start, end int) bool {
		row.names, row.start, row.end = r.splitter.names(), start, end
		return false
	})
	return row
}

// eachBufferedRow leaves each row that is not blank in the splitter, for as long as visit gives true.
func (r *Reader) eachBufferedRow(delimiter string, visit func(start, end int) bool) {
	split, in := &r.splitter, &r.input
	split.setDialect(delimiter, unpadded)
	for start := 0; start < len(in.data); {
		size, err := split.split(in.data[start:], in.final)
		if err != nil || !split.blank() && !visit(start, start+size) {
			return
		}
		start += size
	}
}
