package format_test

import (
	"slices"
	"testing"
	"time"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func mapped(name string, kind value.Kind, source string) format.Field {
	field := property(name, kind)
	field.Source, field.Mapped = source, true
	return field
}

func TestFoldersSupplyColumns(t *testing.T) {
	for _, c := range []struct {
		format              txn.Format
		name, content, want string
	}{
		{txn.CSV, "age=3/f", "id,name\na,Rex\n", "2:a|Rex|3"},
		{txn.CSV, "AGE=1/age=3/name=a%2Fb%3D50%25/f", "id\na\n", "2:a|a/b=50%|3"},
		{txn.CSV, "name=50%/age=__HIVE_DEFAULT_PARTITION__/f", "id\na\n", "2:a|50%|∅"},
		{txn.CSV, "age=3/f", "id,name,age\na,Rex,\n", "2:a|Rex|∅"},
		{txn.CSV, "age=3", "id,name\na,Rex\n", "COLUMN_NOT_FOUND@1/age age"},
		{txn.CSV, "age=old/f", "id,name\na,Rex\n", `INVALID_VALUE@2/age in the folder "age=old"`},
		{txn.JSON, "age=3/f", `{"id": "a"} {"id": "b", "age": null} {"id": "c", "age": 4}`, "1:a|_|3 1:b|_|∅ 1:c|_|4"},
	} {
		expect(t, c.name, read(t, dogs(c.format), fileOf(c.name, c.content)), c.want)
	}
}

func TestFoldersFollowTheOptionsForDates(t *testing.T) {
	spec := format.Spec{Format: txn.CSV, Fields: []format.Field{idField, property("at", value.Datetime), property("rate", value.Number)}}
	spec.Options = txn.FormatOptions{DateOrder: "DMY", TimeZone: "Europe/Oslo", EpochUnit: "SECONDS", DecimalSeparator: ","}
	for at, want := range map[string]string{
		"2024-06-01 12%3A00%3A00": "2024-06-01T10:00:00Z",
		"03-04-2024":              "2024-04-02T22:00:00Z",
		"1700000000":              "2023-11-14T22:13:20Z",
	} {
		expect(t, at, read(t, spec, fileOf("rate=1.234/at="+at+"/f", "id\na\n")), "2:a|"+want+"|1.234")
	}
}

func TestFolderDoesNotOutliveItsFile(t *testing.T) {
	rows := transcript{spec: dogs(txn.JSON)}
	rows.spec.Fields[2].Default = value.Value{State: value.Present, Int: 9}
	reader := newReader(t, rows.spec)
	for i, name := range []string{"age=3/f", "f"} {
		if err := reader.Read(fileOf(name, `{"id": "a"}`), i, rows.add); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, "two files", rows.outcome(t, nil), "1:a|_|3 1:a|_|9")
}

func TestPathsLeadIntoNestedValues(t *testing.T) {
	spec := format.Spec{Format: txn.JSON, Fields: []format.Field{idField, mapped("mag", value.Decimal, "p.mag"), mapped("x", value.Integer, "p.at.x")}}
	for content, want := range map[string]string{
		`{"id": "a", "p": {"mag": 1.10, "at": {"x": 9007199254740993}}}`:             "1:a|1.10|9007199254740993",
		`{"id": "a", "P": {"MAG": 1, "at.x": 2, "at": {"x": 3}}}`:                    "1:a|1|2",
		`{"id": "a", "p.mag": 2, "p": {"mag": 1, "at": null}}`:                       "1:a|2|∅",
		`{"id": "a", "p": null} {"id": "b"}`:                                         "1:a|∅|∅ 1:b|_|_",
		`{"id": "a", "p": {"y": 1}} {"id": "b", "p": {"mag": 1, "at": {"x": null}}}`: "1:a|_|_ 1:b|1|∅",
		`{"id": "a", "p": {"magnitude": 1, "at": {"x": 1}}}`:                         `COLUMN_NOT_FOUND@0/mag "magnitude"`,
		`{"id": "a", "p": {"mag": 1, "at": 5}}`:                                      `COLUMN_NOT_FOUND@0/x has "p.at" instead`,
		`{"id": "a", "p": { "note": "\u0000", "mag" : 1 , "at": {"x": 2 } } }`:       "1:a|1|2",
		`{"id": "a", "p": {"mag": "high"}}`:                                          "INVALID_VALUE@1/mag high",
	} {
		expect(t, content, read(t, spec, fileOf("f", content)), want)
	}
}

type datedFile struct{ *memoryFile }

func (datedFile) Modified() time.Time { return time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC) }

func TestColumnsAboutTheFile(t *testing.T) {
	spec := format.Spec{Format: txn.CSV, Fields: []format.Field{
		idField, mapped("file", value.String, "_file"), mapped("line", value.Integer, "_line"), mapped("at", value.Datetime, "_modified"),
	}}
	expect(t, "a file", read(t, spec, datedFile{fileOf("f", "id\na\n\nb\n")}),
		"2:a|s3://bucket/f|2|2026-01-02T03:04:05Z 4:b|s3://bucket/f|4|2026-01-02T03:04:05Z")
	expect(t, "columns with like names", read(t, spec, datedFile{fileOf("f", "id,file,Line\na,other,7\n")}), "2:a|s3://bucket/f|2|2026-01-02T03:04:05Z")
}

