package storage_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awstest"
)

func refusesAs(err error, format string) bool {
	return outcome(err) == "INVALID_FILE" && strings.Contains(err.Error(), "the "+format+" table at")
}

func TestFilesOfATableAreRefused(t *testing.T) {
	everywhere(t, func(t *testing.T, at place) {
		for i, c := range []struct{ format, log string }{
			{"Delta Lake", "_delta_log/00000000000000000000.json"},
			{"Hudi", ".hoodie/hoodie.properties"},
			{"Iceberg", "metadata/v1.metadata.json"},
			{"Iceberg", "metadata/00003-5d6f1c1e-8c1b-4f0e-9d3a-0c6a1f2b3c4d.gz.metadata.json"},
			{"Iceberg", "metadata/0d6f1c1e-8c1b-4f0e-9d3a-0c6a1f2b3c4d-m0.avro"},
		} {
			lake := fmt.Sprint("lake", i)
			for _, path := range []string{"t/" + c.log, "t/data/day=1/a.parquet", "t2/b.parquet"} {
				at.put(lake+"/"+path, "x")
			}
			for _, below := range []string{"", "/t", "/t/", "/t/data", "/t/data/day=1/", "/t/data/day=1/a.parquet"} {
				_, err := at.store.Find(t.Context(), storage.Search{URI: at.root + lake + below, Target: "pet.Dog", Suffix: ".parquet"})
				if !refusesAs(err, c.format) {
					t.Errorf("%q with %s gave %v", below, c.log, err)
				}
			}
			if _, err := at.store.Find(t.Context(), storage.Search{URI: at.root + lake + "/t", Layout: txn.PathSchema}); !refusesAs(err, c.format) {
				t.Errorf("the schema layout with %s gave %v", c.log, err)
			}
			uploads := []storage.Object{{URI: at.root + lake + "/t2/b.parquet"}, {URI: at.root + lake + "/t/data/day=1/a.parquet"}}
			if beside, inside := at.store.RefuseTables(t.Context(), uploads[:1]), at.store.RefuseTables(t.Context(), uploads); beside != nil || !refusesAs(inside, c.format) {
				t.Errorf("uploads beside and inside %s gave %v and %v", c.log, beside, inside)
			}
			if got := find(t, at.store, at.root, storage.Search{URI: lake, Target: "pet.Dog", Pattern: regexp.MustCompile("^t2/")}); got != "pet.Dog: "+lake+"/t2/b.parquet" {
				t.Errorf("the files beside %s are %q", c.log, got)
			}
		}
	})
}

func TestPlainFoldersAreNotTables(t *testing.T) {
	everywhere(t, func(t *testing.T, at place) {
		for _, path := range []string{"p/data/a", "p/metadata/2026-01-01.metadata.json", "p/metadata/dogs.metadata.json", "p/old_delta_log/b"} {
			at.put(path, "x")
		}
		for _, uri := range []string{"p", "p/data", "p/data/a", "p/metadata", "p/metadata/dogs.metadata.json"} {
			if got := find(t, at.store, at.root, storage.Search{URI: uri, Target: "pet.Dog"}); !strings.HasPrefix(got, "pet.Dog: "+uri) {
				t.Errorf("%s gave %q", uri, got)
			}
		}
	})
}

func TestATableIsFoundThroughLinksAndRelativePaths(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir+"/t/_delta_log/0.json", "x")
	writeFile(t, dir+"/t/day=1/a", "x")
	writeFile(t, dir+"/plain/a", "x")
	if err := os.Symlink("t/day=1", dir+"/link"); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir + "/t/day=1")
	for uri, want := range map[string]string{"a": "INVALID_FILE", ".": "INVALID_FILE", dir + "/link": "INVALID_FILE", "../../plain": "pet.Dog: ../../plain/a"} {
		if got := find(t, storage.New(nil), "", storage.Search{URI: uri, Target: "pet.Dog"}); got != want {
			t.Errorf("%s gave %q, want %q", uri, got, want)
		}
	}
}

func TestLookingForTablesAddsNoRoundTrip(t *testing.T) {
	const together = 1 + 3*3 // the object, and each format in each folder above it
	cloud := awstest.AWS(t)
	bucket := cloud.Bucket()
	cloud.Put(bucket, "in/day1/a", "x")
	var requests atomic.Int64
	all := make(chan struct{})
	answer := sync.OnceFunc(func() { close(all) })
	givingUp := time.AfterFunc(time.Minute, answer) // so that a failure does not hang
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if requests.Add(1) == together {
			answer()
		}
		<-all
		emulator.ServeHTTP(w, r)
	}))
	got := find(t, store, "s3://"+bucket+"/", storage.Search{URI: "in/day1/a", Target: "pet.Dog"})
	if sideBySide := givingUp.Stop(); got != "pet.Dog: in/day1/a" || requests.Load() != together || !sideBySide {
		t.Errorf("found %q in %d requests, side by side: %v", got, requests.Load(), sideBySide)
	}
}

func TestUploadsShareAnswersButNotFailures(t *testing.T) {
	cloud := awstest.AWS(t)
	root := "s3://" + cloud.Bucket() + "/"
	var requests atomic.Int64
	var down atomic.Bool
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if requests.Add(1); down.Load() {
			awstest.RefuseS3(w, http.StatusServiceUnavailable, "SlowDown")
		} else {
			emulator.ServeHTTP(w, r)
		}
	}))
	for _, c := range []struct {
		key      string
		down     bool
		requests int64
	}{{"in/a", true, 6}, {"in/a", false, 6}, {"in/b", false, 0}, {"in/day=1/c", false, 3}} {
		down.Store(c.down)
		err := store.RefuseTables(t.Context(), []storage.Object{{URI: root + c.key}})
		if made := requests.Swap(0); made != c.requests || c.down != (err != nil) {
			t.Errorf("%+v: %d requests, and %v", c, made, err)
		}
	}
}
