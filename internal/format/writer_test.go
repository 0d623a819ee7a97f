package format_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/big"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

var exportFormats = []txn.Format{txn.JSON, txn.CSV, txn.Parquet}

func specOf(f txn.Format, columns []value.Column) format.Spec {
	spec := format.Spec{Format: f}
	for _, column := range columns {
		spec.Fields = append(spec.Fields, format.Field{Name: column.Name, Source: column.Name, Type: column.Type, Property: true})
	}
	return spec
}

type failer interface{ Fatal(...any) }

func write(t failer, to io.Writer, f txn.Format, columns []value.Column, options txn.ExportOptions, rows []value.Row) {
	w, err := format.NewWriter(to, f, columns, options)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = w.Write(&rows[i])
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
}

var types = []value.Type{
	value.Of(value.String), value.Of(value.String), {Kind: value.Enum, Values: []string{"", " a", "NULL"}}, value.Of(value.Integer), value.Of(value.Number),
	{Kind: value.Decimal, Precision: 2, Scale: 2}, {Kind: value.Decimal, Precision: 38, Scale: 9}, {Kind: value.Decimal, Precision: 90, Scale: 3},
	value.Of(value.Boolean), value.Of(value.Date), value.Of(value.Datetime), value.Of(value.Binary), value.Of(value.Any),
}

func drawValue(t *rapid.T, typ value.Type) value.Value {
	if rapid.IntRange(0, 2).Draw(t, "null") == 0 {
		return value.Value{State: value.Null}
	}
	oneOf := func(texts ...string) value.Value { return text("%s", rapid.SampledFrom(texts).Draw(t, "text")) }
	switch typ.Kind {
	case value.String:
		return oneOf(strings.ReplaceAll(rapid.String().Draw(t, "string"), "\x00", ""), rapid.StringOf(rapid.RuneFrom([]rune("a,;|\t\"\r\n \\"))).Draw(t, "marks"),
			"", "NULL", "c0", "c1", "c2", "Total", "1", "\uFEFFa", "\u2060", "\u00A0", "_x0041_x0042_", "_x0041\x01", "]]>")
	case value.Enum:
		return oneOf(typ.Values...)
	case value.Integer:
		return whole(rapid.Int64().Draw(t, "integer"))
	case value.Number:
		special := rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1.234})
		return value.Value{State: value.Present, Float: rapid.OneOf(rapid.Float64(), special).Draw(t, "number")}
	case value.Decimal:
		return oneOf(rapid.StringMatching(fmt.Sprintf(`-?(0|9{1,%d})\.[0-9]{1,%d}`, max(1, typ.Precision-typ.Scale), typ.Scale)).
			Filter(func(s string) bool { return typ.Precision > typ.Scale || strings.Contains(s, "0.") }).Draw(t, "decimal"))
	case value.Boolean:
		return whole(rapid.Int64Range(0, 1).Draw(t, "boolean"))
	case value.Date:
		return whole(rapid.Int64Range(-719_162, 2_932_896).Draw(t, "day"))
	case value.Datetime:
		return whole(rapid.Int64Range(-62_135_596_800e6, 253_402_300_800e6-1).Draw(t, "micros"))
	case value.Binary:
		return text("%s", rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	case value.Array, value.Map, value.Struct, value.Any:
		return oneOf(`{"a":[1.10,null,"\"\n"]}`, `""`, `"[1]"`, `[]`, `[null]`, `12345678901234567890123`, `false`)
	}
	panic("no generator for " + typ.String())
}

// render is the same for equal rows.
func render(columns []value.Column, row *value.Row) (out string) {
	for i, v := range row.Values {
		if kind := columns[i].Type.Kind; kind == value.Decimal && v.State == value.Present {
			exact, _ := new(big.Rat).SetString(string(v.Bytes))
			out += exact.String() + " "
		} else {
			out += fmt.Sprintf("%d%s ", v.State, value.AppendJSON(nil, kind, v))
		}
	}
	return out + "\n"
}

// loadedBack allows for the one row that CSV and XLSX cannot spell: all null, with no column in which "" is null.
func loadedBack(f txn.Format, columns []value.Column, row *value.Row) *value.Row {
	for i, column := range columns {
		if kind := column.Type.Kind; f != txn.CSV && f != txn.XLSX || row.Values[i].State == value.Present || !kind.Textual() && kind != value.Binary {
			return row
		}
	}
	return &value.Row{Values: append([]value.Value{text("")}, row.Values[1:]...)}
}

