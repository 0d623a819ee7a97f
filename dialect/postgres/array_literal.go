package postgres

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/value"
)

// arrayLiteral builds the text of a Postgres array. The driver's own encoder allocates several times for each element.
type arrayLiteral struct {
	// text is the elements, without the braces.
	text, scratch []byte
	// nulls counts those after the text. They are left out at the end, since unnest pads the shorter of several arrays.
	nulls int
}

func (a *arrayLiteral) separate() {
	for ; a.nulls > 0; a.nulls-- {
		if len(a.text) > 0 {
			a.text = append(a.text, ',')
		}
		a.text = append(a.text, "NULL"...)
	}
	if len(a.text) > 0 {
		a.text = append(a.text, ',')
	}
}

func (a *arrayLiteral) addInt(n int64) {
	a.separate()
	a.text = strconv.AppendInt(a.text, n, 10)
}

func (a *arrayLiteral) addText(text string) {
	a.separate()
	a.text = appendElement(a.text, text)
}

func appendElement[Text string | []byte](out []byte, text Text) []byte {
	if isBare(text) {
		return append(out, text...)
	}
	out = append(out, '"')
	start := 0
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			out, start = append(append(out, text[start:i]...), '\\'), i
		}
	}
	return append(append(out, text[start:]...), '"')
}

var isBareByte = func() (table [256]bool) {
	for _, c := range "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-._" {
		table[c] = true
	}
	return table
}()

// isBare is true of most numbers and ids. They need no quotes, which JSON would have to escape in turn.
func isBare[Text string | []byte](text Text) bool {
	for i := range len(text) {
		if !isBareByte[text[i]] {
			return false
		}
	}
	return len(text) > 0 && !(len(text) == 4 && strings.EqualFold(string(text), "NULL"))
}

// textArray is the array of a text for each item.
func textArray[Item any](items []Item, text func(*Item) string) string {
	var a arrayLiteral
	for i := range items {
		a.addText(text(&items[i]))
		if i == 0 {
			a.text = slices.Grow(a.text, len(items)*(len(a.text)+2))
		}
	}
	return a.String()
}

func idArray(ids []string) string { return textArray(ids, func(id *string) string { return *id }) }

func (a *arrayLiteral) addValue(t value.Type, v value.Value) {
	if v.State != value.Present {
		a.nulls++
		return
	}
	a.scratch = value.AppendText(a.scratch[:0], t, v)
	a.separate()
	a.text = appendElement(a.text, a.scratch)
}

func (a *arrayLiteral) String() string { return "{" + string(a.text) + "}" }

// flush appends the array as a JSON string and a comma. It starts the next array.
func (a *arrayLiteral) flush(out []byte) []byte {
	a.scratch = append(append(append(a.scratch[:0], '{'), a.text...), '}')
	out, _ = jsontext.AppendQuote(out, a.scratch) // Only text that is not UTF-8 fails, and ids and values are.
	a.text, a.nulls = a.text[:0], 0
	return append(out, ',')
}
