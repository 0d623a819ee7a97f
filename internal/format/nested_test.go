package format_test

import (
	"bytes"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// nestedFiles has one row, whose column v holds a record with a map in it.
func nestedFiles() map[txn.Format]string {
	type record struct {
		Text    []byte            `parquet:"text"`
		Blob    []byte            `parquet:"blob"`
		Large   float64           `parquet:"large"`
		Headers map[string][]byte `parquet:"headers"`
	}
	type row struct {
		V record `parquet:"v"`
	}
	v := record{[]byte("abcd"), []byte{0xff, 0}, 1<<53 + 2, map[string][]byte{"a": []byte("abcd"), "B": []byte("efgh"), "c": {0xff}}}
	var file bytes.Buffer
	must(0, parquet.Write(&file, []row{{v}}))
	return map[txn.Format]string{
		txn.Parquet: file.String(),
		txn.Avro: avroOf(`{"type": "record", "name": "V", "fields": [{"name": "text", "type": "bytes"}, {"name": "blob", "type": "bytes"},
			{"name": "large", "type": "double"}, {"name": "headers", "type": {"type": "map", "values": "bytes"}}]}`,
			nil, map[string]any{"text": v.Text, "blob": v.Blob, "large": v.Large, "headers": v.Headers}),
	}
}

func TestNestedValuesAreReadAsColumnsAre(t *testing.T) {
	large := format.Field{Name: "v", Source: "v", Type: value.Type{Kind: value.Struct, Fields: []value.Field{{Name: "large", Type: value.Of(value.Integer)}}}}
	for name, c := range map[string]struct {
		fields []format.Field
		want   string
	}{
		"bytes that look like Base64": {[]format.Field{mapped("a", value.Binary, "v.text")}, `1:\x61626364`},
		"bytes that are not text":     {[]format.Field{mapped("a", value.Binary, "v.blob")}, `1:\xff00`},
		"beside such bytes":           {[]format.Field{mapped("a", value.String, "v.text")}, "1:abcd"},
		"such bytes as text":          {[]format.Field{mapped("a", value.String, "v.blob")}, "INVALID_VALUE@1/a UTF-8"},
		"one member as two types":     {[]format.Field{mapped("a", value.String, "v.text"), mapped("b", value.Binary, "v.TEXT")}, `1:abcd|\x61626364`},
		"keys of a map":               {[]format.Field{mapped("a", value.Binary, "v.headers.a"), mapped("b", value.String, "v.headers.b")}, `1:\x61626364|efgh`},
		"a large float":               {[]format.Field{mapped("a", value.Integer, "v.large")}, "INVALID_VALUE@1/a 2^53"},
		"a large float in a struct":   {[]format.Field{large}, "INVALID_VALUE@1/v 2^53"},
	} {
		for f, content := range nestedFiles() {
			expect(t, string(f)+": "+name, read(t, format.Spec{Format: f, Fields: c.fields}, fileOf("f", content)), c.want)
		}
	}
}