func TestAnExportLoadsBackToTheSameRows(t *testing.T) {
	for _, f := range append(exportFormats, txn.XLSX) {
		t.Run(string(f), rapid.MakeCheck(func(t *rapid.T) {
			var columns []value.Column
			for i, typ := range rapid.SliceOfN(rapid.SampledFrom(types), 1, 4).Draw(t, "types") {
				columns = append(columns, value.Column{Name: fmt.Sprint("c", i), Type: typ})
			}
			var want, got string
			rows := make([]value.Row, rapid.IntRange(0, 8).Draw(t, "rows"))
			for i := range rows {
				for _, column := range columns {
					rows[i].Values = append(rows[i].Values, drawValue(t, column.Type))
				}
				want += render(columns, loadedBack(f, columns, &rows[i]))
			}
			spec, options := specOf(f, columns), txn.ExportOptions{Compression: rapid.SampledFrom(append([]txn.Compression{""}, txn.Compressions...)).Draw(t, "codec")}
			if format.Lookup(f).TakesColumnOrder && rapid.Bool().Draw(t, "headless") {
				options.IncludeHeader = new(false)
				for _, column := range columns {
					spec.ColumnOrder = append(spec.ColumnOrder, column.Name+" source")
					spec.Fields[len(spec.ColumnOrder)-1].Source += " source"
				}
			}
			var file bytes.Buffer
			write(t, &file, f, columns, options, rows)
			err := must(format.NewReader(spec)).Read(fileOf("f", file.Bytes()), 0, func(row *value.Row) error {
				got += render(columns, row)
				return nil
			})
			if err != nil || got != want {
				t.Fatalf("%q: %v\ngot\n%swant\n%s", file.Bytes(), err, got, want)
			}
		}))
	}
}

func TestCSVForASpreadsheet(t *testing.T) {
	columns := []value.Column{{Name: "text", Type: value.Of(value.String)}, {Name: "n", Type: value.Of(value.Integer)}}
	var rows []value.Row
	for _, cell := range []string{"=1+1", " @x", "-2", "\tx", "a;=1", "a=1"} {
		rows = append(rows, value.Row{Values: []value.Value{text("%s", cell), whole(-1)}})
	}
	var file strings.Builder
	write(t, &file, txn.CSV, columns, txn.ExportOptions{Spreadsheet: true}, rows)
	if want := "\uFEFFtext,n\r\n\"'=1+1\",-1\r\n\"' @x\",-1\r\n\"'-2\",-1\r\n\"'\tx\",-1\r\n\"a;=1\",-1\r\na=1,-1\r\n"; file.String() != want {
		t.Errorf("got %q, want %q", file.String(), want)
	}
}

func TestSizeTellsWhenAFileIsFull(t *testing.T) {
	const limit = 200_000
	rows := orderRows(20_000)
	for _, f := range exportFormats {
		for _, compression := range txn.Compressions {
			var file bytes.Buffer
			w := must(format.NewWriter(&file, f, orderColumns, txn.ExportOptions{Compression: compression, MaxFileSize: limit}))
			for i := 0; w.Size() < limit; i++ {
				must(0, w.Write(&rows[i]))
			}
			if must(0, w.Close()); file.Len() < limit/10 || file.Len() > limit+300 {
				t.Errorf("%s, %s: %d bytes", f, compression, file.Len())
			}
		}
	}
}

func TestSmallFilesShareACompressor(t *testing.T) {
	columns, rows := []value.Column{{Name: "n", Type: value.Of(value.Integer)}}, []value.Row{{Values: []value.Value{whole(7)}}}
	const files = 100
	var before, after runtime.MemStats
	var content bytes.Buffer
	runtime.ReadMemStats(&before)
	for range files {
		content.Reset()
		write(t, &content, txn.JSON, columns, txn.ExportOptions{Compression: txn.Zstd}, rows)
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / files; each > 1<<20 {
		t.Errorf("each file took %d bytes of memory", each)
	}
	expectFiles(t, specOf(txn.JSON, columns), content.String(), "1:7")
}
