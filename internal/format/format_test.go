package format_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// TestMain fixes the property tests' seed. -rapid.seed=0 draws a new one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

type memoryFile struct {
	io.Reader
	io.ReaderAt
	name string
	size int64
}

func (f *memoryFile) URI() string { return "s3://bucket/" + f.name }

func (f *memoryFile) Size() int64 { return f.size }

func fileOf[Content string | []byte](name string, content Content) *memoryFile {
	reader := bytes.NewReader([]byte(content))
	return &memoryFile{Reader: reader, ReaderAt: reader, name: name, size: reader.Size()}
}

func property(name string, kind value.Kind) format.Field {
	return format.Field{Name: name, Source: name, Type: value.Of(kind), Property: true}
}

var (
	idField = format.Field{Name: "id", Source: "id", Type: value.Of(value.String), Identifies: true}
	marker  = format.Field{Name: "_deleted", Source: "_deleted", Type: value.Of(value.Boolean), Optional: true, Marker: true}
)

// dogs reads an id, a name and an age, and then any more fields.
func dogs(f txn.Format, more ...format.Field) format.Spec {
	return format.Spec{Format: f, Fields: append([]format.Field{idField, property("name", value.String), property("age", value.Integer)}, more...)}
}

// transcript renders rows as `line:value|value`, with ∅ for null and _ for absent.
type transcript struct {
	spec format.Spec
	rows []string
}

func (s *transcript) add(row *value.Row) error {
	cells := make([]string, len(row.Values))
	for i, v := range row.Values {
		switch v.State {
		case value.Absent:
			cells[i] = "_"
		case value.Null:
			cells[i] = "∅"
		case value.Present:
			cells[i] = string(value.AppendText(nil, s.spec.Fields[i].Type, v))
		}
	}
	if row.Fault != nil {
		cells[len(cells)-1] += showFault(row.Fault)
	}
	s.rows = append(s.rows, fmt.Sprintf("%d:%s", row.Line, strings.Join(cells, "|")))
	return nil
}

// outcome is the rows or else the failure, as `CODE@line/column message`.
func (s *transcript) outcome(t testing.TB, err error) string {
	t.Helper()
	if err == nil {
		return strings.Join(s.rows, " ")
	}
	failure, ok := errors.AsType[*txn.Error](err)
	if !ok {
		t.Fatalf("got %v, which is not a *txn.Error", err)
	}
	return fmt.Sprintf("%s@%d/%s %s", failure.Code, failure.Line, failure.Column, failure.Message)
}

func newReader(t testing.TB, spec format.Spec) *format.Reader {
	t.Helper()
	reader, err := format.NewReader(spec)
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func read(t testing.TB, spec format.Spec, file format.File) string {
	t.Helper()
	rows := transcript{spec: spec}
	err := newReader(t, spec).Read(file, 0, rows.add)
	if failure, ok := errors.AsType[*txn.Error](err); ok && failure.File != file.URI() {
		t.Errorf("%v names the file %q", err, failure.File)
	}
	return rows.outcome(t, err)
}

// expect wants the same rows, or the same place and a part of the message.
func expect(t *testing.T, input, got, want string) {
	t.Helper()
	place, says, _ := strings.Cut(want, " ")
	if got != want && !(strings.Contains(place, "@") && strings.HasPrefix(got, place+" ") && strings.Contains(got, says)) {
		t.Errorf("%.100q\n got %.400q\nwant %.400q", input, got, want)
	}
}

// expectFiles takes pairs of a file's content and its outcome.
func expectFiles(t *testing.T, spec format.Spec, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		expect(t, pairs[i], read(t, spec, fileOf("f", pairs[i])), pairs[i+1])
	}
}

func TestCheckOptions(t *testing.T) {
	for options, valid := range map[*txn.FormatOptions]bool{
		{Delimiter: "¦", Encoding: "Latin-1", DecimalSeparator: ","}: true,
		{Delimiter: `\t`, Encoding: "cp1252"}:                        true,
		{Delimiter: "||"}:                                            false,
		{Delimiter: `"`}:                                             false,
		{Encoding: "klingon"}:                                        false,
		{DecimalSeparator: "'"}:                                      false,
	} {
		err := format.CheckOptions(txn.CSV, *options, nil)
		if failure, _ := errors.AsType[*txn.Error](err); valid != (err == nil) || !valid && failure.Code != txn.InvalidRequest {
			t.Errorf("%+v: got %v", options, err)
		}
	}
	if format.CheckOptions(txn.Parquet, txn.FormatOptions{}, []string{"id"}) == nil {
		t.Error("Parquet took a columnOrder")
	}
}
