package partition_test

import (
	"errors"
	"math"
	"net/url"
	"strings"
	"testing"

	"github.com/depot/depot/internal/partition"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func pathOf(t *testing.T, kind value.Kind, v value.Value) string {
	keys, err := partition.KeysOf([]string{"k"}, []value.Column{{Name: "k", Type: value.Of(kind)}, {Name: "other"}}, "s3://out/a")
	if err != nil {
		t.Fatal(err)
	}
	path, err := keys.AppendPath(nil, &value.Row{Values: []value.Value{v, {}}})
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		return string(failure.Code)
	}
	return string(path)
}

func text(s string) value.Value { return value.Value{State: value.Present, Bytes: []byte(s)} }

func TestFoldersAreNamedAsHiveDoes(t *testing.T) {
	for _, c := range []struct {
		kind value.Kind
		v    value.Value
		want string
	}{
		{value.String, value.Value{State: value.Null}, "k=__HIVE_DEFAULT_PARTITION__/"},
		{value.String, text("a/b=c 100%\né+"), "k=a%2Fb%3Dc 100%25%0Aé+/"},
		{value.String, text("a\uFFFE"), "k=a%EF%BF%BE/"},
		{value.String, text(".."), "k=../"},
		{value.String, text("Null"), "k=%4Eull/"},
		{value.String, text(""), "INVALID_VALUE"},
		{value.String, text(partition.Null), "INVALID_VALUE"},
		{value.String, text(strings.Repeat("/", 84) + "a"), "k=" + strings.Repeat("%2F", 84) + "a/"},
		{value.String, text(strings.Repeat("/", 84) + "é"), "INVALID_VALUE"},
		{value.Date, value.Value{State: value.Present, Int: 20454}, "k=2026-01-01/"},
		{value.Datetime, value.Value{State: value.Present, Int: 1_500_000}, "k=1970-01-01 00%3A00%3A01.5/"},
		{value.Number, value.Value{State: value.Present, Float: math.Copysign(0, -1)}, "k=0/"},
		{value.Boolean, value.Value{State: value.Present, Int: 1}, "k=true/"},
	} {
		if got := pathOf(t, c.kind, c.v); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestRefusedColumns(t *testing.T) {
	columns := []value.Column{{Name: "tags", Type: value.Of(value.Any)}, {Name: "photo", Type: value.Of(value.Binary)}}
	for _, name := range []string{"day", "_source", "a=b"} {
		columns = append(columns, value.Column{Name: name, Type: value.Of(value.String)})
	}
	for _, c := range []struct {
		names, uri string
		columns    []value.Column
		says       string
	}{
		{"dya", "out", columns, `"day"`},
		{"day day", "out", columns, "twice"},
		{"tags", "out", columns, "type any"},
		{"photo", "out", columns, "type binary"},
		{"_source", "out", columns, "skip such folders"},
		{"a=b", "out", columns, "character"},
		{"day", strings.Repeat("a", 950), columns, "too little room"},
		{"day", "out", columns[2:3], "every column"},
	} {
		_, err := partition.KeysOf(strings.Fields(c.names), c.columns, c.uri)
		if failure, ok := errors.AsType[*txn.Error](err); !ok || failure.Code != txn.InvalidRequest || !strings.Contains(failure.Message, c.says) {
			t.Errorf("%s gave %v, want %q", c.names, err, c.says)
		}
	}
}

func FuzzAValueIsOneFolderThatReadsBack(f *testing.F) {
	for _, seed := range []string{"north", "", "..", "../..", "_x", "%2F", "a=b/c", "NULL", " ", "\x7f", partition.Null} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		path := pathOf(t, value.String, text(s))
		if path == "INVALID_VALUE" && (s == "" || s == partition.Null || len(s) > 84) {
			return
		}
		decoded, err := url.PathUnescape(path)
		if err != nil || decoded != "k="+s+"/" || strings.Count(path, "/") != 1 || strings.Count(path, "=") != 1 || len(path) > 256 || storage.Hidden(path) {
			t.Errorf("%q is written as %q", s, path)
		}
	})
}
