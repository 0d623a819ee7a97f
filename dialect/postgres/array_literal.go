package postgres

import (
	"slices"
	"strconv"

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
	out := append(slices.Grow(a.text, 2*len(text)+2), '"')
	for _, c := range []byte(text) {
		if c == '"' || c == '\\' {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	a.text = append(out, '"')
}

func (a *arrayLiteral) addValue(t value.Type, v value.Value) {
	if v.State != value.Present {
		a.nulls++
		return
	}
	a.scratch = value.AppendText(a.scratch[:0], t, v)
	a.addText(string(a.scratch))
}

func (a *arrayLiteral) String() string { return "{" + string(a.text) + "}" }

// flush appends the array as a JSON string and a comma. It starts the next array.
func (a *arrayLiteral) flush(out []byte) []byte {
	out, _ = jsontext.AppendQuote(out, a.String()) // Only text that is not UTF-8 fails, and ids and values are.
	a.text, a.nulls = a.text[:0], 0
	return append(out, ',')
}
