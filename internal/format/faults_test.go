package format_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"pgregory.net/rapid"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func yielding(spec format.Spec) format.Spec {
	spec.YieldFaults = true
	return spec
}

// showFault renders what follows a bad row's values: `!column` and the row, with ? if it has no id.
func showFault(fault *value.Fault) string {
	mark := "!"
	if !fault.HasID {
		mark = "?"
	}
	return mark + fault.Error.Column + string(fault.Row)
}

// checkYielding holds that a file that loads gives the same rows with YieldFaults, and that one that fails has a fault or fails.
func checkYielding(t testing.TB, spec format.Spec, name, content string) {
	t.Helper()
	strict, lenient, faults := transcript{spec: spec}, transcript{spec: spec}, 0
	strictErr := newReader(t, spec).Read(fileOf(name, content), 0, strict.add)
	file := fileOf(name, content)
	err := newReader(t, yielding(spec)).Read(file, 0, func(row *value.Row) error {
		if fault := row.Fault; fault != nil {
			faults++
			if !jsontext.Value(fault.Row).IsValid() || fault.Error.Line != row.Line || fault.Error.File != file.URI() {
				t.Errorf("%q has the fault %+v, %s", content, fault.Error, fault.Row)
			}
		}
		return lenient.add(row)
	})
	got, want := lenient.outcome(t, err), strict.outcome(t, strictErr)
	if strictErr == nil && got != want || strictErr != nil && err == nil && faults == 0 {
		t.Errorf("%q gives %q with YieldFaults, and %q without", content, got, want)
	}
}

func TestCSVFaults(t *testing.T) {
	const header = "id,name,age,_deleted\n"
	expectFiles(t, yielding(dogs(txn.CSV, marker)),
		header+"1,a,x,\n2,b,3,\n", `2:1|a|∅|∅!age{"id":"1","name":"a","age":"x"} 3:2|b|3|∅`,
		header+"1,,x,maybe\n2,b,x,true", `2:1|∅|∅|∅!_deleted{"id":"1","name":null,"age":"x","_deleted":"maybe"} 3:2|∅|∅|true`,
		header+"1,\"a\nb\"\r\n2,b,3,,5", `2:∅|∅|∅|∅?"1,\"a\nb\"" 4:∅|∅|∅|∅?"2,b,3,,5"`,
		header+"1,a,x,\n2,b", "INVALID_FILE@3/ Wrong number",
		header+"1,a,x,\n2,\"b\n", "INVALID_FILE@3/ never closed",
		header+"1,a,x,\nTotal,,3,\n", "INVALID_FILE@3/ looks like a total",
		header+"1,a,x"+strings.Repeat("é", 3000)+",\n", `2:1|a|∅|∅!age{"id":"1","name":"a","age":"x`+strings.Repeat("é", 2047)+`"}`)
}

func TestABadRowTeachesNothing(t *testing.T) {
	spec := format.Spec{Format: txn.CSV, YieldFaults: true, Fields: []format.Field{property("n", value.Integer), property("d", value.Date)}}
	expectFiles(t, spec, "n,d\n$x,13/01/2024\n€5,01/14/2024\n$6,\n£7,\n",
		`2:∅|2024-01-13!n{"n":"$x","d":"2024-01-13"} 3:5|2024-01-14 4:∅|∅!n{"n":"$6","d":null} 5:∅|∅!n{"n":"£7","d":null}`)
}

func TestFaultsInPathsAndSharedSources(t *testing.T) {
	id := format.Field{Name: "id", Source: "k", Type: value.Of(value.Integer), Identifies: true}
	spec := format.Spec{Format: txn.JSON, YieldFaults: true, Fields: []format.Field{mapped("s", value.String, "k"), id, mapped("n", value.Integer, "a.n")}}
	expectFiles(t, spec, `{"k":"x","a":{"n":"y"}}`+"\n"+`{"k":1,"a":{"n":2}}`, `1:x|∅|∅?id{"k":"x","a.n":"y"} 2:1|1|2`)
}

