package export_test

import (
	"testing"

	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

func TestOverwriteKnowsTheFilesOfEveryFormat(t *testing.T) {
	for _, name := range txn.Formats {
		if format.CheckExport(name) != nil {
			continue
		}
		t.Run(string(name), func(t *testing.T) {
			f := folder{t, storage.New(nil), t.TempDir() + "/out"}
			spec := f.spec(true)
			spec.Format = name
			var last export.Staged
			for range 2 {
				staged, err := export.Write(t.Context(), f.store, spec, f.claim(true), letters("a", nil))
				f.must(err)
				last = f.promote(staged)
			}
			f.holds(last.Result().Files...)
		})
	}
}
