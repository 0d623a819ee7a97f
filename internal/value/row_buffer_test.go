package value_test

import (
	"strings"
	"testing"

	"github.com/depot/depot/internal/value"
)

func TestRowBufferOutlivesAReusedRow(t *testing.T) {
	textOf := func(n int) string { return strings.Repeat(string(rune('a'+n%26)), 7*n) }
	var buffer value.RowBuffer
	row := value.Row{Values: []value.Value{{State: value.Present, Bytes: make([]byte, 0, 1000)}}}
	for n := range 60 {
		row.Line, row.Values[0].Bytes = int64(n), append(row.Values[0].Bytes[:0], textOf(n)...)
		buffer.Add(&row)
	}
	for n, kept := range buffer.Rows {
		if got := string(kept.Values[0].Bytes); got != textOf(n) || kept.Line != int64(n) {
			t.Errorf("row %d is %q, on line %d", n, got, kept.Line)
		}
	}
}

func TestRowBuffersShareARowThatIsKept(t *testing.T) {
	var first, second value.RowBuffer
	first.Add(&value.Row{Values: []value.Value{{State: value.Present, Bytes: []byte("a")}}, Line: 7})
	second.Add(&first.Rows[0])
	if got := second.Rows[0]; &got.Values[0] != &first.Rows[0].Values[0] || got.Line != 7 {
		t.Errorf("got a copy, or another line: %+v", got)
	}
}
