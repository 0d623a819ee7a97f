package format_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// workbook zips a sheet's XML and its shared strings. Style 1 is a date, 2 a date with a time, 3 a time,
// 4 a duration and 5 a number with letters in its format.
func workbook(sheet, shared string) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for name, content := range map[string]string{
		"_rels/.rels":     `<Relationships><Relationship Type="x/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml": `<workbook xmlns:r="r"><sheets><sheet name="Dogs" r:id="1"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="1" Type="x/worksheet" Target="/xl/dogs.xml"/>` +
			`<Relationship Type="x/styles" Target="styles.xml"/><Relationship Type="x/sharedStrings" Target="shared.xml"/></Relationships>`,
		"xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[$-409]d/m/yy\ h:mm AM/PM;@"/><numFmt numFmtId="165" formatCode="[Red]0 &quot;days&quot;"/></numFmts>` +
			`<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="165"/></cellXfs></styleSheet>`,
		"xl/shared.xml": "<sst>" + shared + "</sst>",
		"xl/dogs.xml":   "<worksheet><sheetData>" + sheet,
	} {
		must(io.WriteString(must(archive.Create(name)), content))
	}
	must(0, archive.Close())
	return file.String()
}

const sheetEnd = "</sheetData></worksheet>"

// sheetRows turns lines of cells between commas into XML. A cell is a number, text, or XML already.
func sheetRows(lines string) (rows string) {
	for line := range strings.SplitSeq(lines, "\n") {
		rows += "<row>"
		for cell := range strings.SplitSeq(line, ",") {
			switch _, err := strconv.ParseFloat(cell, 64); {
			case err == nil:
				cell = "<c><v>" + cell + "</v></c>"
			case cell == "":
				cell = "<c/>"
			case cell[0] != '<':
				cell = `<c t="inlineStr"><is><t>` + cell + "</t></is></c>"
			}
			rows += cell
		}
		rows += "</row>"
	}
	return rows
}

func expectSheets(t *testing.T, spec format.Spec, pairs ...string) {
	t.Helper()
	const shared = `<si><t>a</t></si><si><r><t>東</t></r><r><t>京_x000D__x005F_x0041_</t></r><rPh><t>とうきょう</t></rPh></si>`
	for i := 0; i < len(pairs); i += 2 {
		expect(t, pairs[i], read(t, spec, fileOf("f", workbook(sheetRows(pairs[i])+sheetEnd, shared))), pairs[i+1])
	}
}

func TestXLSXFromOtherWriters(t *testing.T) {
	spec := format.Spec{Format: txn.XLSX, Fields: []format.Field{
		idField, property("price", value.Decimal), property("soldOn", value.Date), property("at", value.Datetime), property("gift", value.Boolean), property("note", value.String),
	}}
	for _, name := range []string{"openpyxl-1904.xlsx", "pandas-xlsxwriter.xlsx"} {
		content := must(os.ReadFile("testdata/" + name))
		for sheet, want := range map[string]string{
			"":         "4:1|10001000.12345|2024-03-05|2024-03-05T10:15:30.25Z|true| a & b\n 5:007|0.1|1999-12-31|∅|false|∅",
			"formulas": "INVALID_VALUE@2/price cell B2 has a formula with no stored value",
			"Sale":     `INVALID_FILE@0/ "Sales", "Formulas"; set formatOptions.sheet`,
		} {
			spec.Options.Sheet = sheet
			expect(t, name+" "+sheet, read(t, spec, fileOf(name, content)), want)
		}
		outline := must(format.Inspect(fileOf(name, content), format.FromName(name), txn.FormatOptions{}))
		expect(t, name, columnNames(outline), "ID|Price|Sold On|At|Gift|Note")
	}
}

func TestXLSXHasTheHeaderRulesOfCSV(t *testing.T) {
	expectSheets(t, dogs(txn.XLSX),
		"Dogs\nname\n\n,AGE,Name,ID\n,2,a,1,a note\n, \n,,,,a note\n,AGE,Name,ID\n,,,2", "5:1|a|2 9:2|∅|∅",
		"id,name,age\n1,a,1\nTotal,,1", "INVALID_FILE@3/ footerRows to 1",
		"id,name,age\n1,a,1\nTotal,,<c><f>SUM(C2)</f></c>\nPrinted on Monday", "INVALID_FILE@3/ footerRows to 2",
		"id,name,age\nTotal,,1\n1,a,1", "2:Total|∅|1 3:1|a|1",
		"Dogs\nid,name\n1,a", `COLUMN_NOT_FOUND@2/age It has "id", "name"`,
		"1,a,1", "COLUMN_NOT_FOUND@1/id formatOptions.sheet",
		"", "",
	)
	expectSheets(t, dogsWith(txn.XLSX, txn.FormatOptions{FooterRows: new(1)}), "id,name,age\n1,a,1\nTotal,,1\n", "2:1|a|1")
	ordered := dogs(txn.XLSX)
	ordered.ColumnOrder = []string{"name", "id", "age"}
	expectSheets(t, ordered, "a,1,2\nb,2", "1:1|a|2 2:2|b|∅", "id,name,age\n1,a,2", "2:1|a|2", "a,1,2,3", "INVALID_FILE@1/ columnOrder has 3")
}

