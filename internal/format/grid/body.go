package grid

import (
	"bytes"
	"strings"

	"github.com/depot/depot/internal/txn"
)

// Cells is the text of a row. A quoted cell was marked as literal text: by quotes in CSV, by an apostrophe in a worksheet.
type Cells interface {
	Len() int
	// Cell's text is valid until the next call.
	Cell(i int) (text []byte, quoted bool)
}

// Row is a row that is not blank.
type Row interface {
	Cells
	Line() int64
	// Emit converts the row and yields it.
	Emit() error
	// Clone copies the row out of its reader's buffers, and says how many bytes the copy takes.
	Clone() (row Row, size int)
}

// Header names the columns.
type Header struct {
	Names []string
	// Quoted is parallel to Names. It is nil if they come from columnOrder, and the file has no header.
	Quoted []bool
}

// HeaderOf takes the names from a row, whose texts they are.
func HeaderOf(row Cells, names []string) Header {
	header := Header{Names: names, Quoted: make([]bool, len(names))}
	for i := range min(len(names), row.Len()) {
		_, header.Quoted[i] = row.Cell(i)
	}
	return header
}

const (
	// maxHeldBytes bounds the rows that wait to be shown to be data.
	maxHeldBytes = 4 * txn.MaxRowBytes
	// maxNotes is how many rows of one cell, such as "Printed on Monday", may follow a total.
	maxNotes = 10
)

// Body emits those of the rows below a header that are data. It holds back the few that may be the file's footer.
type Body struct {
	header Header
	nulls  []string
	// footerRows is nil if the user has not said, and then a total is refused.
	footerRows *int

	held      []heldRow
	heldBytes int
}

type heldRow struct {
	Row
	size int
}

// NewBody starts on the rows of one file.
func NewBody(header Header, options txn.FormatOptions) *Body {
	return &Body{header: header, nulls: options.Null, footerRows: options.FooterRows}
}

// Add takes the next row.
func (b *Body) Add(row Row) error {
	first, quoted := row.Cell(0)
	mayBeTotal := mayStartTotal(first)
	switch {
	case b.repeatsHeader(row, first, quoted):
		return nil
	case b.footerRows != nil && *b.footerRows > 0:
		if err := b.release(*b.footerRows - 1); err != nil {
			return err
		}
		return b.hold(row)
	case b.footerRows != nil:
		return row.Emit()
	}
	total := mayBeTotal && b.isTotal(row)
	if len(b.held) > 0 {
		if !total && len(b.held) <= maxNotes && b.isNote(row) {
			return b.hold(row)
		}
		if err := b.release(0); err != nil {
			return err
		}
	}
	if total {
		return b.hold(row)
	}
	return row.Emit()
}

// End drops the footer, or refuses a total that the user has said nothing of.
func (b *Body) End() error {
	if b.footerRows != nil || len(b.held) == 0 {
		return nil
	}
	total := b.held[0]
	return txn.Errorf(txn.InvalidFile, "The file ends with what looks like a total, %s; set formatOptions.footerRows to %d to leave it out, or to 0 if it is data",
		b.quoted(total), len(b.held)).AtLine(total.Line())
}

// quoted shows a row in a message.
func (b *Body) quoted(row Cells) string {
	var texts []string
	for i := range row.Len() {
		if text, _ := row.Cell(i); !b.isEmpty(text) {
			texts = append(texts, string(bytes.TrimSpace(text)))
		}
	}
	return txn.Quote(strings.Join(texts, " "))
}

func (b *Body) hold(row Row) error {
	clone, size := row.Clone()
	b.held, b.heldBytes = append(b.held, heldRow{clone, size}), b.heldBytes+size
	if b.heldBytes <= maxHeldBytes {
		return nil
	}
	return txn.Errorf(txn.LimitExceeded, "The rows that may be the footer take more than %d MiB; lower formatOptions.footerRows", maxHeldBytes>>20).AtLine(row.Line())
}

// release emits all but the last keep of the rows that are held.
func (b *Body) release(keep int) error {
	for len(b.held) > keep {
		row := b.held[0]
		b.held[0] = heldRow{}
		b.held, b.heldBytes = b.held[1:], b.heldBytes-row.size
		if b.isSubtotal(row) {
			return txn.Errorf(txn.InvalidFile, "The row looks like a subtotal, %s; take the subtotals out of the file, or set formatOptions.footerRows to 0 if every row is data", b.quoted(row)).AtLine(row.Line())
		}
		if err := row.Emit(); err != nil {
			return err
		}
	}
	return nil
}

// repeatsHeader finds page headings, and the seams of files that were joined end to end. The quotes
// must agree too, which lets an export mark such a row as data.
func (b *Body) repeatsHeader(row Row, text []byte, quoted bool) bool {
	if b.header.Quoted == nil {
		return false
	}
	const mark = "\uFEFF"
	if len(text) >= len(mark) && string(text[:len(mark)]) == mark && !quoted {
		text = text[len(mark):]
		quoted = bytes.HasPrefix(text, []byte(`"`))
		if quoted { // the mark hid the quote from the parser
			text = bytes.Trim(text, `"`)
		}
	}
	names := b.header.Names
	if string(text) != names[0] || quoted != b.header.Quoted[0] {
		return false
	}
	for i := 1; i < max(len(names), row.Len()); i++ {
		var name string
		var text []byte
		if i < row.Len() {
			text, _ = row.Cell(i)
		}
		if i < len(names) {
			name = names[i]
		}
		if string(text) != name {
			return false
		}
	}
	return true
}
