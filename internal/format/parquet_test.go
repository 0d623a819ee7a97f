package format_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// sampleSpec reads every column of the files that testdata/generate.py writes.
func sampleSpec() format.Spec {
	part := value.Type{Kind: value.Struct, Fields: []value.Field{{Name: "raw", Type: value.Of(value.Binary)}, {Name: "days", Type: value.Of(value.Any)}}}
	return format.Spec{Format: txn.Parquet, Fields: []format.Field{
		property("long", value.Integer), property("short", value.Integer), property("unsigned", value.Decimal), property("float", value.Number),
		property("flag", value.Boolean), property("text", value.String), property("bytes", value.String), property("uuid", value.String),
		property("small", value.Decimal), property("wide", value.Decimal), property("millis", value.Datetime), property("nanos", value.Datetime),
		property("time", value.String), property("lists", value.Any), {Name: "map", Source: "map", Type: value.Type{Kind: value.Map, Element: &part}},
	}}
}

func sampleRow(i int) string {
	if i%7 == 6 {
		return fmt.Sprintf("%d:∅%s", i+1, strings.Repeat("|∅", 14))
	}
	instant := func(unit time.Duration) string {
		return time.Unix(0, -int64(i%5)*int64(unit)).UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprintf("%d:%d|%d|%d|%d.1|%t|%s|%s|00000000-0000-0000-0000-00000000000%d|-0.00%d|-%s.0%d|%s|%s|10:0%d:00|[%s]|{%s}",
		i+1, (1-i%2*2)*i*i*i*i*i*i*i*i, i%9-4, ^uint64(i%2), i%4, i%3 == 0, strings.Repeat("é", i%4), strings.Repeat("a", i%3), i%2,
		i%5+1, strings.Repeat("9", 30), i%2, instant(time.Millisecond), instant(time.Microsecond), i%5,
		strings.Join([]string{"[]", "null", fmt.Sprintf("[%d,null]", i%2)}[:i%4], ","),
		strings.Join([]string{`"1":null`, `"2":{"raw":"/w==","days":["1970-01-01"]}`}[:i%3], ","))
}

func samples(t testing.TB) map[string][]byte {
	files := map[string][]byte{}
	for _, path := range must(filepath.Glob("testdata/*.parquet")) {
		files[filepath.Base(path)] = must(os.ReadFile(path))
	}
	if len(files) == 0 {
		t.Fatal("no samples")
	}
	return files
}

func TestParquetFromAnotherWriter(t *testing.T) {
	var want []string
	for i := range 140 {
		want = append(want, sampleRow(i))
	}
	for name, content := range samples(t) {
		expect(t, name, read(t, sampleSpec(), fileOf(name, content)), strings.Join(want, " "))
		expect(t, name+".gz", read(t, sampleSpec(), fileOf(name, gzipped(string(content)))), strings.Join(want, " "))
	}
}

func TestParquetThatDoesNotFit(t *testing.T) {
	content := string(samples(t)["checksums-zstd.parquet"])
	only := func(name string, kind value.Kind) format.Spec {
		return format.Spec{Format: txn.Parquet, Fields: []format.Field{property(name, kind)}}
	}
	expectFiles(t, only("unsigned", value.Integer), content, "INVALID_VALUE@1/unsigned 64-bit")
	expectFiles(t, only("millis", value.Date), content, "INVALID_VALUE@2/millis time of day")
	expectFiles(t, only("map", value.Any), content, "INVALID_VALUE@3/map declare them as binary")
	expectFiles(t, only("colour", value.String), content, "COLUMN_NOT_FOUND@0/colour Column not found in source")
	expectFiles(t, only("long", value.Integer),
		content[:len(content)-9], "INVALID_FILE@0/ cut short",
		content[:100]+"?"+content[101:], "INVALID_FILE@1/ checksum",
		"long\n1\n", "INVALID_FILE@0/ not Parquet",
		"", "INVALID_FILE@0/ not Parquet",
	)
	expectFiles(t, dogs(txn.CSV), content, "INVALID_FILE@0/ set format to PARQUET")

	var large bytes.Buffer
	columns := []value.Column{{Name: "a", Type: value.Of(value.String)}, {Name: "b", Type: value.Of(value.String)}}
	half := text("%s", strings.Repeat("x", txn.MaxRowBytes/2+1))
	write(t, &large, txn.Parquet, columns, txn.ExportOptions{}, []value.Row{{Values: []value.Value{half, half}}})
	expectFiles(t, specOf(txn.Parquet, columns), large.String(), "LIMIT_EXCEEDED@1/ 16 MiB")
}

func TestDMSInParquet(t *testing.T) {
	var columns []value.Column
	for _, name := range []string{"Op", "id", "name", "age"} {
		columns = append(columns, value.Column{Name: name, Type: value.Of(value.String)})
	}
	var file bytes.Buffer
	write(t, &file, txn.Parquet, columns, txn.ExportOptions{}, []value.Row{
		{Values: []value.Value{text("U"), text("1"), text("NULL"), text("2")}},
		{Values: []value.Value{text("D"), text("2"), text("b"), text("junk")}},
	})
	expectFiles(t, dogs(txn.DMS, marker), file.String(), "1:1|NULL|2|false 2:2|∅|∅|true")
}

type countingAt struct {
	io.ReaderAt
	requests, bytes int
}

func (c *countingAt) ReadAt(p []byte, offset int64) (int, error) {
	c.requests, c.bytes = c.requests+1, c.bytes+len(p)
	return c.ReaderAt.ReadAt(p, offset)
}

func TestParquetIsFetchedInFewRangesOfTheNeededColumns(t *testing.T) {
	columns := []value.Column{{Name: "n", Type: value.Of(value.Integer)}, {Name: "blob", Type: value.Of(value.Binary)}}
	rows, dice := make([]value.Row, 4000), rand.NewChaCha8([32]byte{})
	for i := range rows {
		blob := make([]byte, 10_000)
		must(dice.Read(blob))
		rows[i].Values = []value.Value{whole(int64(i)), {State: value.Present, Bytes: blob}}
	}
	var content bytes.Buffer
	write(t, &content, txn.Parquet, columns, txn.ExportOptions{Compression: txn.Uncompressed}, rows)
	for width, mostBytes := range map[int]int{1: content.Len() / 100, 2: content.Len() + 1<<20} {
		file, seen := fileOf("f", content.Bytes()), 0
		counter := &countingAt{ReaderAt: file.ReaderAt}
		file.ReaderAt = counter
		err := newReader(t, specOf(txn.Parquet, columns[:width])).Read(file, 0, func(row *value.Row) error {
			if want := rows[seen].Values; row.Values[0].Int != want[0].Int || width == 2 && !bytes.Equal(row.Values[1].Bytes, want[1].Bytes) {
				t.Fatalf("row %d differs", row.Line)
			}
			seen++
			return nil
		})
		if err != nil || seen != len(rows) || counter.bytes > mostBytes || counter.requests > 12 {
			t.Errorf("%d columns: %v, %d rows, %d bytes in %d requests", width, err, seen, counter.bytes, counter.requests)
		}
	}
}

// FuzzParquet holds that a damaged file gives rows or a *txn.Error, and never a panic.
func FuzzParquet(f *testing.F) {
	files := samples(f)
	for name := range files {
		f.Add(name, uint16(0), []byte{}, uint16(0), byte('P'))
	}
	reader, lenient := newReader(f, sampleSpec()), newReader(f, yielding(sampleSpec()))
	f.Fuzz(func(t *testing.T, name string, at uint16, patch []byte, alsoAt uint16, also byte) {
		content := bytes.Clone(files[name])
		if content == nil {
			content = bytes.Clone(files["delta-uncompressed.parquet"])
		}
		copy(content[int(at)%len(content):], patch)
		content[int(alsoAt)%len(content)] = also
		new(transcript).outcome(t, reader.Read(fileOf(name, content), 0, discard))
		new(transcript).outcome(t, lenient.Read(fileOf(name, content), 0, discard))
	})
}