func TestXLSXCells(t *testing.T) {
	const refused = "INVALID_VALUE@2/v "
	for kind, cases := range map[value.Kind]map[string]string{
		value.String: {
			"1.0": "1", "1.1000000000000001": "1.1", "4.00638E+12": "4006380000000", `<c s="5"><v>3</v></c>`: "3", `<c t="b"><v>1</v></c>`: "true",
			`<c t="s"><v>1</v></c>`: "東京\r_x0041_", `<c t="s"><v>2</v></c>`: "INVALID_FILE@2/ damaged", `<c t="inlineStr"><is><t>#REF!</t></is></c>`: "#REF!",
			`<c t="str"><f>A1</f><v>x</v></c>`: "x", `<c t="str"><f>""</f><v></v></c>`: "∅", `<c><f>1-1</f><v>0</v></c>`: "0", `<c><f>1+1</f><v/></c>`: refused + "no stored value",
			`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`: refused + `cell B2 holds the error "#DIV/0!"`, `<c t="e"><v>#N/A</v></c>`: "∅",
			`<c s="1"><v>45356</v></c>`: "2024-03-05", `<c s="1"><v>45356.5</v></c>`: "2024-03-05T12:00:00", `<c s="2"><v>45356</v></c>`: "2024-03-05T00:00:00",
			`<c s="3"><v>0.42708333333333331</v></c>`: "10:15:00", `<c s="4"><v>1.5</v></c>`: "PT129600S",
		},
		value.Date: {
			`<c s="1"><v>1</v></c>`: "1900-01-01", `<c s="1"><v>59</v></c>`: "1900-02-28", `<c s="1"><v>61</v></c>`: "1900-03-01", `<c s="2"><v>45356</v></c>`: "2024-03-05",
			`<c s="1"><v>60</v></c>`: refused + "no day number 60", `<c s="1"><v>0</v></c>`: refused + "no day", `<c s="1"><v>1e300</v></c>`: refused + "no day",
			`<c t="d"><v>2024-03-05T00:00:00</v></c>`: "2024-03-05", "45356": refused, "5 Mar 2024": "2024-03-05",
		},
		value.Integer: {"3": "3", "3.5": refused + "whole", "1.2345678901234501E+17": refused + "15 digits", `<c s="1"><v>45356</v></c>`: refused, "<c><v>x</v></c>": "INVALID_FILE@2/ damaged"},
	} {
		spec := format.Spec{Format: txn.XLSX, Fields: []format.Field{idField, property("v", kind)}, Options: txn.FormatOptions{Null: txn.Texts{"#N/A"}}}
		for cell, want := range cases {
			if !strings.Contains(want, "@") {
				want = "2:1|" + want
			}
			expectSheets(t, spec, "id,v,unused\n1,"+cell+`,<c t="e"><v>#REF!</v></c>`, want)
		}
	}
	expectSheets(t, dogs(txn.XLSX), "id,name,age\n1.2345678901234501E+17", "INVALID_VALUE@2/id 15 digits")
}

