package format_test

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

var avroCodecs = []string{"null", "deflate", "snappy", "zstandard", "bzip2", "xz"}

// avroSample is one of the files that testdata/avro/generate.py writes.
func avroSample(name string) string {
	return string(must(os.ReadFile("testdata/avro/" + name + ".avro")))
}

func oneColumn(f txn.Format, name string, t value.Type) format.Spec {
	return format.Spec{Format: f, Fields: []format.Field{{Name: name, Source: name, Type: t, Property: true}}}
}

// avroColumns has the type that each column of the samples shows, and its values in the first two rows.
var avroColumns = []struct{ name, typ, first, second string }{
	{"flag", "boolean", "true", "false"},
	{"int", "integer", "-2147483648", "0"},
	{"long", "integer", "9223372036854775807", "-9223372036854775808"},
	{"float", "number", "1.1", "Infinity"},
	{"double", "number", "0.1", "NaN"},
	{"text", "string", "é😀", ""},
	{"enum", "string", "CLUB", "HEART"},
	{"wide", "decimal(38,10)", "-1234567890123456789012345678.9012345670", "0.0000000000"},
	{"money", "decimal(20,2)", "-0.05", "7.00"},
	{"again", "decimal(20,2)", "1.50", "0.00"},
	{"big", "decimal", "-1.23", "700"},
	{"date", "date", "1969-12-31", "2024-03-05"},
	{"timeMillis", "string", "00:00:00.001", "23:59:59.999"},
	{"timeMicros", "string", "00:00:00.000001", "00:00:00"},
	{"millis", "datetime", "1969-12-31T23:59:59.999Z", "9999-12-31T23:59:59.999Z"},
	{"micros", "datetime", "1969-12-31T23:59:59.999999Z", "1970-01-01T00:00:00.000001Z"},
	{"nanos", "datetime", "1969-12-31T23:59:59.999999Z", "1970-01-01T00:00:00.000001Z"},
	{"localMillis", "datetime", "1969-12-31T23:59:59.999Z", "1970-01-01T00:00:00.001Z"},
	{"localMicros", "datetime", "1969-12-31T23:59:59.999999Z", "1970-01-01T00:00:00.000001Z"},
	{"localNanos", "datetime", "1969-12-31T23:59:59.999999Z", "1970-01-01T00:00:00.000001Z"},
	{"uuid", "string", "00000000-0000-0000-0000-000000000001", "00000000-0000-0000-0000-000000000002"},
	{"uuidBytes", "string", "ffffffff-ffff-ffff-ffff-ffffffffffff", "00000000-0000-0000-0000-000000000000"},
	{"duration", "string", "P1Y2M3DT1M30.5S", "PT0S"},
	{"unknown", "integer", "1", "2"},
	{"misplaced", "string", "soon", "later"},
	{"either", "any", "1", `"a"`},
	{"lists", "any", `[[],["1970-01-01",null]]`, "[]"},
	{"part", "any", `{"at":"1970-01-01T00:00:00.000001Z","count":9007199254740993,"next":null,"price":123456789012345678.90}`,
		`{"at":"1970-01-01T00:00:00Z","count":1,"next":{"at":"1970-01-01T00:00:00Z","count":2,"next":null,"price":2.00},"price":1.00}`},
}

func inspected(t testing.TB, f txn.Format, content string) map[string]value.Type {
	t.Helper()
	outline, err := format.Inspect(fileOf("f", content), f, txn.FormatOptions{})
	if err != nil {
		t.Fatal(err)
	}
	types := map[string]value.Type{}
	for _, column := range outline.Columns {
		types[column.Name] = column.Type
	}
	return types
}

func TestAvroFromAnotherWriter(t *testing.T) {
	for _, codec := range avroCodecs {
		content := avroSample(codec)
		types := inspected(t, txn.Avro, content)
		for _, c := range avroColumns {
			expect(t, codec+" type of "+c.name, types[c.name].String(), c.typ)
			expect(t, codec+" "+c.name, read(t, oneColumn(txn.Avro, c.name, types[c.name]), fileOf("f", content)), fmt.Sprintf("1:%s 2:%s 3:∅", c.first, c.second))
		}
	}
}

