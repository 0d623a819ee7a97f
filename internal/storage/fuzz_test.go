package storage

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

// FuzzKeys lays out one object below a folder, as S3 might list it.
func FuzzKeys(f *testing.F) {
	for _, key := range []string{"a.csv", "pet/Dog/day=1/a", "_day=1/a", "_tmp/a", "//", "../../x", "t/_delta_log/0.json", "metadata/v1.metadata.json", "pet/Dog/Toy/", ""} {
		f.Add("in", key)
		f.Add("pet/Dog/", key)
	}
	f.Fuzz(func(t *testing.T, folder, key string) {
		schemas := []string{"pet.Dog", "pet.Dog.Toy"}
		search := Search{URI: "s3://b/" + folder, DatasetID: "d", Schemas: schemas, Writable: schemas}
		object := Object{URI: search.folder() + key, Size: 1}
		if path := (disk{s3Root: "/root"}).path(object.URI); !strings.HasPrefix(filepath.Clean(path)+"/", "/root/") {
			t.Errorf("%q leaves the emulated S3, as %q", object.URI, path)
		}
		for _, above := range (*s3Backend).above(nil, object.URI) {
			if bucket, _ := splitS3(above); bucket != "b" || !strings.HasPrefix(object.URI, above) {
				t.Errorf("%q is not above %q", above, object.URI)
			}
		}
		for _, search.Layout = range []txn.PathFormat{"", txn.PathDirect, txn.PathSchema, txn.PathDatasetSchema} {
			sets, err := search.inFolder(listerOf([]Object{object}))
			if _, isFailure := errors.AsType[*txn.Error](err); err != nil && !isFailure || len(sets) > 1 {
				t.Errorf("%q in the layout %q gave %v and %v", object.URI, search.Layout, sets, err)
			}
			if len(sets) == 1 && (Hidden(key) || !strings.Contains(object.URI, "/"+schemaFolder(sets[0].Schema))) {
				t.Errorf("%q in the layout %q went to %s", object.URI, search.Layout, sets[0].Schema)
			}
		}
	})
}