func TestXLSXThatCannotBeRead(t *testing.T) {
	rows := sheetRows("id,name,age\n1,a,1")
	good := workbook(rows+sheetEnd, "")
	// A part's entry in the directory has its checksum 30 bytes before its name, and its unzipped size 22.
	patched := func(before int, with string) string {
		at := strings.LastIndex(good, "xl/dogs.xml") - before
		return good[:at] + with + good[at+len(with):]
	}
	expectFiles(t, dogs(txn.XLSX),
		good, "2:1|a|1",
		good[:len(good)-30], "INVALID_FILE@0/ cut short",
		workbook(rows, ""), "INVALID_FILE@0/ cut short",
		patched(30, "\x00\x00\x00\x01"), "INVALID_FILE@0/ checksum",
		patched(22, "\x01\x00\x00\x40"), "LIMIT_EXCEEDED@0/ 1024 MiB once unzipped",
		patched(22, "\x10\x00\x00\x00"), "INVALID_FILE@0/ damaged",
		workbook(rows+sheetRows("2,"+strings.Repeat("x", txn.MaxRowBytes+1<<16))+sheetEnd, ""), "LIMIT_EXCEEDED@3/ 16 MiB",
		workbook(rows+`<row r="7"><c r="B7"><v>1</v></c><c r="A7"><v>1</v></c></row>`+sheetEnd, ""), "INVALID_FILE@7/ out of order",
		strings.ReplaceAll(good, "_rels/.rels", "_rels/other"), "INVALID_FILE@0/ not an .xlsx workbook",
		"id,name,age\n", "INVALID_FILE@0/ not XLSX",
		"\xd0\xcf\x11\xe0", "INVALID_FILE@0/ password",
	)
	expectFiles(t, dogs(txn.CSV), good, "INVALID_FILE@0/ set format to XLSX")
}

func TestXLSXSharedStringsThatOverflowToDisk(t *testing.T) {
	shared := strings.Repeat("<si><t>"+strings.Repeat("x", 1<<20)+"</t></si>", 17) + "<si><t>a</t></si><si><t>b</t></si>"
	expectFiles(t, dogs(txn.XLSX), workbook(sheetRows(`id,name,age`+"\n"+`<c t="s"><v>18</v></c>,<c t="s"><v>17</v></c>`)+sheetEnd, shared), "2:b|a|∅")
}

func TestXLSXExportCells(t *testing.T) {
	for _, c := range []struct {
		kind   value.Kind
		v      value.Value
		stored string
		isText bool
	}{
		{value.String, text("=1+1"), "=1+1", true},
		{value.Integer, whole(999_999_999_999_999), "999999999999999", false},
		{value.Integer, whole(1_000_000_000_000_001), "1000000000000001", true},
		{value.Decimal, text("12.500000000000000000"), "12.5", false},
		{value.Decimal, text("0.1234567890123456"), "0.1234567890123456", true},
		{value.Number, value.Value{State: value.Present, Float: 0.30000000000000004}, "0.30000000000000004", false},
		{value.Date, whole(19_787), "45356", false},
		{value.Date, whole(-25_567), "1900-01-01", true},
		{value.Datetime, whole(43_200e6), "25569.5", false},
		{value.Datetime, whole(1), "1970-01-01T00:00:00.000001Z", true},
	} {
		var file bytes.Buffer
		write(t, &file, txn.XLSX, []value.Column{{Name: "v", Type: value.Of(c.kind)}}, txn.ExportOptions{}, []value.Row{{Values: []value.Value{c.v}}})
		book := must(excelize.OpenReader(&file, excelize.Options{RawCellValue: true}))
		stored, isText := must(book.GetCellValue("Sheet1", "A2")), must(book.GetCellType("Sheet1", "A2")) == excelize.CellTypeInlineString
		if formula := must(book.GetCellFormula("Sheet1", "A2")); stored != c.stored || isText != c.isText || formula != "" {
			t.Errorf("%s: stored as %q, text %v, formula %q", c.stored, stored, isText, formula)
		}
	}
}

func TestXLSXExportRefusesTextThatNoCellHolds(t *testing.T) {
	for content, want := range map[string]string{
		strings.Repeat("é", 32_767): "", strings.Repeat("😀", 16_384): "INVALID_VALUE@0/v 32,767",
	} {
		w := must(format.NewWriter(io.Discard, txn.XLSX, []value.Column{{Name: "v", Type: value.Of(value.String)}}, txn.ExportOptions{}))
		expect(t, content, new(transcript).outcome(t, w.Write(&value.Row{Values: []value.Value{text("%s", content)}})), want)
	}
}

func TestAFullSheetEndsItsFile(t *testing.T) {
	w := must(format.NewWriter(io.Discard, txn.XLSX, []value.Column{{Name: "v", Type: value.Of(value.Boolean)}}, txn.ExportOptions{}))
	row, count := &value.Row{Values: []value.Value{whole(1)}}, 0
	for ; w.Size() < math.MaxInt64; count++ {
		must(0, w.Write(row))
	}
	expect(t, "one more", new(transcript).outcome(t, w.Write(row)), "LIMIT_EXCEEDED@0/ 1048576 rows")
	expect(t, "rows below the header", fmt.Sprint(count), "1048575")
}