func TestAvroValuesFollowTheirTarget(t *testing.T) {
	binary, content := value.Of(value.Binary), avroSample("null")
	shown := func(raw string) []byte { return value.AppendText(nil, binary, text("%s", raw)) }
	nested := func(raw string) []byte { return value.AppendJSON(nil, value.Binary, text("%s", raw)) }
	for _, c := range []struct {
		name string
		typ  value.Type
		want string
	}{
		{"bytes", binary, fmt.Sprintf("1:%s 2:%s 3:∅", shown("\xff\x00"), shown(""))},
		{"bytes", value.Of(value.String), "INVALID_VALUE@1/bytes not valid UTF-8"},
		{"fixed", value.Of(value.String), "1:ab 2:cd 3:∅"},
		{"uuidBytes", binary, fmt.Sprintf("1:%s 2:%s 3:∅", shown(strings.Repeat("\xff", 16)), shown(strings.Repeat("\x00", 16)))},
		{"blobs", value.Type{Kind: value.Map, Element: &binary}, fmt.Sprintf(`1:{"a":%s,"b":%s} 2:{} 3:∅`, nested("x"), nested("\xff"))},
		{"blobs", value.Of(value.Any), "INVALID_VALUE@1/blobs declare them as binary"},
		{"part", value.Type{Kind: value.Struct, Fields: []value.Field{{Name: "count", Type: value.Of(value.Integer)}}}, `1:{"count":9007199254740993} 2:{"count":1} 3:∅`},
		{"money", value.Of(value.Integer), "INVALID_VALUE@1/money -0.05"},
		{"either", value.Of(value.Integer), "INVALID_VALUE@2/either \"a\""},
		{"colour", value.Of(value.String), "COLUMN_NOT_FOUND@0/colour Column not found in source"},
	} {
		expect(t, c.name, read(t, oneColumn(txn.Avro, c.name, c.typ), fileOf("f", content)), c.want)
	}
	expect(t, "gzip", read(t, oneColumn(txn.Avro, "int", value.Of(value.Integer)), fileOf("f", gzipped(content))), "1:-2147483648 2:0 3:∅")
}

// Text with no zone is what timeZone applies to.
func TestAvroLocalTimestampsHaveNoZoneOnceOneIsGiven(t *testing.T) {
	for name, want := range map[string]string{
		"localMillis": "1:1969-12-31T23:59:59.999 2:1970-01-01T00:00:00.001 3:∅",
		"micros":      "1:1969-12-31T23:59:59.999999Z 2:1970-01-01T00:00:00.000001Z 3:∅",
	} {
		spec := oneColumn(txn.Avro, name, value.Of(value.String))
		spec.Options.TimeZone = "Europe/Oslo"
		expectFiles(t, spec, avroSample("null"), want)
	}
}

// avroOf writes a file with one column, v.
func avroOf(typ string, codec ocf.Codec, values ...any) string {
	var file bytes.Buffer
	schema := avro.MustParse(`{"type": "record", "name": "Row", "fields": [{"name": "v", "type": ` + typ + `}]}`)
	writer := must(ocf.NewWriter(&file, schema, ocf.WithCodec(codec)))
	for _, v := range values {
		must(0, writer.Encode(map[string]any{"v": v}))
	}
	must(0, writer.Close())
	return file.String()
}

func TestAvroValuesThatCannotBeGiven(t *testing.T) {
	var chain any
	for range txn.MaxDepth + 1 {
		chain = map[string]any{"v": chain}
	}
	expectFiles(t, oneColumn(txn.Avro, "v", value.Of(value.Any)),
		avroOf(`{"type": "long", "logicalType": "timestamp-millis"}`, nil, 0, int64(math.MaxInt64-1)), "INVALID_VALUE@2/v 9999",
		avroOf(`{"type": "array", "items": {"type": "int", "logicalType": "date"}}`, nil, []any{3_000_000}), "INVALID_VALUE@1/v 9999",
		avroOf(`{"type": "int", "logicalType": "time-millis"}`, nil, -1), "INVALID_VALUE@1/v outside a day",
		strings.Replace(avroOf(`"string"`, nil, "café"), "é", "\xff\xff", 1), "INVALID_VALUE@1/v UTF-8",
		strings.Replace(avroOf(`{"type": "map", "values": "int"}`, nil, map[string]any{"café": 1}), "é", "\xff\xff", 1), "INVALID_VALUE@1/v UTF-8",
		avroOf(`["null", "Row"]`, nil, chain), "LIMIT_EXCEEDED@1/v levels of nesting",
	)
}

const avroSync = "sync-sync-sync-!"

