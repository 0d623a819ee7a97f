package format_test

import (
	"bytes"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// events reads an id, a name, an age that orders the rows, the marker, and the column whose texts mark deletions.
func events(f txn.Format, column string, texts ...string) format.Spec {
	sign := format.Field{Name: "deletedWhen", Source: column, Type: value.Of(value.String), DeletesIf: append([]string{}, texts...)}
	spec := dogs(f, marker, sign)
	spec.Fields[2].Orders = true
	return spec
}

func TestDeletesIfInText(t *testing.T) {
	expectFiles(t, events(txn.CSV, "op", "d", "X"),
		"id,name,age,op\n1,a,1,d\n2,b,2,D\n3,c,3,\n", "2:1|∅|1|true|d 3:2|b|2|_|D 4:3|c|3|_|∅",
		"id,name,age,op,_deleted\n1,a,1,u,true\n2,b,2,X,false\n", "2:1|∅|1|true|u 3:2|∅|2|true|X",
		"id,name,age\n1,a,1\n", "COLUMN_NOT_FOUND@1/deletedWhen op")
	expectFiles(t, events(txn.CSV, "name", "gone"), "id,name,age\n1,gone,1\n2,b,2\n", "2:1|∅|1|true|gone 3:2|b|2|_|b")
	expectFiles(t, events(txn.CSV, "_deleted", "gone"), "id,name,age,_deleted\n1,a,1,gone\n2,b,2,kept\n", "2:1|∅|1|true|gone 3:2|b|2|∅|kept")
	expectFiles(t, events(txn.JSON, "op", "1", "true"),
		`{"id":"1","name":{},"age":1,"op":1}`, "1:1|∅|1|true|1",
		`{"id":"1","name":"a","age":1,"op":true}`, "1:1|∅|1|true|true",
		`{"id":"1","name":"a","age":1,"op":false}`, "1:1|a|1|_|false")
	expectFiles(t, events(txn.JSON, "meta.at"),
		`{"id":"1","name":"a","age":1,"meta":{"at":"2024-01-02"}}`, "1:1|∅|1|true|2024-01-02",
		`{"id":"1","name":"a","age":1,"meta":{"at":null}}`, "1:1|a|1|_|∅",
		`{"id":"1","name":"a","age":1,"meta":{"other":1}}`, "1:1|a|1|_|_",
		`{"id":"1","name":"a","age":1}`, "1:1|a|1|_|_")
}

func TestFaultInADeletionKeepsItsIDAndShowsItsColumn(t *testing.T) {
	expectFiles(t, yielding(events(txn.CSV, "op", "d")),
		"id,name,age,op\n1,a,x,d\n", `2:1|∅|∅|true|d!age{"id":"1","name":null,"age":"x","op":"d"}`)
}

func TestDeletesIfInTypedColumns(t *testing.T) {
	schema := avro.MustParse(`{"type":"record","name":"r","fields":[{"name":"id","type":"string"},{"name":"name","type":"string"},
		{"name":"age","type":"long"},{"name":"flag","type":"boolean"},{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}}]}`)
	var file bytes.Buffer
	writer, err := ocf.NewWriter(&file, schema)
	if err != nil {
		t.Fatal(err)
	}
	if writer.Encode(map[string]any{"id": "1", "name": "a", "age": int64(7), "flag": true, "at": int64(0)}) != nil || writer.Close() != nil {
		t.Fatal("the file was not written")
	}
	expectFiles(t, events(txn.Avro, "age", "7"), file.String(), "1:1|∅|7|true|7")
	expectFiles(t, events(txn.Avro, "flag", "true"), file.String(), "1:1|∅|7|true|true")
	expectFiles(t, events(txn.Avro, "flag", "false"), file.String(), "1:1|a|7|_|true")
	expectFiles(t, events(txn.Avro, "at"), file.String(), "1:1|∅|7|true|1970-01-01T00:00:00Z")
}
