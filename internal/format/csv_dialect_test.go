package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func dogsWith(f txn.Format, options txn.FormatOptions) format.Spec {
	spec := dogs(f)
	spec.Options = options
	return spec
}

func TestCSVWithASpaceAfterEachDelimiter(t *testing.T) {
	expectFiles(t, dogs(txn.CSV),
		"id, name, age\n 1,   a b ,  2\nid, name, age\n2,  \" c\", 3", "2:1|a b |2 4:2| c|3",
		"id, name, age,\n1, a, 2", "2:1|a|2",
		"id, name,age\n1, a,2\n2, \"b,\",3", "2:1| a|2 3:2|b,|3",
		"id,name,age,\"a, b\"\n1, a,2,", "2:1| a|2",
	)
	ordered := dogs(txn.CSV)
	ordered.ColumnOrder = []string{"id", "name", "age"}
	expectFiles(t, ordered, "id, name, age,\n1, a, 2", "2:1|a|2", "1, a, 2", "1:1| a|2")
}

func TestCSVHeaderWithATrailingDelimiter(t *testing.T) {
	expectFiles(t, dogs(txn.CSV),
		"id,name,age,\n\n1,a,1\nid,name,age,\n2,b,2", "3:1|a|1 5:2|b|2",
		"id,name,age,\n1,a,1,\n", "2:1|a|1",
		"id,name,age,\n1,a,1\n2,b,7,2\n", "INVALID_FILE@3/ has 4, but the header has 3",
		"id,name,age,\n1,a,1,\n2,b,2\n", "INVALID_FILE@3/ has 3, but the header has 4",
		"\uFEFF\"id\",\"name\",\"age\"\n1,a,1\n\uFEFF\"id\",\"name\",\"age\"\n", "2:1|a|1",
	)
	outline := must(format.Inspect(fileOf("f", "id, name,\n1, a\n2, b\n"), txn.CSV, txn.FormatOptions{}))
	if got := columnNames(outline); got != "id|name" {
		t.Errorf("got the columns %q", got)
	}
}

func columnNames(outline format.Outline) string {
	var names []string
	for _, column := range outline.Columns {
		names = append(names, column.Name)
	}
	return strings.Join(names, "|")
}

func TestCSVTotals(t *testing.T) {
	const start, first = "id,name,age\n1,a,1\n", "2:1|a|1"
	expectFiles(t, dogs(txn.CSV),
		start+"Total,,3\n\n,,\n", "INVALID_FILE@3/ footerRows to 1",
		start+",GRAND TOTAL:,\"$1,234.50\"", "INVALID_FILE@3/ footerRows to 1",
		start+"Summe,3", "INVALID_FILE@3/ footerRows to 1",
		start+"Total (1 row),,", "INVALID_FILE@3/ footerRows to 1",
		start+"Total,-,3\nPrinted on Monday,,", "INVALID_FILE@3/ footerRows to 2",
		"\"id\",\"name\",\"age\"\n\"Total\",\"\",3", "INVALID_FILE@2/ footerRows to 1",
		start+"Printed on Monday", "INVALID_FILE@3/ footerRows",
		start+",Subtotal:,3\n2,b,2", "INVALID_FILE@3/ subtotal",
		start+"Subtotal,x,3\n2,b,2", first+" 3:Subtotal|x|3 4:2|b|2",

		start+"Total,,3\nTotal,,4\n2,b,2", first+" 3:Total|∅|3 4:Total|∅|4 5:2|b|2",
		start+"Total,,3\nx,,\n2,b,2", first+" 3:Total|∅|3 4:x|∅|∅ 5:2|b|2",
		start+"Total,,x\n2,b,2", "INVALID_VALUE@3/age not a number",
		start+"Total,7,3", first+" 3:Total|7|3",
		start+"Total,fuel,", first+" 3:Total|fuel|∅",
		start+"Total,,", first+" 3:Total|∅|∅",
		start+"2,Total,", first+" 3:2|Total|∅",
		start+"Total Recall,,3", first+" 3:Total Recall|∅|3",
		start+"\"Total\",,3", first+" 3:Total|∅|3",
	)
	expectFiles(t, dogsWith(txn.CSV, txn.FormatOptions{FooterRows: new(0)}), start+"Total,,3", first+" 3:Total|∅|3")
	expectFiles(t, dogsWith(txn.CSV, txn.FormatOptions{FooterRows: new(2)}),
		start+"2,\"b\"\"\n\",2\nTotal,3\n\n\"Dogs\" \xa9 us\n\n", first+" 3:2|b\"\n|2",
		start+"\"a\"b,c,1\nx\ny", "INVALID_FILE@3/ follows a closing quote",
		start+"Subtotal,,1\n2,b,2\nSubtotal,,2\nTotal,,3", "INVALID_FILE@3/ subtotal",
		start, "",
	)
	expect(t, "DMS", read(t, dogs(txn.DMS, marker), fileOf("LOAD1.csv", start+"Total,,3")), first+"|false 3:Total|∅|3|false")
}

func TestFooterRowsOutliveTheBuffer(t *testing.T) {
	file, want := strings.Builder{}, []string{}
	file.WriteString("id,name,age\n")
	for i := range 40_000 {
		fmt.Fprintf(&file, "%d,name %d,%d\n", i, i, i)
		want = append(want, fmt.Sprintf("%d:%d|name %d|%d", i+2, i, i, i))
	}
	expectFiles(t, dogsWith(txn.CSV, txn.FormatOptions{FooterRows: new(3)}), file.String(), strings.Join(want[:len(want)-3], " "))
}

