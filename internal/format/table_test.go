package format_test

import (
	"testing"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
)

func TestEveryFormatHasACompleteCodec(t *testing.T) {
	for _, f := range txn.Formats {
		switch c := format.Lookup(f); {
		case c.NewReader == nil:
			t.Errorf("%s has no reader in the table", f)
		case c.NewWriter != nil && len(c.Extensions) == 0:
			t.Errorf("%s can be exported, but has no extension", f)
		case c.Inspect != nil && c.Values == 0:
			t.Errorf("%s can be a sample, but does not say how it holds values", f)
		}
	}
}

func TestCheckExportNamesTheFormatsThatExport(t *testing.T) {
	if err := format.CheckExport(txn.CSV); err != nil {
		t.Error(err)
	}
	got := new(transcript).outcome(t, format.CheckExport(txn.DMS))
	expect(t, "DMS", got, "INVALID_REQUEST@0/ EXPORT writes JSON, CSV, PARQUET or XLSX")
}

func TestFromName(t *testing.T) {
	for name, want := range map[string]txn.Format{
		"a.NDJSON": txn.JSON, "a.tsv.gz": txn.CSV, "s3://b/a.parquet.zst": txn.Parquet, "a.gz": "", "a.csv/b": "",
	} {
		if got := format.FromName(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
