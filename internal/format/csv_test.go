package format_test

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func TestCSVFields(t *testing.T) {
	expectFiles(t, dogs(txn.CSV),
		"id,name,age\n1,\"\",\"\"\n2,,\n3, a , 5 \n4,NULL,\n5,5\" nail\\,", `2:1||∅ 3:2|∅|∅ 4:3| a |5 5:4|NULL|∅ 6:5|5" nail\|∅`,
		"id,name,age\r\n1,\"a,\"\"b\"\"\r\nc\rd\" ,1\r2,b,2\n", "2:1|a,\"b\"\r\nc\rd|1 5:2|b|2",
		"id,name,age\n\n1,a,1\n  \n,,,,\n2,b,2\n,,", "3:1|a|1 6:2|b|2",
		"id,name,age\n1,a,1\n\uFEFFid,name,age\n2,b,2\n", "2:1|a|1 4:2|b|2",
		"id,name,age\n1,\"a\nb\",1\n2,b,2,3\n", "INVALID_FILE@4/ put quotes around",
		"id,name,age\n1,a\n", "INVALID_FILE@2/ has 2, but the header has 3",
		"id,name,age\n1,\"a,1\n2,b,2\n", "INVALID_FILE@2/ never closed",
		"id,name,age\n1,\"a\"b,1\n", "INVALID_FILE@2/ follows a closing quote",
		"id,name,age\n1,a,x\n", "INVALID_VALUE@2/age not a number",
		"id;name;age\n1;a;1.000\n", "INVALID_VALUE@2/age decimalSeparator",
	)
	spec := dogs(txn.CSV)
	spec.Options = txn.FormatOptions{Delimiter: "¦", Null: txn.Texts{`\N`}}
	expectFiles(t, spec, "id¦name¦age\n©¦\\N¦\\N\n2¦\"\\N\"¦", `2:©|∅|∅ 3:2|\N|∅`, "id¦name¦age\n1¦ \\N¦ \\N", `2:1| \N|∅`)

	spec = dogs(txn.CSV)
	spec.Fields = spec.Fields[:2]
	expectFiles(t, spec, "id,name\nid,name\n\"id\",name\nid,Name\n", "3:id|name 4:id|Name")
}

func TestCSVHeaders(t *testing.T) {
	expectFiles(t, dogs(txn.CSV),
		"\"Dogs\" of ours, by name;;\n;;\nname\nAGE;Notes, more;Name ;ID\n1;x,y;a;7", "5:7|a|1",
		"sep=|\nid|name|age|\n1|a,b|2|", "3:1|a,b|2",
		"id\tname\tage\n1\t\t", "2:1|∅|∅",
		"id, \"name\", age\n1, \"a, b\", 2\n2, , 3", "2:1|a, b|2 3:2|∅|3",
		strings.Repeat("\n", 500)+"id,name,age\n1,a,1", "502:1|a|1",
		"id,name,age", "",
		"\r\n", "",
		"Dogs\nid;name\n1;a", `COLUMN_NOT_FOUND@2/age It has "id", "name"`,
		"1,a,1\n", "COLUMN_NOT_FOUND@1/id columnOrder",
		"id,name,Name,age\n", "INVALID_FILE@1/name Two columns",
		"\"id,name,age", "INVALID_FILE@1/ never closed",
	)
}

func TestWhichColumnsAreNeeded(t *testing.T) {
	patch := dogs(txn.CSV)
	patch.Fields[1].Optional, patch.Fields[2].Optional, patch.NeedsProperty = true, true, true
	expectFiles(t, patch, "id\nid,age\n1,2", "3:1|_|2", "id,colour\n1,red", "COLUMN_NOT_FOUND@1/ none of the target's properties")

	optional := dogs(txn.CSV)
	for i := range optional.Fields {
		optional.Fields[i].Optional = true
	}
	expectFiles(t, optional, "Name\nname,age\na,1", "3:_|a|1", "a,b\n1,2", "COLUMN_NOT_FOUND@1/ Column not found in source")

	shared := dogs(txn.CSV)
	shared.Fields[0].Source, shared.Fields[2].Mapped = "name", true
	expectFiles(t, shared, "id,NAME,Age,age\n1,\"a\"\"\",2,3", `2:a"|a"|3`)

	alike := format.Spec{Format: txn.CSV, Fields: []format.Field{property("line1", value.String), property("line_1", value.String)}}
	expectFiles(t, alike, "line_1,line1\na,b", "2:b|a")
}

