package export_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/test/awstest"
)

// writeBy exports rows such as "a1x", with a letter for each of the columns id, day and shop.
func (f folder) writeBy(columns, rows string) (export.Staged, error) {
	time.Sleep(time.Millisecond) // exports of the same millisecond are in no order
	spec := f.spec(true)
	spec.Options.PartitionColumns = strings.Fields(columns)
	spec.Columns = append(spec.Columns, value.Column{Name: "day", Type: value.Of(value.String)}, value.Column{Name: "shop", Type: value.Of(value.String)})
	return export.Write(f.Context(), f.store, spec, f.claim(true), func(yield func(*value.Row) error) error {
		for text := range strings.FieldsSeq(rows) {
			var row value.Row
			for _, letter := range text {
				row.Values = append(row.Values, value.Value{State: value.Present, Bytes: []byte(string(letter))})
			}
			if err := yield(&row); err != nil {
				return err
			}
		}
		return nil
	})
}

func (f folder) stageBy(columns, rows string) (stored export.Staged) {
	f.Helper()
	staged, err := f.writeBy(columns, rows)
	f.must(err)
	text, err := json.Marshal(staged)
	f.must(errors.Join(err, json.Unmarshal(text, &stored)))
	return stored
}

func (f folder) sub(path string) folder { return folder{f.T, f.store, f.uri + path} }

// days is rows that each have a day of their own.
func days(count int) string {
	var rows strings.Builder
	for i := range count {
		fmt.Fprintf(&rows, "a%cx ", '一'+i)
	}
	return rows.String()
}

func TestPartitionsAreFoldersWithoutTheirColumns(t *testing.T) {
	everywhere(t, func(f folder) {
		staged := f.stageBy("shop day", "a1x b1x c1x d/x e1y")
		if f.loads() != "" {
			f.Errorf("before the commit a load reads %q", f.loads())
		}
		var want []string
		for part, path := range []string{"shop=x/day=1", "shop=x/day=1", "shop=x/day=%2F", "shop=y/day=1"} {
			want = append(want, fmt.Sprintf("%s/%s/part-%s-%05d-p2.csv", f.uri, path, staged.ID, part))
		}
		if got := f.promote(staged).Result().Files; !slices.Equal(got, want) {
			f.Errorf("the result lists %q", got)
		}
		f.holds(want...)
		if f.loads() != "d|ab|c|e|" || !f.refuses(false) {
			f.Errorf("a load reads %q, and the folder should count as taken", f.loads())
		}
	})
}

func TestAnOverwriteReplacesPartitionsOfAnyShape(t *testing.T) {
	everywhere(t, func(f folder) {
		mine := f.put("/day=1/mine.csv")
		for _, columns := range []string{"day", "day shop", "shop", "", "shop day"} {
			f.holds(append(f.promote(f.stageBy(columns, "a1x b2y")).Result().Files, mine)...)
		}
		f.promote(f.stageBy("day", ""))
		f.holds(mine)
		if left, _ := os.ReadDir(f.uri); len(left) > 1 {
			f.Errorf("empty folders stay: %v", left)
		}
	})
}

func TestExportsToAFolderThatIsNamedLikeAPartition(t *testing.T) {
	everywhere(t, func(f folder) {
		day, other := f.sub("/day=1"), f.sub("/run=1")
		kept := other.promote(other.stage("k", false)).Result().Files
		day.promote(day.stage("o", false))
		f.promote(f.stage("p", true))
		if f.loads() != "o|p|k|" {
			f.Errorf("an overwrite without partitions left %q", f.loads())
		}
		whole := f.promote(f.stageBy("day", "a1x b2x")).Result().Files
		f.holds(slices.Concat(kept, whole)...)
		f.holds(slices.Concat(kept, whole[1:], day.promote(day.stage("n", true)).Result().Files)...)

		// A later overwrite of one sub-folder must not cancel the export above it.
		above := f.stageBy("day", "c3x")
		later := other.promote(other.stage("l", true)).Result().Files
		f.holds(slices.Concat(later, f.promote(above).Result().Files)...)
	})
}

func TestTheLaterPartitionedOverwriteWinsInAnyOrder(t *testing.T) {
	for _, order := range []string{"01", "10", "101"} {
		everywhere(t, func(f folder) {
			exports := []export.Staged{f.stageBy("day", "a1x b2x"), f.stageBy("shop", "c3x d3y")}
			for _, which := range order {
				f.promote(exports[which-'0'])
			}
			f.holds(exports[1].Result().Files...)
		})
	}
}

func TestACrashAtAnyRequestOfAPartitionedPromotion(t *testing.T) {
	cloud := awstest.AWS(t)
	for survived, err := int64(0), errors.ErrUnsupported; err != nil; survived++ {
		f := folder{t, storage.New(cloud.Load), fmt.Sprintf("s3://%s/out", cloud.Bucket())}
		f.promote(f.stageBy("day", "a1x b2x"))
		staged := f.stageBy("day", "c2x d3x")
		var requests atomic.Int64
		err = export.Promote(t.Context(), storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
			if requests.Add(1) > survived {
				panic(http.ErrAbortHandler)
			}
			emulator.ServeHTTP(w, r)
		})), staged)
		f.holds(f.promote(staged).Result().Files...)
	}
}

func TestAnExportStagedBeforePartitionsExistedStillFinishes(t *testing.T) {
	const id = "20261230T020000120Z-9f86d081o"
	f := folder{t, storage.New(nil), t.TempDir()}
	f.put("/part-20261229T020000120Z-00000000n-00000.csv")
	f.put("/_staged-" + id + "/00000.tmp")
	var staged export.Staged
	f.must(json.Unmarshal(fmt.Appendf(nil, `{"folder":"%s/","id":%q,"extension":".csv","files":1,"rows":1}`, f.uri, id), &staged))
	f.promote(staged)
	f.holds(f.uri + "/part-" + id + "-00000.csv")
}

func TestSmallPartitionsGoSideBySideButNotAllAtOnce(t *testing.T) {
	const atOnce = 16
	cloud := awstest.AWS(t)
	var open, most atomic.Int64
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	defer time.AfterFunc(time.Minute, fill).Stop() // so that a failure does not hang
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if r.Method != http.MethodPut {
			emulator.ServeHTTP(w, r)
			return
		}
		now := open.Add(1)
		if now >= atOnce {
			most.Store(max(now, most.Load()))
			fill()
		}
		<-full
		open.Add(-1)
		emulator.ServeHTTP(w, r)
	}))
	f := folder{t, store, "s3://" + cloud.Bucket() + "/out"}
	if staged := f.stageBy("day", days(100)); staged.Files != 100 || most.Load() != atOnce {
		t.Errorf("%d files went up to %d at once", staged.Files, most.Load())
	}
}

func TestOneFailedUploadFailsThePartitionedExport(t *testing.T) {
	cloud := awstest.AWS(t)
	for _, refused := range []string{"00003.tmp", "00039.tmp"} {
		f := folder{t, storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
			if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, refused) {
				awstest.RefuseS3(w, http.StatusForbidden, "AccessDenied")
			} else {
				emulator.ServeHTTP(w, r)
			}
		})), "s3://" + cloud.Bucket() + "/out"}
		_, err := f.writeBy("day", days(40))
		if failure, ok := errors.AsType[*txn.Error](err); !ok || failure.Code != txn.AccessDenied {
			t.Errorf("got %v", err)
		}
		f.holds()
	}
}