func TestRowsInsideADocument(t *testing.T) {
	for _, c := range []struct{ rows, content, want string }{
		{"data.dogs", "{\"n\": [{}], \"data\": {\"dogs\": [\n{\"id\": \"a\"},\n{\"id\": \"b\"}\n], \"next\": 1}}\n{\"data.dogs\": [{\"id\": \"c\"}]}", "2:a|_|_ 3:b|_|_ 5:c|_|_"},
		{"dogs", `{"dogs": []}`, ""},
		{"dogs", `{"cats": []}`, `INVALID_FILE@1/ there has "cats"`},
		{"dogs", `{"dogs": {"id": "a"}}`, "INVALID_FILE@1/ not an array"},
		{"dogs", `{"dogs": [{"id": "a"}], "more`, "INVALID_FILE@1/ cut short"},
		{"", `{"name": "all", "page": {}, "dogs": [{"id": "a", "name": "Rex"}]}`, `INVALID_FILE@1/ seem to be in "dogs": set formatOptions.rows`},
		{"", `{"data": {"dogs": [{"id": "a"}]}}`, `INVALID_FILE@1/ "data.dogs"`},
		{"", `{"id": "a", "name": "Rex", "toys": [{"id": 1, "name": "ball"}]}`, "1:a|Rex|_"},
	} {
		spec := dogs(txn.JSON)
		spec.Options.Rows = c.rows
		expect(t, c.content, read(t, spec, fileOf("f", c.content)), c.want)
	}
}

func TestUnknownColumnsAreKept(t *testing.T) {
	rest := format.Field{Name: "others", Source: "others", Type: value.Type{Kind: value.Map, Element: new(value.Of(value.Any))}, Optional: true, Property: true, Rest: true}
	for _, c := range []struct {
		format        txn.Format
		content, want string
	}{
		{txn.JSON, `{"id": "a", "x": [1], "y": null, "version": 3} {"id": "b"} {"id": "c", "others": {"z": 1}, "x": 2}`, `1:a|_|_|{"x":[1],"y":null} 1:b|_|_|_ 1:c|_|_|{"x":2,"z":1}`},
		{txn.JSON, `{"type": "FeatureCollection", "features": [{"id": "a"}]}`, `INVALID_FILE@1/ seem to be in "features"`},
		{txn.JSON, `{"id": "a", "toys": [{"id": 1}]}`, `1:a|_|_|{"toys":[{"id":1}]}`},
		{txn.CSV, "x,id,name,age,y\n007,a,Rex,1,\n,b,Bo,2,\n", `2:a|Rex|1|{"x":"007"} 3:b|Bo|2|_`},
	} {
		expect(t, c.content, read(t, dogs(c.format, rest), fileOf("f", c.content)), c.want)
	}
}

func TestUnknownColumnsAreReported(t *testing.T) {
	for f, content := range map[txn.Format]string{txn.CSV: "id,name,age,colour,,version,owner\na,Rex,1,red,,1,Bo\n", txn.JSON: `{"id": "a", "age": 1, "colour": 1, "owner": 2}`} {
		spec := dogs(f)
		spec.Unread = []string{"owner"}
		reader := newReader(t, spec)
		if err := reader.Read(fileOf("f", content), 0, func(*value.Row) error { return nil }); err != nil || !slices.Equal(reader.Drift().Ignored, []string{"colour"}) {
			t.Errorf("%s gave %q, %v", f, reader.Drift().Ignored, err)
		}
	}
}

func TestAStructsUnknownKeysAreUnknownColumns(t *testing.T) {
	place := value.Type{Kind: value.Struct, Fields: []value.Field{{Name: "lat", Type: value.Of(value.Number)}}}
	address := value.Type{Kind: value.Struct, Fields: []value.Field{{Name: "places", Type: value.Type{Kind: value.Array, Element: &place}}, {Name: "zip", Type: value.Of(value.String)}}}
	spec := dogs(txn.JSON, format.Field{Name: "address", Source: "address", Type: address, Property: true},
		format.Field{Name: "town", Source: "Address.postTown", Mapped: true, Type: value.Of(value.String), Property: true})
	const row = `{"id": "a", "address": {"places": [{"lat": 1, "lon": 2}, {"lon": 3}], "postcode": "N1", "ZIP": "1", "post_town": "York"}}` + "\n"
	reader := newReader(t, spec)
	err := reader.Read(fileOf("f", row+row), 0, func(*value.Row) error { return nil })
	if got := reader.Drift().Ignored; err != nil || !slices.Equal(got, []string{"address.places.lon", "address.postcode"}) {
		t.Errorf("got %q, %v", got, err)
	}
	spec.ExtraColumns = txn.FailExtra
	if err := newReader(t, spec).Read(fileOf("f", row), 0, func(*value.Row) error { return nil }); !txn.HasCode(err, txn.UnknownColumn) {
		t.Errorf("under FAIL: %v", err)
	}
}
