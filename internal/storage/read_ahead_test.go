package storage_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/seed"
)

const testRange = 1024

func TestRangesGiveTheSameBytes(t *testing.T) {
	cloud, faults := awstest.AWS(t), seed.Rand(t, 0)
	var mu sync.Mutex
	load := cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if r.Header.Get("If-Match") == "" {
			t.Errorf("%s %s is not pinned", r.URL, r.Header.Get("Range"))
		}
		whole := httptest.NewRecorder()
		emulator.ServeHTTP(whole, r)
		sent := whole.Body.Len()
		mu.Lock()
		if sent > 0 && faults.IntN(4) == 0 {
			sent = 1 + faults.IntN(sent)
		}
		mu.Unlock()
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(sent))
	})
	for round := range uint64(20) {
		random, bucket, store := seed.Rand(t, 1+round), cloud.Bucket(), storage.New(load)
		size := 8 + random.IntN(3000)
		store.SetRangeSize(size)
		var objects []storage.Object
		var contents []string
		for i := range 1 + random.IntN(6) {
			length := max(0, size*random.IntN(1+random.IntN(20))+[]int{-1, 0, 1, random.IntN(size)}[random.IntN(4)])
			contents = append(contents, noise(length))
			objects = append(objects, stat(t, storage.New(cloud.Load), cloud.Put(bucket, fmt.Sprint(i), contents[i])))
		}
		// Enough readers to use up the shared memory.
		var readers sync.WaitGroup
		for reader := range uint64(4) {
			random := seed.Rand(t, 100+4*round+reader)
			readers.Go(func() {
				err := store.Each(t.Context(), objects, func(index int, file *storage.File) error {
					want := contents[index]
					cut := random.IntN(len(want) + 1)
					var from io.Reader = file
					switch random.IntN(5) {
					case 0:
						from, want = io.LimitReader(file, int64(cut)), want[:cut]
					case 1:
						from, want = io.NewSectionReader(file, int64(cut), file.Size()), want[cut:]
					}
					var got strings.Builder
					_, err := io.CopyBuffer(&got, from, make([]byte, 1+random.IntN(3*size)))
					if got.String() != want {
						t.Errorf("round %d, file %d: the %d bytes read are not the %d stored", round, index, got.Len(), len(want))
					}
					return err
				})
				if err != nil {
					t.Errorf("round %d: %v", round, err)
				}
			})
		}
		readers.Wait()
		if !store.HoldsNothing() {
			t.Fatalf("round %d: memory was not given back", round)
		}
	}
}

func TestAnObjectReplacedMidReadIsNeverMixed(t *testing.T) {
	cloud := awstest.AWS(t)
	for _, ignoresIfMatch := range []bool{false, true} {
		bucket := cloud.Bucket()
		store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
			if ignoresIfMatch {
				r.Header.Del("If-Match")
			}
			emulator.ServeHTTP(w, r)
		}))
		store.SetRangeSize(testRange)
		object := stat(t, store, cloud.Put(bucket, "a", strings.Repeat("o", 40*testRange)))
		err := store.Each(t.Context(), []storage.Object{object}, func(_ int, file *storage.File) error {
			_, _ = io.CopyN(io.Discard, file, 3*testRange)
			cloud.Put(bucket, "a", strings.Repeat("n", 40*testRange))
			if rest, _ := io.ReadAll(file); strings.Contains(string(rest), "n") {
				t.Error("read bytes of the new object")
			}
			return nil
		})
		if txn.ReasonOf(err) != txn.SourceChanged || !store.HoldsNothing() {
			t.Errorf("error %v, memory given back %v", err, store.HoldsNothing())
		}
	}
}

