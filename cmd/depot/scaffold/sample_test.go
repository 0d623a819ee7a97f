package scaffold

import (
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// drafted also writes the project, which loads its package.
func drafted(t *testing.T, name, content string, options SampleOptions) (*draft, error) {
	t.Helper()
	folder := t.TempDir()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	project, err := Draft(t.Context(), storage.Local(folder), Options{Config: filepath.Join(folder, "depot.yaml"), Sample: path, SampleOptions: options})
	if err != nil {
		return nil, err
	}
	_, err = project.Write()
	return project.drafts[0], err
}

func TestTypes(t *testing.T) {
	for _, c := range []struct{ extension, column, values, want string }{
		{"csv", "n", "1 ~ -20 ~  ~ 0", "integer"},
		{"csv", "n", "1 ~ 007", "string"},
		{"csv", "n", "1 ~ 2 ~ n/a", "integer"},
		{"csv", "n", "1 ~ 2 ~ unknown", "string"},
		{"csv", "n", "NA ~ NA", "string"},
		{"csv", "n", "+4915112345678", "string"},
		{"csv", "n", "555 123 456", "string"},
		{"csv", "n", "12345678901234567890", "string"},
		{"csv", "n", "12E3", "string"},
		{"csv", "Zip Code", "90210", "string"},
		{"csv", "unit_price", "3 ~ 4", "decimal(30,6)"},
		{"csv", "n", "3 ~ 0.10", "decimal(30,6)"},
		{"csv", "n", "$1,234.50", "decimal(30,6)"},
		{"csv", "n", "0.30000000000000004", "decimal(38,18)"},
		{"csv", "n", "1.5e-30", "number"},
		{"csv", "n", "1,234", "string"},
		{"csv", "n", "1,234 ~ 1,5", "decimal(30,6),"},
		{"csv", "n", "TRUE ~ false", "boolean"},
		{"csv", "n", "NO ~ NO", "string"},
		{"csv", "n", "20260105", "integer"},
		{"csv", "n", "2026-01-05 ~ 5 Mar 2026", "date"},
		{"csv", "n", "2026-01-05 ~ 2026-01-05 00:00:00", "datetime"},
		{"csv", "n", "03/04/2026", "string"},
		{"csv", "n", "03/04/2026 ~ 12/25/2026", "dateMDY"},
		{"csv", "n", "25/12/2026 ~ 12/25/2026", "string"},
		{"csv", "n", "1.2.3", "string"},
		{"csv", "n", "", "string"},
		{"json", "n", "1 ~ null", "integer"},
		{"json", "n", `"1"`, "string"},
		{"json", "n", `1 ~ "a" ~ true`, "string"},
		{"json", "n", `"true"`, "string"},
		{"json", "n", "1.0", "decimal(30,6)"},
		{"json", "n", "1e+300", "number"},
		{"json", "amount", `"12.50"`, "decimal(30,6)"},
		{"json", "n", `"2026-01-05T10:00:00Z"`, "datetime"},
		{"json", "n", `"2026-01-05" ~ ""`, "string"},
		{"json", "n", `1 ~ [1]`, "any"},
	} {
		content := map[string]string{"csv": "id\t" + c.column + "\n"}[c.extension]
		for i, v := range strings.Split(c.values, " ~ ") {
			if c.extension == "csv" {
				content += fmt.Sprintf("%d\t%s\n", i, v)
			} else {
				content += fmt.Sprintf(`{"id": %d, %q: %s}`, i, c.column, v)
			}
		}
		p, err := drafted(t, "a."+c.extension, content, SampleOptions{})
		if err != nil {
			t.Errorf("%v: %v", c, err)
		} else if options := p.action.FormatOptions; p.properties[0].Type.String()+options.DecimalSeparator+string(options.DateOrder) != c.want {
			t.Errorf("%v: got %s, %+v", c, p.properties[0].Type, options)
		}
	}
}

func summary(p *draft) string {
	var names []string
	for _, property := range p.properties {
		names = append(names, property.Name)
	}
	return fmt.Sprint(p.action.Operation, " ", p.key, names, p.action.ColumnMapping)
}

func TestNamesAndKeys(t *testing.T) {
	long := strings.Repeat("é", 40)
	for _, c := range []struct{ csv, key, want string }{
		{"Name,ID\na,1\nb,2", "", "UPSERT [] [name] map[]"},
		{"id\n1\n2", "", "UPSERT [] [] map[]"},
		{"\uFEFFA report\r\n\r\nid|a, b\r\n1|x, y\r\n2|z\r\n", "", "UPSERT [] [aB] map[aB:a, b]"},
		{"id,_deleted\n1,true", "", "MERGE [] [] map[]"},
		{"sku,id\na,1\nb,1", "", "INSERT_RECORD [] [sku sourceId] map[sourceId:id]"},
		{"sku,id\na,1\nb,1", "SKU", "UPSERT [sku] [sku sourceId] map[sourceId:id]"},
		{"id,n\n1,1\n,2", "", "INSERT_RECORD [] [sourceId n] map[sourceId:id]"},
		{"day,customer_id\nMon,1\nTue,2", "", "INSERT_RECORD [] [day customerId] map[]"},
		{",id,x,x,%,2026,xmin,line1,line_1,null\n0,1,2,3,4,5,6,7,8,9", "",
			"UPSERT [] [column column2026 sourceXmin line1 line12 null] map[column:% column2026:2026 line1:line1 line12:line_1 sourceXmin:xmin]"},
		{"id," + long + "\n1,2", "", "UPSERT [] [" + long[:50] + "] map[" + long[:50] + ":" + long + "]"},

		{"a,b\n1,2\n1,3", "a", `line 3 repeats an earlier row's "a"`},
		{"name,b\n1,2", "nmae", `did you mean "name"?`},
		{"1,Rex\n2,Bo", "", "add a row that names the columns"},
		{"id,a\n1,2\n3\n4,5", "", "Wrong number of fields"},
		{"id,a\n1,caf\xe9", "", "encoding"},
		{"\n", "", "shows no columns"},
	} {
		p, err := drafted(t, "2026.csv", c.csv, SampleOptions{Key: strings.Fields(c.key)})
		if err == nil && summary(p) != c.want {
			t.Errorf("%q\ngot  %s\nwant %s", c.csv, summary(p), c.want)
		} else if err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q\ngot  %v\nwant %s", c.csv, err, c.want)
		}
	}
}

