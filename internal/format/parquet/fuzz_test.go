package parquet

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

type sample struct {
	content []byte
	reader  *fileReader
}

func openSamples(f *testing.F, pattern string) (samples []sample) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		s := sample{content, new(fileReader)}
		if _, err := s.reader.Open(bytes.NewReader(content), int64(len(content))); err != nil {
			f.Fatal(err)
		}
		samples = append(samples, s)
	}
	if len(samples) == 0 {
		f.Fatal("no samples")
	}
	return samples
}

// FuzzPages puts other pages in the place of one leaf's, under a sound footer. They must give a
// *txn.Error or rows, whose nested values are JSON.
func FuzzPages(f *testing.F) {
	samples := openSamples(f, "../testdata/*.parquet")
	for i, s := range samples {
		for leaf, chunk := range s.reader.metadata.RowGroups[0].Columns {
			at, _ := s.reader.ranges.spanOf(&chunk)
			f.Add(uint8(i), uint8(leaf), s.content[at.start:at.end])
		}
	}
	f.Fuzz(func(t *testing.T, file, leafNumber uint8, pages []byte) {
		s := samples[int(file)%len(samples)]
		group := s.reader.metadata.RowGroups[0]
		group.Columns = slices.Clone(group.Columns)
		leaf := int(leafNumber) % len(group.Columns)
		chunk := &group.Columns[leaf].MetaData
		chunk.DictionaryPageOffset, chunk.DataPageOffset, chunk.TotalCompressedSize = 0, int64(len(s.content)), int64(len(pages))

		r := fileReader{columns: s.reader.columns, metadata: footer{RowGroups: []rowGroup{group}}}
		content := slices.Concat(s.content, pages)
		if err := r.ranges.open(bytes.NewReader(content), int64(len(content))); err != nil {
			t.Fatal(err)
		}
		position := slices.IndexFunc(r.columns, func(column *element) bool {
			return slices.ContainsFunc(column.appendLeaves(nil), func(e *element) bool { return e.leaf == leaf })
		})
		err := r.Scan([]Wanted{{position, value.Of(value.Binary)}}, false, func(_ int64, cells []Cell) error {
			if c := cells[0]; c.Kind == value.Any && c.Err == nil && !jsontext.Value(c.Value.Bytes).IsValid(jsontext.AllowDuplicateNames(true)) {
				t.Errorf("%q is not JSON", c.Value.Bytes)
			}
			return nil
		})
		if _, ok := errors.AsType[*txn.Error](err); err != nil && !ok {
			t.Errorf("got %v, which is not a *txn.Error", err)
		}
	})
}

// FuzzArrowSchema holds that a damaged schema cannot panic, or describe more leaves than it has bytes.
func FuzzArrowSchema(f *testing.F) {
	for _, s := range openSamples(f, "../testdata/writers/p*.parquet") {
		for _, pair := range s.reader.metadata.KeyValues {
			schema, _ := base64.StdEncoding.DecodeString(pair.Value)
			f.Add(schema)
			f.Add(schema[:len(schema)/2])
		}
	}
	f.Fuzz(func(t *testing.T, schema []byte) {
		for name, units := range arrowLeafUnits(base64.StdEncoding.EncodeToString(schema)) {
			if len(units) > len(schema) {
				t.Errorf("%q has %d leaves", name, len(units))
			}
		}
	})
}