// The server answers no range but the first, so the test ends only if they are asked for side by side, and cancelled.
func TestRangesRunInParallelIntoTheNextFile(t *testing.T) {
	cloud := awstest.AWS(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var waiting atomic.Int64
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/a") && strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
			emulator.ServeHTTP(w, r)
			return
		}
		if waiting.Add(1) == 8 {
			cancel()
		}
		<-r.Context().Done()
	}))
	store.SetRangeSize(testRange)
	direct, bucket := storage.New(cloud.Load), cloud.Bucket()
	objects := []storage.Object{stat(t, direct, cloud.Put(bucket, "a", noise(4*testRange))), stat(t, direct, cloud.Put(bucket, "b", noise(40*testRange)))}
	err := store.Each(ctx, objects, func(_ int, file *storage.File) error {
		_, err := io.ReadAll(file)
		return err
	})
	if !errors.Is(err, context.Canceled) || waiting.Load() != 8 || !store.HoldsNothing() {
		t.Errorf("%d requests at once, error %v, memory given back %v", waiting.Load(), err, store.HoldsNothing())
	}
}

func TestARefusedRangeFailsWhereItLies(t *testing.T) {
	cloud := awstest.AWS(t)
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if strings.HasPrefix(r.Header.Get("Range"), fmt.Sprintf("bytes=%d-", 5*testRange)) {
			awstest.RefuseS3(w, http.StatusServiceUnavailable, "SlowDown")
			return
		}
		emulator.ServeHTTP(w, r)
	}))
	store.SetRangeSize(testRange)
	got, err := read(t, store, stat(t, store, cloud.Put(cloud.Bucket(), "a", noise(20*testRange))))
	if len(got) != 5*testRange || txn.ReasonOf(err) != txn.StorageDown {
		t.Errorf("read %d bytes, error %v", len(got), err)
	}
}

func TestRequestsPerFile(t *testing.T) {
	cloud := awstest.AWS(t)
	for _, c := range []struct {
		name                 string
		size, read, requests int64
		unpinned             bool
	}{
		{"small", testRange, testRange, 1, false},
		{"large", 20 * testRange, 20 * testRange, 20, false},
		{"only a header", 20 * testRange, 10, 1, false},
		{"no ETag", 20 * testRange, 20 * testRange, 1, true},
	} {
		var requests atomic.Int64
		store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
			requests.Add(1)
			emulator.ServeHTTP(w, r)
		}))
		store.SetRangeSize(testRange)
		object := stat(t, storage.New(cloud.Load), cloud.Put(cloud.Bucket(), "a", noise(int(c.size))))
		if c.unpinned {
			object.ETag = ""
		}
		err := store.Each(t.Context(), slices.Repeat([]storage.Object{object}, 3), func(_ int, file *storage.File) error {
			_, err := io.CopyN(io.Discard, file, c.read)
			return err
		})
		if err != nil || requests.Load() != 3*c.requests {
			t.Errorf("%s: %d requests for 3 files, error %v", c.name, requests.Load(), err)
		}
	}
}

func TestAheadGivesLaterSmallFilesWithoutConsumingThem(t *testing.T) {
	store, folder := storage.New(nil), t.TempDir()
	store.SetRangeSize(8)
	contents := []string{"first", "too large for a range", "third", "last"}
	var objects []storage.Object
	for i, content := range contents {
		path := fmt.Sprintf("%s/%d", folder, i)
		writeFile(t, path, content)
		objects = append(objects, stat(t, store, path))
	}
	err := store.Each(t.Context(), objects, func(index int, file *storage.File) error {
		next, ok := file.Ahead(1)
		for !ok && index == 2 {
			runtime.Gosched()
			next, ok = file.Ahead(1)
		}
		if ok {
			if got, _ := io.ReadAll(next); index == 0 || string(got) != contents[index+1] || next.URI() != objects[index+1].URI {
				t.Errorf("after file %d comes %s, with %q", index, next.URI(), got)
			}
		}
		got, err := io.ReadAll(file)
		if string(got) != contents[index] {
			t.Errorf("file %d has %q", index, got)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
