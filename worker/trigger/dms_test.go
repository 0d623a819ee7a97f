package trigger

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"

	"github.com/depot/depot/test/seed"
)

// folder is a table's DMS folder, with its trigger's position.
type folder struct {
	t              *testing.T
	root, position string
	clock          time.Time
}

func newFolder(t *testing.T) *folder {
	f := &folder{t: t, root: t.TempDir(), clock: newYear}
	f.check(os.MkdirAll(f.path(""), 0o700))
	return f
}

func (f *folder) path(name string) string { return filepath.Join(f.root, "in", "table", name) }

func (f *folder) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *folder) put(names ...string) {
	for _, name := range names {
		f.clock = f.clock.Add(time.Second)
		f.check(errors.Join(os.WriteFile(f.path(name), []byte("rows"), 0o600), os.Chtimes(f.path(name), f.clock, f.clock)))
	}
}

// event gives the names of the files to apply, and commits.
func (f *folder) event(name string) (names []string, err error) {
	dms := Trigger{catalog.Trigger{Bucket: "in", Prefix: "table/", Suffix: ".csv", Actions: []txn.Action{{Operation: txn.Merge, Format: txn.DMS}}}}
	objects, next, err := dms.feed(Event{Bucket: "in", Key: "table/" + name}, storage.Local(f.root)).Open(f.t.Context(), f.position)
	if err == nil {
		f.position = next
	}
	for _, object := range objects {
		names = append(names, path.Base(object.URI))
	}
	return names, err
}

func (f *folder) applies(name string, want ...string) {
	f.t.Helper()
	if got, err := f.event(name); err != nil || !slices.Equal(got, want) {
		f.t.Fatalf("the event for %s applies %v (%v), want %v", name, got, err, want)
	}
}

func (f *folder) refuses(name, file string) {
	f.t.Helper()
	_, err := f.event(name)
	if failure, ok := errors.AsType[*txn.Error](err); !ok || failure.Code != txn.InvalidFile || path.Base(failure.File) != file || !strings.Contains(failure.Message, "start again") {
		f.t.Fatalf("the event for %s gives %v", name, err)
	}
}

func changes(from, to, step int) (names []string) {
	for i := from; i < to; i += step {
		names = append(names, fmt.Sprintf("%04d.csv", i))
	}
	return names
}

func TestLoadFilesComeFirstAndOnlyFirst(t *testing.T) {
	f := newFolder(t)
	f.put("LOAD2.csv")
	f.applies("LOAD2.csv", "LOAD2.csv")
	f.put("2.csv", "1.csv", "LOAD1.csv", "_hidden.csv", "notes.txt")
	f.applies("2.csv", "LOAD1.csv", "1.csv", "2.csv")
	f.applies("LOAD1.csv")

	f.put("LOAD1.csv", "3.csv")
	f.refuses("3.csv", "LOAD1.csv")
	f.check(os.Remove(f.path("LOAD1.csv")))
	f.applies("3.csv", "3.csv")
}

func TestLateFileIsAppliedWithThoseAfterIt(t *testing.T) {
	f := newFolder(t)
	f.put("1.csv", "3.csv", "5.csv")
	f.applies("5.csv", "1.csv", "3.csv", "5.csv")
	f.check(os.Remove(f.path("1.csv"))) // as a lifecycle rule does
	f.put("4.csv")
	f.applies("3.csv", "4.csv", "5.csv")
	f.put("3.csv")
	f.applies("3.csv", "3.csv", "4.csv", "5.csv")

	f.check(os.Remove(f.path("4.csv")))
	f.put("2.csv")
	f.refuses("2.csv", "2.csv")
}

func TestLongFolderKeepsASmallPosition(t *testing.T) {
	f := newFolder(t)
	all := changes(0, 6*recentFiles, 2)
	f.put(all...)
	f.applies(all[0], all...)
	f.applies(all[1])
	if len(f.position) > 64*recentFiles {
		t.Errorf("the position has %d bytes", len(f.position))
	}

	f.put("0003.csv", "0007.csv")
	f.applies("0007.csv", slices.Sorted(slices.Values(append(changes(4, 6*recentFiles, 2), "0003.csv", "0007.csv")))...)
	f.applies("0003.csv")

	for _, name := range all[:2*recentFiles] {
		f.check(os.Remove(f.path(name)))
	}
	f.put("9999.csv")
	f.applies("9999.csv", "9999.csv")
	f.put("0001.csv")
	f.refuses("0001.csv", "0001.csv")
}

// Each file changes one of a few ids. However files and events are shuffled, each id ends with its last change.
func TestAnyOrderConverges(t *testing.T) {
	for stream := range uint64(5) {
		dice, f := seed.Rand(t, stream), newFolder(t)
		names := changes(0, 2*recentFiles, 1)
		ids, want, got := map[string]int{}, map[int]string{}, map[int]string{}
		for _, name := range names {
			ids[name] = dice.IntN(recentFiles)
			want[ids[name]] = name
		}
		for range 20 {
			i, j := dice.IntN(len(names)), dice.IntN(len(names))
			names[i], names[j] = names[j], names[i]
		}
		for burst := range slices.Chunk(names, 10) {
			f.put(burst...)
			for _, i := range dice.Perm(len(burst)) {
				applied, err := f.event(burst[i])
				f.check(err)
				for _, name := range applied {
					got[ids[name]] = name
				}
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("stream %d: got %v, want %v", stream, got, want)
		}
	}
}