func TestColumnOrder(t *testing.T) {
	spec := dogs(txn.CSV)
	spec.ColumnOrder = []string{"name", "id", "age"}
	expectFiles(t, spec,
		"a,1,2\n", "1:1|a|2",
		"\nNAME;ID;Age\na;1;2\n", "3:1|a|2",
		"id,name,age\n1,a,2\n", "2:1|a|2",
		"a,b,c;1;2\nd;2;3", "1:1|a,b,c|2 2:2|d|3",
		"a,\"1;2;3\",4", "1:1;2;3|a|4",
		"a,b,c;1;2\n", "INVALID_FILE@0/ formatOptions.delimiter",
		"a,1\n", "INVALID_FILE@1/ columnOrder has 3",
		"", "",
	)
	expectFiles(t, format.Spec{Format: txn.CSV, Fields: []format.Field{idField}, ColumnOrder: []string{"id"}},
		"a;b\nc", "1:a;b 2:c", "a,b", "INVALID_FILE@1/ columnOrder has 1")
}

func TestDMSInCSV(t *testing.T) {
	headed, ordered := dogs(txn.DMS, marker), dogs(txn.DMS, marker)
	ordered.ColumnOrder = []string{"id", "name", "age"}
	for _, c := range []struct {
		spec                format.Spec
		name, content, want string
	}{
		{ordered, "LOAD1.csv", "1,NULL,NULL\n2,\"NULL\",", "1:1|∅|∅|false 2:2|NULL|∅|false"},
		{ordered, "LOAD1.csv", "I,1,a,2", "1:1|a|2|false"},
		{ordered, "2026.csv", "U,1,a,2\nD,1,,junk", "1:1|a|2|false 2:1|∅|∅|true"},
		{ordered, "2026.csv", "Op,id,name,age\nD,1,,", "2:1|∅|∅|true"},
		{ordered, "LOADS/2026.csv", "1,a,2", "INVALID_FILE@1/ with Op before it"},
		{ordered, "2026.csv", "1,a,2,3", "INVALID_FILE@1/ not I, U or D"},
		{headed, "LOAD1.csv", "id,name,age\n1,a,2", "2:1|a|2|false"},
		{headed, "2026.csv", "OP,at,id,name,age\nD,now,1,,", "2:1|∅|∅|true"},
		{headed, "2026.csv", "id,name,age\n1,a,2", `COLUMN_NOT_FOUND@1/ "Op"`},
		{dogs(txn.DMS, property("op", value.String), marker), "2026.csv", "Op,id,name,age,op\nI,1,a,2,D", "2:1|a|2|D|false"},
	} {
		expect(t, c.content, read(t, c.spec, fileOf(c.name, c.content)), c.want)
	}
}

func TestCSVRowsAcrossTheEdgeOfTheBuffer(t *testing.T) {
	const buffer = 256 << 10
	for gap := range 32 {
		filler := strings.Repeat("x", buffer-len("id,name,age\n1,,\n")-gap)
		expectFiles(t, dogs(txn.CSV), "id,name,age\n1,"+filler+",\né,\"a\"\"\r\nb\",12\r\n3,\"\",\r\n", "2:1|"+filler+"|∅ 3:é|a\"\r\nb|12 5:3||∅")
	}
}

// FuzzCSV holds that no input panics in any dialect, and that what encoding/csv and Spark write is read back.
func FuzzCSV(f *testing.F) {
	f.Add("Title\nid;name;age\r\n1;\"a\"\"\";2\n")
	f.Add("Op, id, name, age\nD, 1, NULL, ")
	f.Add("id,name,age,\n1,\"a\\\"\\\\\",2\n\uFEFFid,name,age,\nTotal,,2\n\"End\" of it\\")
	ordered := dogs(txn.DMS, marker)
	ordered.ColumnOrder = []string{"id", "name", "age"}
	spark := dogsWith(txn.CSV, txn.FormatOptions{Escape: `\`})
	f.Fuzz(func(t *testing.T, content string) {
		checkYielding(t, dogs(txn.CSV), "f", content)
		checkYielding(t, ordered, "LOAD1", content)
		checkYielding(t, spark, "f", content)
		read(t, dogsWith(txn.CSV, txn.FormatOptions{Escape: `\`, Quote: txn.NoQuotes, FooterRows: new(1)}), fileOf("f", content))
		checkYielding(t, dogsWith(txn.CSV, txn.FormatOptions{FooterRows: new(2)}), "f", content)
		_, _ = format.Inspect(fileOf("f", content), txn.CSV, txn.FormatOptions{})
		if content == "" || content == "\u2060" || !utf8.ValidString(content) || strings.Contains(content, "\x00") {
			return
		}
		var file strings.Builder
		if err := csv.NewWriter(&file).WriteAll([][]string{{"id", "name", "age"}, {"1", content, "2"}}); err != nil {
			t.Fatal(err)
		}
		want := fmt.Sprintf("2:1|%s|2", content)
		expectFiles(t, dogs(txn.CSV), file.String(), want)
		expectFiles(t, dogsWith(txn.CSV, txn.FormatOptions{FooterRows: new(1)}), file.String()+"End", want)
		expectFiles(t, spark, "id,name,age\n1,\""+strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(content)+"\",2", want)
	})
}
