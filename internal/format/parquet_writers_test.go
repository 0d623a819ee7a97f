package format_test

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// writtenBy is one of the files that testdata/writers/generate.py writes.
func writtenBy(writer string) string {
	return string(must(os.ReadFile("testdata/writers/" + writer + ".parquet")))
}

func expectOwnTypes(t *testing.T, writer string, wants map[string]string) {
	t.Helper()
	content := writtenBy(writer)
	types := inspected(t, txn.Parquet, content)
	for name, want := range wants {
		expect(t, writer+" "+name, read(t, oneColumn(txn.Parquet, name, types[name]), fileOf("f", content)), want)
	}
}

func TestParquetDurationsKeepTheirUnit(t *testing.T) {
	for _, writer := range []string{"pyarrow", "polars"} {
		expectOwnTypes(t, writer, map[string]string{
			"count":   "1:90 2:∅",
			"seconds": "1:PT1M30S 2:PT-25H-1M-1S",
			"millis":  "1:PT1M30S 2:PT-0.5S",
			"micros":  "1:PT1M30S 2:PT0S",
			"nanos":   "1:PT1M30S 2:PT-2562047H-47M-16.854775807S",
			"laps":    `1:[{"number":1,"took":"PT1.5S"}] 2:∅`,
		})
		expectFiles(t, oneColumn(txn.Parquet, "millis", value.Of(value.Integer)), writtenBy(writer), "1:90000 2:-500")
	}
}

func TestParquetFromDuckDB(t *testing.T) {
	expectOwnTypes(t, "duckdb", map[string]string{
		"span":  "1:P1Y2M3DT1M30.5S 2:PT1M30S",
		"spans": `1:["P1D"] 2:∅`,
		"local": "1:1970-01-01T00:00:00.001Z 2:∅",
		"pairs": `1:{"1.5":18446744073709551615} 2:∅`,
	})
}

// Text with no zone is what timeZone applies to.
func TestParquetLocalTimestampsHaveNoZoneOnceOneIsGiven(t *testing.T) {
	for _, c := range []struct {
		writer, name string
		kind         value.Kind
		want         string
	}{
		{"pyarrow", "local", value.String, "1970-01-01T00:00:00.001"},
		{"polars", "local", value.String, "1970-01-01T00:00:00.001"},
		{"duckdb", "local", value.String, "1970-01-01T00:00:00.001"},
		{"pyarrow", "locals", value.Any, `["1970-01-01T00:00:00.000001"]`},
		{"pyarrow", "instant", value.String, "1970-01-01T00:00:00.001Z"},
	} {
		spec := oneColumn(txn.Parquet, c.name, value.Of(c.kind))
		spec.Options.TimeZone = "Europe/Oslo"
		expect(t, c.writer+" "+c.name, read(t, spec, fileOf("f", writtenBy(c.writer))), "1:"+c.want+" 2:∅")
	}
}

func TestParquetMetadataThatSaysNothingOfTheRowsIsNoDamage(t *testing.T) {
	type bareKey struct {
		Key string `thrift:"1,required"`
	}
	type futureType struct {
		Member struct {
			Flag bool `thrift:"1,required"`
		} `thrift:"99,required"`
	}
	type element struct {
		Type     *int32      `thrift:"1,optional"`
		Name     string      `thrift:"4,required"`
		Children int32       `thrift:"5,optional"`
		Logical  *futureType `thrift:"10,optional"`
	}
	type chunk struct {
		Metadata struct {
			Codec     int32     `thrift:"4,required"`
			Values    int64     `thrift:"5,required"`
			Size      int64     `thrift:"7,required"`
			KeyValues []bareKey `thrift:"8,required"`
			Offset    int64     `thrift:"9,required"`
		} `thrift:"3,required"`
	}
	type group struct {
		Chunks []chunk `thrift:"1,required"`
		Rows   int64   `thrift:"3,required"`
	}
	type footer struct {
		Schema    []element `thrift:"2,required"`
		Rows      int64     `thrift:"3,required"`
		Groups    []group   `thrift:"4,required"`
		KeyValues []bareKey `thrift:"5,required"`
	}
	// A plain page with one INT32, 7.
	const page = "\x15\x00\x15\x08\x15\x08\x2c\x15\x02\x15\x00\x15\x06\x15\x06\x00\x00" + "\x07\x00\x00\x00"
	var c chunk
	c.Metadata.Values, c.Metadata.Size, c.Metadata.Offset, c.Metadata.KeyValues = 1, int64(len(page)), 4, []bareKey{{"note"}}
	for _, logical := range []*futureType{nil, {}} {
		encoded := must(thrift.Marshal(new(thrift.CompactProtocol), footer{
			Schema: []element{{Name: "schema", Children: 1}, {Name: "n", Type: new(int32(1)), Logical: logical}},
			Rows:   1, Groups: []group{{[]chunk{c}, 1}}, KeyValues: []bareKey{{"ARROW:schema"}},
		}))
		content := strings.Join([]string{"PAR1", page, string(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded)))), "PAR1"}, "")
		expectFiles(t, oneColumn(txn.Parquet, "n", value.Of(value.Integer)), content, "1:7")
	}
}
