package grid

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// totalLabels are what spreadsheets and reports call their last row.
var totalLabels = []string{
	"total", "totals", "grand total", "subtotal", "sub-total", "sub total", "zwischensumme", "sous-total", "sum", "summe", "gesamt", "gesamtsumme", "gesamtergebnis",
	"totaal", "totale", "totalt", "total general", "total général", "suma", "итого", "合計", "合计",
}

// labelStarts has the bytes that a label, or a cell that is empty, may start with. It spares most rows any more work.
var labelStarts = func() (starts [256]bool) {
	for _, label := range totalLabels {
		starts[label[0]], starts[strings.ToUpper(label)[0]] = true, true
	}
	starts[' '], starts['-'] = true, true
	return starts
}()

func mayStartTotal(text []byte) bool { return len(text) == 0 || labelStarts[text[0]] }

// IsTotalLabel reports whether text is such as "Total", "Grand total:" or "Total (25 rows)".
func IsTotalLabel(text []byte) bool {
	if !mayStartTotal(text) {
		return false
	}
	const longest = 32
	label := text[:min(len(text), longest)]
	if end := bytes.IndexAny(label, ":("); end >= 0 {
		label = label[:end]
	}
	label = bytes.TrimSpace(label)
	return slices.ContainsFunc(totalLabels, func(known string) bool {
		return len(known) == len(label) && strings.EqualFold(known, string(label))
	})
}

var amount = regexp.MustCompile(`^[-+−(\p{Sc}\pZ]*[.,]?\d[\d.,'\pZ]*([eE][-+]?\d+)?[-)%\p{Sc}\pZ]*$`)

// isTotal wants a label, nothing but amounts after it, and a gap: a total leaves out the columns that cannot be added up.
func (b *Body) isTotal(row Cells) bool {
	var labelled, counted, gap bool
	for i := range max(row.Len(), len(b.header.Names)) {
		var text []byte
		var quoted bool
		if i < row.Len() {
			text, quoted = row.Cell(i)
		}
		switch {
		case b.isEmpty(text):
			gap = gap || i < len(b.header.Names) && b.header.Names[i] != ""
		case labelled && amount.Match(text):
			counted = true
		case labelled || !IsTotalLabel(text):
			return false
		case quoted && (i >= len(b.header.Quoted) || !b.header.Quoted[i]): // a file that quotes little means these quotes
			return false
		default:
			labelled, counted = true, bytes.ContainsFunc(text, unicode.IsDigit)
		}
	}
	return labelled && counted && gap
}

var subtotalLabel = regexp.MustCompile(`(?i)^\s*(sub[- ]?total|zwischensumme|sous-total)`)

// isSubtotal is for a row that data follows. There a label such as "Total" is more likely a name.
func (b *Body) isSubtotal(row Cells) bool {
	for i := range row.Len() {
		if text, _ := row.Cell(i); !b.isEmpty(text) {
			return IsTotalLabel(text) && subtotalLabel.Match(text) && b.isTotal(row)
		}
	}
	return false
}

// isNote reports whether a row has just one cell filled.
func (b *Body) isNote(row Cells) bool {
	filled := 0
	for i := range row.Len() {
		if text, _ := row.Cell(i); !b.isEmpty(text) {
			filled++
		}
	}
	return filled == 1
}

func (b *Body) isEmpty(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) == 0 || string(text) == "-" || slices.Contains(b.nulls, string(text))
}