func TestAvroThatIsCutShortOrDamaged(t *testing.T) {
	spec := oneColumn(txn.Avro, "flag", value.Of(value.Boolean))
	for _, codec := range avroCodecs {
		content := avroSample(codec)
		for end := strings.Index(content, avroSync) - 20; end < len(content); end += 5 {
			if cut := content[:end]; !strings.HasSuffix(cut, avroSync) { // a file may end after any block
				expect(t, fmt.Sprint(codec, end), read(t, spec, fileOf("f", cut)), fmt.Sprintf("INVALID_FILE@%d/ cut short", strings.Count(cut, avroSync)))
			}
		}
		expectFiles(t, spec, content[:len(content)-1]+"?", "INVALID_FILE@3/ damaged")
	}
	snappy := avroSample("snappy")
	checksum := len(snappy) - len(avroSync) - 1
	var bare bytes.Buffer
	must(0, must(ocf.NewWriter(&bare, avro.MustParse(`"long"`))).Close())
	expectFiles(t, spec,
		snappy[:checksum]+"?"+snappy[checksum+1:], "INVALID_FILE@3/ CRC",
		snappy[:100], "INVALID_FILE@0/ cut short",
		snappy[:strings.Index(snappy, avroSync)+len(avroSync)], "",
		strings.Replace(snappy, "snappy", "zapped", 1), `INVALID_FILE@0/ unknown codec "zapped"; use deflate`,
		strings.Replace(snappy, `"fields"`, `"fiends"`, 1), "INVALID_FILE@0/ damaged",
		bare.String(), "INVALID_FILE@0/ write each row as a record",
		"flag\ntrue\n", "INVALID_FILE@0/ not an Avro container file",
		"", "INVALID_FILE@0/ not an Avro container file",
	)
	expectFiles(t, dogs(txn.JSON), snappy, "INVALID_FILE@0/ set format to AVRO")
}

func TestAvroLimits(t *testing.T) {
	const tooLarge = "LIMIT_EXCEEDED@1/ block is larger than 16 MiB"
	for _, codec := range []ocf.Codec{nil, ocf.DeflateCodec(flate.BestSpeed), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil)} {
		expectFiles(t, oneColumn(txn.Avro, "v", value.Of(value.String)), avroOf(`"string"`, codec, strings.Repeat("a", txn.MaxRowBytes)), tooLarge)
	}
	expectFiles(t, oneColumn(txn.Avro, "text", value.Of(value.String)), avroSample("large-block-bzip2"), tooLarge, avroSample("large-block-xz"), tooLarge)

	type point struct{ X int32 }
	symbol := strings.Repeat("A", 1000)
	expectFiles(t, oneColumn(txn.Avro, "v", value.Of(value.Any)),
		avroOf(`{"type": "array", "items": {"type": "record", "name": "P", "fields": [{"name": "X", "type": "int"}]}}`, nil, make([]point, 400_000)),
		"LIMIT_EXCEEDED@1/ so many nested values",
		avroOf(`{"type": "array", "items": {"type": "enum", "name": "E", "symbols": ["`+symbol+`"]}}`, nil, make([]int, 20_000)),
		"LIMIT_EXCEEDED@1/ 16 MiB as JSON",
	)
}

func TestAvroStreams(t *testing.T) {
	blobs, dice := make([]any, 1000), rand.NewChaCha8([32]byte{})
	for i := range blobs {
		blob := make([]byte, 4000)
		must(dice.Read(blob))
		blobs[i] = blob
	}
	source := strings.NewReader(avroOf(`"bytes"`, ocf.SnappyCodec(), blobs...))
	var last int64
	err := newReader(t, oneColumn(txn.Avro, "v", value.Of(value.Binary))).Read(&memoryFile{Reader: source}, 0, func(row *value.Row) error {
		if ahead := must(source.Seek(0, io.SeekCurrent)) - row.Line*4000; ahead > 256<<10 {
			t.Fatalf("%d bytes were read past row %d", ahead, row.Line)
		}
		last = row.Line
		return nil
	})
	if err != nil || last != 1000 {
		t.Errorf("got %d rows and %v", last, err)
	}
}

// FuzzAvro holds that a damaged file gives rows or a *txn.Error, and never a panic.
func FuzzAvro(f *testing.F) {
	spec := format.Spec{Format: txn.Avro}
	for _, c := range avroColumns {
		spec.Fields = append(spec.Fields, property(c.name, value.Any))
	}
	for _, codec := range avroCodecs {
		f.Add([]byte(avroSample(codec)))
	}
	f.Fuzz(func(t *testing.T, content []byte) { checkYielding(t, spec, "f", string(content)) })
}