func TestCSVEscapesAndQuoting(t *testing.T) {
	const header = "id,name,age\n"
	expectFiles(t, dogs(txn.CSV),
		header+`1,"a \"big\" dog",2`, "INVALID_FILE@2/ formatOptions.escape",
		header+`1,"5\"",2`, "INVALID_FILE@2/ formatOptions.escape",
		header+`1,"5\", wide",2`, "INVALID_FILE@2/ formatOptions.escape",
		header+`1,"5\"",2`+strings.Repeat("\n1,a,2", 3_000_000), "INVALID_FILE@2/ formatOptions.escape",
		header+`1,"C:\",2`, `2:1|C:\|2`,
		header+`1,"Big" dog,2`, "INVALID_FILE@2/ formatOptions.quote",
		header+`1,a,NA`, "INVALID_VALUE@2/age formatOptions.null",
	)
	expectFiles(t, dogsWith(txn.CSV, txn.FormatOptions{Escape: `\`}),
		header+`1,"a \"big\", ""dog"" \\",2`, `2:1|a "big", "dog" \|2`,
		header+`\\host\new,"C:\new",""`, `2:\\host\new|C:\new|∅`,
		header+`1,"C:\",2`, "INVALID_FILE@2/ remove formatOptions.escape",
	)
	expectFiles(t, dogsWith(txn.CSV, txn.FormatOptions{Quote: txn.NoQuotes}),
		header+`"1,"",2`, `2:"1|""|2`,
		header+`1,"a,b",2`, "INVALID_FILE@2/ remove formatOptions.quote",
	)
	expectFiles(t, dogsWith(txn.CSV, txn.FormatOptions{Quote: txn.NoQuotes, Escape: `\`, Null: txn.Texts{`\N`, "NA"}}),
		header+"\"a\\,b\\\n\\t,\\\\N,\\N\n2,NA, NA", "2:\"a,b\n\t|\\N|∅ 4:2|∅|∅",
		header+"1,,", "2:1||∅",
	)
	expectFiles(t, dogsWith(txn.CSV, txn.FormatOptions{Quote: txn.NoQuotes, Escape: `\`, Null: txn.Texts{`\N`, ""}}), header+"1,,", "2:1|∅|∅")
}

func TestCSVExportsHaveNoSpellingOfTheirOwn(t *testing.T) {
	null := value.Value{State: value.Null}
	for _, c := range []struct {
		kinds  []value.Kind
		values []value.Value
		want   string
	}{
		{[]value.Kind{value.String}, []value.Value{null}, `""`},
		{[]value.Kind{value.Binary, value.Integer}, []value.Value{null, null}, `,""`},
		{[]value.Kind{value.Integer, value.Binary}, []value.Value{whole(1), text("")}, `1,""`},
		{[]value.Kind{value.String, value.Integer, value.String}, []value.Value{text("Total"), whole(3), null}, `"Total",3,`},
	} {
		var columns []value.Column
		for _, kind := range c.kinds {
			columns = append(columns, value.Column{Name: "c", Type: value.Of(kind)})
		}
		var file strings.Builder
		write(t, &file, txn.CSV, columns, txn.ExportOptions{IncludeHeader: new(false)}, []value.Row{{Values: c.values}})
		expect(t, c.want, file.String(), c.want+"\n")
	}
	earlier := format.Spec{Format: txn.CSV, Fields: []format.Field{property("text", value.String), property("bytes", value.Binary)}}
	expectFiles(t, earlier, "text,bytes\n\u2060,\na,====\n", `2:∅|∅ 3:a|\x`)
}

func TestOptionsThatWouldLoadTheWrongRows(t *testing.T) {
	for _, c := range []struct {
		format  txn.Format
		options txn.FormatOptions
		want    string
	}{
		{txn.CSV, txn.FormatOptions{Escape: "/"}, "INVALID_REQUEST@0/ must be a backslash"},
		{txn.CSV, txn.FormatOptions{Escape: `\`, Delimiter: `\`}, "INVALID_REQUEST@0/ both"},
		{txn.CSV, txn.FormatOptions{FooterRows: new(-1)}, "INVALID_REQUEST@0/ from 0 to 1000"},
		{txn.XLSX, txn.FormatOptions{FooterRows: new(1001)}, "INVALID_REQUEST@0/ from 0 to 1000"},
		{txn.JSON, txn.FormatOptions{FooterRows: new(1)}, "INVALID_REQUEST@0/ Only CSV and XLSX"},
		{txn.DMS, txn.FormatOptions{FooterRows: new(1)}, "INVALID_REQUEST@0/ Only CSV and XLSX"},
		{txn.Parquet, txn.FormatOptions{Rows: "features"}, "INVALID_REQUEST@0/ Only JSON"},
		{txn.CSV, txn.FormatOptions{TimeZone: "Europe/Olso"}, "INVALID_REQUEST@0/ is unknown"},
		{txn.CSV, txn.FormatOptions{TimeZone: "Local"}, "INVALID_REQUEST@0/ is unknown"},
		{txn.JSON, txn.FormatOptions{TimeZone: "Europe/Oslo", Rows: "features", FooterRows: new(0), Sheet: "a", Escape: `\`}, ""},
	} {
		expect(t, fmt.Sprint(c.format, c.options), new(transcript).outcome(t, format.CheckOptions(c.format, c.options, nil)), c.want)
	}
}
