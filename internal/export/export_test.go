package export_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/depot/depot/internal/export"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/seed"
)

func TestMain(m *testing.M) { harness.Main(m) }

type folder struct {
	*testing.T
	store *storage.Store
	uri   string
}

func everywhere(t *testing.T, test func(folder)) {
	t.Run("s3", func(t *testing.T) {
		cloud := awstest.AWS(t)
		test(folder{t, storage.New(cloud.Load), "s3://" + cloud.Bucket() + "/out"})
	})
	t.Run("disk", func(t *testing.T) { test(folder{t, storage.New(nil), t.TempDir() + "/out"}) })
}

func (f folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// spec is for CSV files that hold two one-letter ids each.
func (f folder) spec(overwrite bool) export.Spec {
	return export.Spec{
		URI: f.uri, Format: txn.CSV, Columns: []value.Column{{Name: "id", Type: value.Of(value.String)}},
		Options: txn.ExportOptions{Overwrite: overwrite, IncludeHeader: new(false), MaxFileSize: 5},
	}
}

func letters(ids string, end error) value.Rows {
	return func(yield func(*value.Row) error) error {
		for _, id := range []byte(ids) {
			if err := yield(&value.Row{Values: []value.Value{{State: value.Present, Bytes: []byte{id}}}}); err != nil {
				return err
			}
		}
		return end
	}
}

func (f folder) claim(overwrite bool) export.Claim {
	return export.NewClaim(f.spec(overwrite), export.Owner{Dataset: "d", Transaction: "t", Message: "m"}, "")
}

func (f folder) stageClaimed(ids string, overwrite bool) (export.Claim, export.Staged) {
	f.Helper()
	claim := f.claim(overwrite)
	f.must(claim.Put(f.Context(), f.store))
	staged, err := export.Write(f.Context(), f.store, f.spec(overwrite), claim, letters(ids, nil))
	f.must(err)
	return claim, staged
}

// stage returns the export as the ledger returns it.
func (f folder) stage(ids string, overwrite bool) (stored export.Staged) {
	f.Helper()
	time.Sleep(time.Millisecond) // exports of the same millisecond are in no order
	staged, err := export.Write(f.Context(), f.store, f.spec(overwrite), f.claim(overwrite), letters(ids, nil))
	f.must(err)
	text, err := json.Marshal(staged)
	f.must(errors.Join(err, json.Unmarshal(text, &stored)))
	return stored
}

func (f folder) promote(staged export.Staged) export.Staged {
	f.Helper()
	f.must(export.Promote(f.Context(), f.store, staged))
	return staged
}

func (f folder) put(name string) string {
	upload := f.store.Create(f.Context(), f.uri+name)
	_, _ = io.WriteString(upload, "mine")
	f.must(upload.Close())
	return f.uri + name
}

// holds checks the whole folder, hidden files too.
func (f folder) holds(want ...string) {
	f.Helper()
	var got []string
	for object, err := range f.store.Scan(f.Context(), f.uri+"/") {
		f.must(err)
		got = append(got, object.URI)
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got, cmpopts.EquateEmpty()); diff != "" {
		f.Error(diff)
	}
}

// loads gives what a load would read, with a bar after each file.
func (f folder) loads() string {
	sets, err := f.store.Find(f.Context(), storage.Search{URI: f.uri, Target: "t"})
	f.must(err)
	var text strings.Builder
	for _, set := range sets {
		f.must(f.store.Each(f.Context(), set.Objects, func(_ int, file *storage.File) error {
			_, err := io.Copy(&text, io.MultiReader(file, strings.NewReader("|")))
			return err
		}))
	}
	return strings.Join(strings.Fields(text.String()), "")
}

func (f folder) refuses(overwrite bool) bool {
	failure, ok := errors.AsType[*txn.Error](export.Check(f.Context(), f.store, f.spec(overwrite)))
	return ok && failure.Code == txn.ExportExists
}

func TestFilesAppearOnlyWhenPromoted(t *testing.T) {
	everywhere(t, func(f folder) {
		staged := f.stage("abcde", false)
		if f.loads() != "" || f.refuses(false) {
			f.Errorf("before the commit a load reads %q", f.loads())
		}
		result := f.promote(staged).Result()
		f.holds(result.Files...)
		if got := f.loads(); got != "ab|cd|e|" || result.Rows != 5 {
			f.Errorf("%d rows load as %q", result.Rows, got)
		}
		if !f.refuses(false) || f.refuses(true) {
			f.Error("only overwrite should pass a folder with files")
		}
	})
}

func TestAClaimIsHiddenAndGoesWithOnlyItsOwnFiles(t *testing.T) {
	everywhere(t, func(f folder) {
		released, _ := f.stageClaimed("abc", false)
		kept, staged := f.stageClaimed("xyz", false)
		f.must(export.Release(f.Context(), f.store, released))
		found, err := export.Claims(f.Context(), f.store, f.uri)
		f.must(err)
		if !slices.Equal(found, []export.Claim{kept}) || f.loads() != "" {
			f.Errorf("the claims are %v, and a load reads %q", found, f.loads())
		}
		if released.Verify(f.Context(), f.store) == nil || kept.Verify(f.Context(), f.store) != nil {
			f.Error("only the claim that is kept should verify")
		}
		f.holds(append(f.promote(staged).Result().Files, kept.URI())...)
	})
}

func TestAnOverwriteReplacesAnExportThatClaimedFirstAndWroteLast(t *testing.T) {
	everywhere(t, func(f folder) {
		first := f.claim(false)
		f.must(first.Put(f.Context(), f.store))
		overwrite := f.promote(f.stage("x", true))
		afterCommit := export.NewClaim(f.spec(false), first.Owner, first.ID)
		late, err := export.Write(f.Context(), f.store, f.spec(false), afterCommit, letters("abc", nil))
		f.must(err)
		f.promote(late)
		f.holds(overwrite.Result().Files...)
	})
}

func TestAFileIsNotAFolder(t *testing.T) {
	everywhere(t, func(f folder) {
		f.put("")
		if !f.refuses(true) {
			f.Error("the export was let through")
		}
	})
}

func TestAFailedOrReleasedExportLeavesNothing(t *testing.T) {
	everywhere(t, func(f folder) {
		broken := errors.New("the database went away")
		if _, err := export.Write(f.Context(), f.store, f.spec(false), f.claim(false), letters("abcde", broken)); err != broken { //nolint:errorlint // it must not be wrapped
			f.Error(err)
		}
		for _, overwrite := range []bool{false, true} {
			claim, _ := f.stageClaimed("abc", overwrite)
			f.must(export.Release(f.Context(), f.store, claim))
		}
		f.holds()
		if left, _ := os.ReadDir(f.uri); len(left) > 0 {
			f.Error(left)
		}
	})
}

func TestOverwriteReplacesOnlyAnEarlierExport(t *testing.T) {
	everywhere(t, func(f folder) {
		earlier := f.promote(f.stage("abcde", false))
		below := folder{f.T, f.store, f.uri + "/part-below"}
		others := append(below.promote(below.stage("s", false)).Result().Files,
			f.put("/part-00000.csv"), f.put("/_notes"), f.put(strings.TrimPrefix(earlier.Result().Files[0], f.uri)+".bak"))
		f.stageClaimed("left by a crash", false)

		f.holds(slices.Concat(others, f.promote(f.stage("x", true)).Result().Files)...)
		if empty := f.promote(f.stage("", true)).Result(); empty.Files == nil {
			f.Error("an export of no rows has no list of files")
		}
		f.holds(others...)
	})
}

func TestNoRowsStillShowTheHeader(t *testing.T) {
	everywhere(t, func(f folder) {
		spec := f.spec(false)
		spec.Options = txn.ExportOptions{}
		staged, err := export.Write(f.Context(), f.store, spec, f.claim(false), letters("", nil))
		f.must(err)
		f.promote(staged)
		if f.loads() != "id|" {
			f.Error(f.loads())
		}
	})
}

func TestTextFilesKeepToTheirSize(t *testing.T) {
	const limit = 1000
	ids := make([]byte, 20_000)
	random := seed.Rand(t, 2)
	for i := range ids {
		ids[i] = byte('a' + random.IntN(26))
	}
	for _, compression := range txn.Compressions {
		f := folder{t, storage.New(nil), t.TempDir()}
		spec := f.spec(false)
		spec.Options = txn.ExportOptions{Compression: compression, MaxFileSize: limit}
		staged, err := export.Write(f.Context(), f.store, spec, f.claim(false), letters(string(ids), nil))
		f.must(err)
		files := f.promote(staged).Result().Files
		for i, uri := range files {
			if file, _, _ := f.store.Stat(t.Context(), uri, ""); file.Size > limit || file.Size < limit/2 && i < len(files)-1 {
				t.Errorf("%s has %d bytes", uri, file.Size)
			}
		}
	}
}

func TestTheLaterOverwriteWinsInAnyOrder(t *testing.T) {
	for _, order := range []string{"01", "10", "010", "101"} {
		everywhere(t, func(f folder) {
			exports := []export.Staged{f.stage("abc", true), f.stage("xyz", true)}
			for _, which := range order {
				f.promote(exports[which-'0'])
			}
			f.holds(exports[1].Result().Files...)
		})
	}
}

func TestALaterExportWinsOverAFastClock(t *testing.T) {
	everywhere(t, func(f folder) {
		f.put("/part-29990101T000000000Z-00000000o-00000.csv")
		f.promote(f.stage("a", true))
		if f.loads() != "a|" {
			f.Error(f.loads())
		}
	})
}

func TestPromotingManyTimesAtOnce(t *testing.T) {
	everywhere(t, func(f folder) {
		for range 5 {
			older, newer := f.stage("abcdefgh", true), f.stage("stuvwxyz", true)
			var promotions sync.WaitGroup
			for _, staged := range []export.Staged{older, newer, older, newer} {
				promotions.Go(func() {
					if err := export.Promote(f.Context(), f.store, staged); err != nil {
						f.Error(err)
					}
				})
			}
			promotions.Wait()
			f.holds(newer.Result().Files...)
		}
	})
}

func TestACrashAtAnyRequestOfAPromotion(t *testing.T) {
	cloud := awstest.AWS(t)
	for survived := int64(0); ; survived++ {
		f := folder{t, storage.New(cloud.Load), fmt.Sprintf("s3://%s/out", cloud.Bucket())}
		f.promote(f.stage("abc", false))
		staged := f.stage("vwxyz", true)

		var requests atomic.Int64
		crashing := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
			if requests.Add(1) > survived {
				panic(http.ErrAbortHandler)
			}
			emulator.ServeHTTP(w, r)
		}))
		err := export.Promote(t.Context(), crashing, staged)
		if crashed := requests.Load() > survived; crashed != (err != nil) {
			t.Fatalf("after %d requests: crashed %v, error %v", survived, crashed, err)
		}
		f.holds(f.promote(staged).Result().Files...)
		if f.loads() != "vw|xy|z|" {
			t.Errorf("after %d requests a load reads %q", survived, f.loads())
		}
		if err == nil {
			return
		}
	}
}
