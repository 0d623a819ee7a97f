package postgres

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/value"
)

// arrayLiteral builds the text of a Postgres array. The driver's own encoder allocates several times for each element.
type arrayLiteral struct {
	// text is the elements, without the braces.
	text, scratch []byte
}

func (a *arrayLiteral) separate() {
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
	a.text = append(a.text, '"')
	for _, c := range []byte(text) {
		if c == '"' || c == '\\' {
			a.text = append(a.text, '\\')
		}
		a.text = append(a.text, c)
	}
	a.text = append(a.text, '"')
}

func (a *arrayLiteral) addValue(t value.Type, v value.Value) {
	if v.State != value.Present {
		a.separate()
		a.text = append(a.text, "NULL"...)
		return
	}
	a.scratch = value.AppendText(a.scratch[:0], t, v)
	a.addText(string(a.scratch))
}

func (a *arrayLiteral) String() string { return "{" + string(a.text) + "}" }

// flush appends the array as a JSON string and a comma. It starts the next array.
func (a *arrayLiteral) flush(out []byte) []byte {
	out, _ = jsontext.AppendQuote(out, a.String()) // Only text that is not UTF-8 fails, and ids and values are.
	a.text = a.text[:0]
	return append(out, ',')
}