func TestJSONLinesFaults(t *testing.T) {
	spec := format.Spec{Format: txn.JSON, YieldFaults: true, Fields: []format.Field{idField}, ExtraColumns: txn.IgnoreExtra}
	const a, b = `{"id":"a"}`, `{"id":"b"}`
	for _, bad := range []string{`{"id":"x","n":`, `{"id":"x","n":[`, `{"id":"x`, `{"id":"x",`, `{`, `{"id":"x"}, "n":2}`, `{"id":"x"} 5`, `nope`, `7`, `"s"`, `[{"id":"x"},1]`} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			fault := fmt.Sprintf("∅?%q", bad)
			expectFiles(t, spec,
				strings.Join([]string{a, bad, b}, end), "1:a 2:"+fault+" 3:b",
				strings.Join([]string{a, bad, bad, "", b, a + b, ""}, end), "1:a 2:"+fault+" 3:"+fault+" 5:b 6:a 6:b")
		}
	}
	expectFiles(t, spec,
		"{\"id\":\n"+a+"\n"+b, `1:∅?"{\"id\":" 2:a 3:b`,
		a+"\n{\"id\":\"x\",\"n\":\n"+b+"}\n"+a, "1:a 2:x 4:a",
		a+"\n{\"id\":\n", "INVALID_FILE@2/ cut short",
		a+"\n{\"id\":\"\xe9\"}\n"+b, "INVALID_FILE@2/ encoding",
		"[\n"+a+",\nnope,\n"+b+"\n]", "INVALID_FILE@3/ not valid JSON",
		"{\n  \"id\": x,\n  \"n\":\n  "+a+"\n}\n", "INVALID_FILE@1/ not valid JSON",
		"{\"id\":x,\"n\":[\n"+a+",\n"+b+"\n]}\n", "INVALID_FILE@1/ not valid JSON",
		"{\"id\":1,\"n\":[\n"+a+"\n"+b+"\n]}\n", "INVALID_FILE@1/ not valid JSON",
		"{\"id\":x,\"n\":\n"+a+"\n}\n", "INVALID_FILE@1/ not valid JSON")
	whole := gzipped(strings.Repeat(a+"\nnope\n", 100))
	if got := read(t, spec, fileOf("f", whole[:len(whole)-9])); !strings.Contains(got, "cut short or damaged") {
		t.Errorf("got %.200q from a cut gzip", got)
	}
}

func TestEveryLineMayBeCut(t *testing.T) {
	const count = 30_000
	faults := 0
	content := strings.Repeat("{\"id\":\n", count) + `{"id":1}`
	must(0, newReader(t, yielding(dogs(txn.JSON))).Read(fileOf("f", content), 0, func(row *value.Row) error {
		if row.Fault != nil {
			faults++
		}
		return nil
	}))
	if faults != count {
		t.Errorf("got %d faults", faults)
	}
}

func TestAnErrorOfYieldStopsAtAFault(t *testing.T) {
	stop := txn.Errorf(txn.InvalidValue, "stop")
	refuse := func(*value.Row) error { return stop }
	_, inlineErr := format.ReadInline(yielding(dogs(txn.JSON)), []byte(`[{"id":1,"age":"x"},{}]`), refuse)
	for _, err := range []error{
		inlineErr,
		newReader(t, yielding(dogs(txn.JSON))).Read(fileOf("f", "nope\n{}\n"), 0, refuse),
		newReader(t, yielding(dogs(txn.CSV))).Read(fileOf("f", "id,name,age\n1\n2,a,3\n"), 0, refuse),
	} {
		if !errors.Is(err, stop) || stop.File != "" || stop.Line != 0 {
			t.Errorf("got %+v", err)
		}
	}
}

func TestEveryFormatHasTheSameFaults(t *testing.T) {
	columns := []value.Column{{Name: "id", Type: value.Of(value.String)}, {Name: "age", Type: value.Of(value.String)}}
	schema := avro.MustParse(`{"type":"record","name":"Row","fields":[{"name":"id","type":"string"},{"name":"age","type":"string"}]}`)
	fields := []format.Field{{Name: "id", Source: "id", Type: value.Of(value.Integer), Identifies: true}, property("age", value.Integer)}
	rapid.Check(t, func(r *rapid.T) {
		cell := rapid.SampledFrom([]string{"1", "22", "-3", "x", `a"b`, "1.5"})
		cells := rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 1, 20).Draw(r, "rows")
		files := map[txn.Format]*bytes.Buffer{txn.Avro: {}}
		container := must(ocf.NewWriter(files[txn.Avro], schema))
		var rows []value.Row
		for _, c := range cells {
			rows = append(rows, value.Row{Values: []value.Value{text("%s", c[0]), text("%s", c[1])}})
			must(0, container.Encode(map[string]any{"id": c[0], "age": c[1]}))
		}
		must(0, container.Close())
		for _, f := range []txn.Format{txn.CSV, txn.JSON, txn.Parquet, txn.XLSX} {
			files[f] = new(bytes.Buffer)
			write(r, files[f], f, columns, txn.ExportOptions{}, rows)
		}
		want := expectedFaults(cells)
		for f, file := range files {
			got := transcript{spec: format.Spec{Format: f, Fields: fields, YieldFaults: true}}
			err := newReader(t, got.spec).Read(fileOf("f", file.Bytes()), 0, func(row *value.Row) error {
				numbered := *row
				if f == txn.CSV || f == txn.XLSX {
					numbered.Line-- // for the header
				}
				return got.add(&numbered)
			})
			if outcome := got.outcome(t, err); outcome != want {
				r.Fatalf("%s:\n got %s\nwant %s", f, outcome, want)
			}
		}
	})
}

func expectedFaults(cells [][]string) string {
	var rows []string
	for i, c := range cells {
		id, age, fault := c[0], c[1], ""
		detail := fmt.Sprintf(`{"id":%q,"age":%q}`, id, age)
		if strings.ContainsAny(age, "xa.") {
			age, fault = "∅", "!age"+detail
		}
		if strings.ContainsAny(id, "xa.") {
			id, fault = "∅", "?id"+detail
		}
		rows = append(rows, fmt.Sprintf("%d:%s|%s%s", i+1, id, age, fault))
	}
	return strings.Join(rows, " ")
}
