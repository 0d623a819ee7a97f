package format_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func TestJSONLayouts(t *testing.T) {
	expectFiles(t, dogs(txn.JSON),
		`{"id":1,"name":"a\"}","age":null}`+"\n\n"+`{"AGE":"2","x":{"id":[3]},"I\u0044":"b"}`, `1:1|a"}|∅ 3:b|_|2`,
		"[\n {\"id\": \"a\"},\n {\n\"id\": \"b\"\n},\n{}]\n", "2:a|_|_ 3:b|_|_ 6:_|_|_",
		"\uFEFF{\"id\":1}\r\n{\"id\":2}\r{\"id\":3}{\"id\":4}", "1:1|_|_ 2:2|_|_ 3:3|_|_ 3:4|_|_",
		"[]", "",
		" \n", "",
	)
}

func TestJSONLinesAreCountedAcrossBuffers(t *testing.T) {
	var content strings.Builder
	var want []string
	for i, line := 0, 1; i < 5000; i, line = i+1, line+2+i%3 {
		fmt.Fprintf(&content, "{\"id\":\r\n%d}%s", i, strings.Repeat("\r\n", 1+i%3))
		want = append(want, fmt.Sprintf("%d:%d|_|_", line, i))
	}
	expectFiles(t, dogs(txn.JSON), content.String(), strings.Join(want, " "))
}

func TestBrokenJSON(t *testing.T) {
	expectFiles(t, dogs(txn.JSON),
		"{\"id\":1}\n\n{\"id\":2,\n\"na", "INVALID_FILE@3/ cut short",
		"[{\"id\":1},\n{\"id\":2}", "INVALID_FILE@2/ cut short",
		"[{\"id\":1},\n{\"id\":2,\n}]", "INVALID_FILE@2/ not valid JSON",
		"{\"id\":1}\n7", "INVALID_FILE@2/ Expected a JSON object",
		"[[1]]", "INVALID_FILE@1/ Expected a JSON object",
		"{\"id\":\"Zo\xeb\"}", "INVALID_FILE@1/ formatOptions.encoding",
		"{\"id\":1}\n{\n\"age\":1.5}", "INVALID_VALUE@2/age whole number",
		`{"name":"a","Name":"b"}`, `INVALID_FILE@1/name "name" and "Name"`,
		`{"name":"a","name":"b"}`, `INVALID_FILE@1/name Two columns`,
		`{"x":`+strings.Repeat("[", 101)+strings.Repeat("]", 101)+"}", "LIMIT_EXCEEDED@1/ nesting",
		`{"x":`+strings.Repeat("[", 100_000), "LIMIT_EXCEEDED@1/ nesting",
	)
}

func TestTheWrongJSONFile(t *testing.T) {
	expectFiles(t, dogs(txn.JSON),
		`{"id":1,"colour":"red"}`, `COLUMN_NOT_FOUND@0/ "colour"`,
		`{"id":1,"colour":"red"} {"id":2,"age":null}`, "1:1|_|_ 1:2|_|∅",
		`{"id":1,"version":2,"_deleted":false,"created":0}`, "1:1|_|_",
	)
	expectFiles(t, format.Spec{Format: txn.JSON, Fields: []format.Field{idField}}, `{"id":1,"colour":"red"}`, "1:1")

	mapped := dogs(txn.JSON, marker)
	mapped.Fields[1].Source = "title"
	expectFiles(t, mapped,
		`{"id":1,"age":1}`, "1:1|_|1|_",
		`{"id":1,"age":1,"name":"a"}`, `COLUMN_NOT_FOUND@0/name has "name" instead`,
		`{"id":1,"name":"a"}`, "COLUMN_NOT_FOUND@0/ title",
		`{"id":1} {"id":2,"Title":"b","title":"a"}`, "1:1|_|_|_ 1:2|a|_|_",
		`{"id":1,"_deleted":true}`, "1:1|∅|∅|true",
	)
}

func TestDefaultsFillOnlyAbsentJSONKeys(t *testing.T) {
	for f, files := range map[txn.Format][]string{txn.JSON: {`{"id":1} {"id":2,"age":null}`, "1:1|_|7 1:2|_|∅"}, txn.CSV: {"id,name\n1,a", "2:1|a|_"}} {
		spec := dogs(f)
		spec.Fields[2].Default, spec.Fields[2].Optional = value.Value{State: value.Present, Int: 7}, true
		expectFiles(t, spec, files...)
	}
}

func TestARowThatDeletesNeedsOnlyItsID(t *testing.T) {
	expectFiles(t, dogs(txn.JSON, property("deleted", value.String), marker),
		`{"age":"junk","id":1,"_DELETED":"yes"} {"id":2,"deleted":"yes"}`, "1:1|∅|∅|∅|true 1:2|_|_|yes|_",
		`{"id":1,"_deleted":"perhaps"}`, "INVALID_VALUE@1/_deleted boolean",
	)
}

func TestInlineRows(t *testing.T) {
	for data, want := range map[string]string{
		" [ {\"id\": 1,\n\"age\": 2},\n\n{\"id\": 2} ] ": "1:1|_|2 2:2|_|_",

		`[]`:                      "",
		`[{"id":1},{"age":true}]`: "INVALID_VALUE@2/age expected integer",
		`[{"colour":1}]`:          "COLUMN_NOT_FOUND@0/ Column not found in source",
		`[{"id":1},null]`:         "INVALID_REQUEST@2/ must be an object",
		`{"id":1}`:                "INVALID_REQUEST@0/ array of objects",
	} {
		rows := transcript{spec: dogs("")}
		_, err := format.ReadInline(rows.spec, []byte(data), rows.add)
		expect(t, data, rows.outcome(t, err), want)
	}
}

// FuzzJSON holds that no input panics, and that the outcome does not depend on how the bytes arrive.
func FuzzJSON(f *testing.F) {
	f.Add("[{\"id\":1,\"name\":\"a\\\\\"},\r\n{\"extra\":{\"a\":[1e5,null]},\"_deleted\":0}]")
	f.Add("{\"id\":1}\r\n{\"id\":2,\"extra\":[\n{\"id\":3,\"age\":\"x\"}\n{} {}\n{\n\"id\":4}\n")
	f.Add("\xff\xfe{\x00}\x00")
	spec := dogs(txn.JSON, property("extra", value.Any), marker)
	f.Fuzz(func(t *testing.T, content string) {
		checkYielding(t, spec, "f", content)
		for _, spec := range []format.Spec{spec, yielding(spec)} {
			trickle := fileOf("f", content)
			trickle.Reader = iotest.OneByteReader(trickle.Reader)
			got, want := read(t, spec, trickle), read(t, spec, fileOf("f", content))
			if got != want && !(strings.HasPrefix(got, "INVALID_FILE") && strings.HasPrefix(want, "INVALID_FILE")) {
				t.Errorf("got %q a byte at a time, and %q at once", got, want)
			}
		}
	})
}
