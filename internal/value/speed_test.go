package value_test

import (
	"testing"

	"github.com/depot/depot/internal/value"
)

func BenchmarkArrayOfStructs(b *testing.B) {
	line := value.Type{Kind: value.Struct, Fields: []value.Field{
		{Name: "sku", Type: value.Of(value.String)}, {Name: "quantity", Type: value.Of(value.Integer)}, {Name: "note", Type: value.Of(value.String)},
	}}
	converter := value.NewConverter(value.Type{Kind: value.Array, Element: &line})
	raw := []byte(`[{"sku":"A-1001","quantity":2,"note":"lorem ipsum dolor"},{"sku":"B-2002","quantity":14,"note":null},{"sku":"C-3","quantity":1}]`)
	var out value.Value
	b.ReportAllocs()
	for b.Loop() {
		if err := converter.JSON(&out, raw); err != nil {
			b.Fatal(err)
		}
	}
}