func TestParquetKeepsItsTypes(t *testing.T) {
	want := []value.Type{
		value.Of(value.String), value.Of(value.Integer), value.Of(value.Number), {Kind: value.Decimal, Precision: 12, Scale: 2},
		value.Of(value.Boolean), value.Of(value.Date), value.Of(value.Datetime), value.Of(value.Binary), value.Of(value.Any),
	}
	var columns []value.Column
	var row value.Row
	for i, of := range want {
		columns = append(columns, value.Column{Name: fmt.Sprint("c", i), Type: of})
		row.Values = append(row.Values, value.Value{State: value.Present, Bytes: []byte("1")})
	}
	row.Values[7].Bytes = []byte{0xff}
	var file strings.Builder
	writer, err := format.NewWriter(&file, txn.Parquet, columns, txn.ExportOptions{})
	if err != nil || writer.Write(&row) != nil || writer.Close() != nil {
		t.Fatal("the sample cannot be written", err)
	}
	p, err := drafted(t, "part-0", file.String(), SampleOptions{Format: txn.Parquet, Key: []string{"c1"}})
	if err != nil {
		t.Fatal(err)
	}
	for i, property := range p.properties {
		if property.Type.String() != want[i].String() {
			t.Errorf("%s is %s, want %s", property.Name, property.Type, want[i])
		}
	}
}

func TestCompressedParquetWithNestedBytes(t *testing.T) {
	content, err := os.ReadFile("../../../internal/format/testdata/dictionary-snappy.parquet")
	if err != nil {
		t.Fatal(err)
	}
	var file strings.Builder
	writer := gzip.NewWriter(&file)
	if _, err := writer.Write(content); err != nil || writer.Close() != nil {
		t.Fatal("the sample cannot be written", err)
	}
	p, err := drafted(t, "a.parquet.gz", file.String(), SampleOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if len(p.properties) == 0 || strings.Contains(p.yaml(), " map:") {
		t.Errorf("want every column but map, got %s", p.yaml())
	}
}
