package storage_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// place is an empty folder in a store.
type place struct {
	store *storage.Store
	root  string
	put   func(path, content string)
}

func everywhere(t *testing.T, test func(*testing.T, place)) {
	t.Run("s3", func(t *testing.T) {
		cloud := awstest.AWS(t)
		bucket := cloud.Bucket()
		test(t, place{storage.New(cloud.Load), "s3://" + bucket + "/", func(key, content string) { cloud.Put(bucket, key, content) }})
	})
	for name, at := range map[string]func(dir string) (*storage.Store, string){
		"path":     func(dir string) (*storage.Store, string) { return storage.New(nil), dir + "/b/" },
		"file URI": func(dir string) (*storage.Store, string) { return storage.New(nil), "file://" + dir + "/b/" },
		"emulated": func(dir string) (*storage.Store, string) { return storage.Local(dir), "s3://b/" },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			store, root := at(dir)
			test(t, place{store, root, func(path, content string) { writeFile(t, filepath.Join(dir, "b", path), content) }})
		})
	}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
}

// outcome is an error's code or reason.
func outcome(err error) string {
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		return string(failure.Code)
	} else if err != nil {
		return string(txn.ReasonOf(err))
	}
	return ""
}

// find renders what a search finds, as "schema: path path; schema: path", or else its outcome.
func find(t *testing.T, store *storage.Store, root string, search storage.Search) string {
	search.URI, search.DatasetID = root+search.URI, "d1"
	search.Schemas = []string{"pet.Dog", "pet.DogChange", "pet.Visit", "pet.Dog.Toy", "shop.Sale"}
	search.Writable = []string{"shop.Sale", "pet.DogChange", "pet.Dog", "pet.Dog.Toy"}
	sets, err := store.Find(t.Context(), search)
	if err != nil {
		t.Log(err)
		return outcome(err)
	}
	var rendered []string
	for _, set := range sets {
		text := set.Schema + ":"
		for _, object := range set.Objects {
			text += " " + strings.TrimPrefix(object.URI, root)
		}
		rendered = append(rendered, text)
	}
	return strings.Join(rendered, "; ")
}

func TestLayouts(t *testing.T) {
	const dog = "pet.Dog"
	type search = storage.Search
	cases := map[string]struct {
		search
		want string
	}{
		"a file":                          {search{URI: "flat/a.json", Target: dog}, "pet.Dog: flat/a.json"},
		"a file with a trailing slash":    {search{URI: "flat/a.json/", Target: dog}, "pet.Dog: flat/a.json"},
		"a hidden file by name":           {search{URI: "flat/_x.json", Target: dog}, "pet.Dog: flat/_x.json"},
		"an empty file by name":           {search{URI: "flat/empty", Target: dog}, "pet.Dog: flat/empty"},
		"a literal name":                  {search{URI: "odd/a b+c%20é", Target: dog}, "pet.Dog: odd/a b+c%20é"},
		"a literal name in a folder":      {search{URI: "odd", Target: dog}, "pet.Dog: odd/a b+c%20é"},
		"a folder, in name order":         {search{URI: "flat", Target: dog}, "pet.Dog: flat/a-b.txt flat/a.json flat/a/c.json"},
		"a hidden folder by name":         {search{URI: "flat/.git/", Target: dog}, "pet.Dog: flat/.git/x"},
		"a suffix":                        {search{URI: "flat/", Target: dog, Suffix: ".json"}, "pet.Dog: flat/a.json flat/a/c.json"},
		"a pattern":                       {search{URI: "flat", Target: dog, Pattern: regexp.MustCompile("^a/")}, "pet.Dog: flat/a/c.json"},
		"a pattern in a schema folder":    {search{URI: "day1", Pattern: regexp.MustCompile("^pet/Dog/1$")}, "pet.Dog: day1/pet/Dog/1"},
		"partitions are not schemas":      {search{URI: "hive", Target: dog}, "pet.Dog: hive/pet=Dog/k=../b"},
		"partitions in a schema's folder": {search{URI: "day2"}, "pet.Dog: day2/pet/Dog/Toy=1/a"},
		"part of a name":                  {search{URI: "fla", Target: dog}, ""},
		"explicit, but a folder":          {search{URI: "flat", Target: dog, Layout: txn.PathExplicit}, ""},
		"direct, but a file":              {search{URI: "flat/a.json", Target: dog, Layout: txn.PathDirect}, ""},
		"the target's schema folder":      {search{URI: "day1", Target: dog}, "pet.Dog: day1/pet/Dog/1"},
		"only another schema's folder":    {search{URI: "day10", Target: "shop.Sale"}, ""},
		"direct over schema folders":      {search{URI: "day10", Target: "shop.Sale", Layout: txn.PathDirect}, "shop.Sale: day10/pet/Dog/1"},
		"every writable schema":           {search{URI: "day1"}, "pet.Dog: day1/pet/Dog/1; pet.Dog.Toy: day1/pet/Dog/Toy/4; pet.DogChange: day1/pet/DogChange/2"},
		"dataset and schema":              {search{URI: "lake", Layout: txn.PathDatasetSchema}, "shop.Sale: lake/d1/shop/Sale/1"},
		"a schema's folder":               {search{URI: "day1/pet/DogChange"}, "pet.DogChange: day1/pet/DogChange/2"},
		"a file in a schema's folder":     {search{URI: "day1/pet/Dog/Toy/4"}, "pet.Dog.Toy: day1/pet/Dog/Toy/4"},
		"an unwritable schema's file":     {search{URI: "day1/pet/Visit/3"}, "INVALID_REQUEST"},
		"no way to tell the target":       {search{URI: "flat"}, "INVALID_REQUEST"},
		"no target and no files":          {search{URI: "nothing"}, ""},
	}
	everywhere(t, func(t *testing.T, at place) {
		for _, path := range []string{
			"flat/a.json", "flat/a-b.txt", "flat/a/c.json", "flat/_x.json", "flat/.git/x", "flat/a/_tmp/y", "flat/pet/Dog/_SUCCESS", "flatter/z",
			"odd/a b+c%20é", "day1/pet/Dog/1", "day1/pet/DogChange/2", "day1/pet/Visit/3", "day1/pet/Dog/Toy/4", "day1/stray",
			"day10/pet/Dog/1", "lake/d1/shop/Sale/1", "lake/d2/shop/Sale/1",
			"hive/_day=1/a", "hive/_day=1/_a=b", "hive/.tmp=1/a", "hive/pet=Dog/k=../b", "day2/pet/Dog/Toy=1/a",
		} {
			at.put(path, "x")
		}
		at.put("flat/empty", "")
		for name, c := range cases {
			if got := find(t, at.store, at.root, c.search); got != c.want {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		}
	})
}

func TestAnUnknownTargetShowsBothWaysOut(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir+"/a.json", "x")
	_, err := storage.New(nil).Find(t.Context(), storage.Search{URI: dir, Writable: []string{"pet.Dog", "pet.Cat"}})
	if text := fmt.Sprint(err); !strings.Contains(text, `"target" to the action (one of pet.Cat, pet.Dog)`) || !strings.Contains(text, dir+"/<namespace>/<Name>/") {
		t.Error(text)
	}
}

func TestListStartsAfterAFile(t *testing.T) {
	everywhere(t, func(t *testing.T, at place) {
		for _, path := range []string{"t/1", "t/2/a", "t/2/b", "t/3", "t/_4", "t2/5"} {
			at.put(path, "x")
		}
		for _, after := range []string{"2/a", at.root + "t/2/a"} {
			var got []string
			for object, err := range at.store.List(t.Context(), at.root+"t", after) {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, object.URI)
			}
			if diff := cmp.Diff([]string{at.root + "t/2/b", at.root + "t/3"}, got); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir+"/elsewhere/a", "x")
	writeFile(t, dir+"/in/b", "x")
	if err := errors.Join(os.Symlink("../elsewhere", dir+"/in/linked"), os.Symlink(".", dir+"/in/circle")); err != nil {
		t.Fatal(err)
	}
	if got := find(t, storage.New(nil), dir+"/", storage.Search{URI: "in", Target: "pet.Dog"}); got != "pet.Dog: in/b in/linked/a" {
		t.Error(got)
	}
}

func TestAFolderMarkerIsNotTheFile(t *testing.T) {
	cloud := awstest.AWS(t)
	bucket := cloud.Bucket()
	cloud.Put(bucket, "day1", "")
	cloud.Put(bucket, "day1/a", "x")
	if got := find(t, storage.New(cloud.Load), "s3://"+bucket+"/", storage.Search{URI: "day1", Target: "pet.Dog"}); got != "pet.Dog: day1/a" {
		t.Error(got)
	}
}

func TestAMissingBucket(t *testing.T) {
	store := storage.New(awstest.AWS(t).Load)
	for _, layout := range append(txn.PathFormats, "") {
		if got := find(t, store, "s3://no-such-bucket/", storage.Search{URI: "a", Layout: layout}); got != "SOURCE_NOT_FOUND" {
			t.Errorf("layout %q: %s", layout, got)
		}
	}
}

func TestASmallFolderCostsTwoRequestsAndThreeForEachFolderAbove(t *testing.T) {
	cloud := awstest.AWS(t)
	bucket := cloud.Bucket()
	cloud.Put(bucket, "in/shop/Sale/1", "x")
	var requests atomic.Int64
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		requests.Add(1)
		emulator.ServeHTTP(w, r)
	}))
	if got := find(t, store, "s3://"+bucket+"/", storage.Search{URI: "in"}); got != "shop.Sale: in/shop/Sale/1" || requests.Load() != 2+3 {
		t.Errorf("found %q in %d requests", got, requests.Load())
	}
}

func TestAnEndlessFolder(t *testing.T) {
	cloud := awstest.AWS(t)
	bucket := cloud.Bucket()
	cloud.Put(bucket, "mixed/pet/Dog/1", "x")
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		prefix := r.URL.Query().Get("prefix")
		if prefix != "mixed/" && prefix != "flat/" {
			emulator.ServeHTTP(w, r)
			return
		}
		start, _ := strconv.Atoi(r.URL.Query().Get("continuation-token"))
		page := fmt.Appendf(nil, "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>%d</NextContinuationToken>", start+1000)
		for i := range 1000 {
			page = fmt.Appendf(page, "<Contents><Key>%s%09d</Key><Size>1</Size></Contents>", prefix, start+i)
		}
		_, _ = w.Write(append(page, "</ListBucketResult>"...))
	}))
	for uri, want := range map[string]string{"flat": "LIMIT_EXCEEDED", "mixed": "pet.Dog: mixed/pet/Dog/1"} {
		if got := find(t, store, "s3://"+bucket+"/", storage.Search{URI: uri, Target: "pet.Dog"}); got != want {
			t.Errorf("%s: got %q, want %q", uri, got, want)
		}
	}
}

func TestARoleLimitedToAPrefix(t *testing.T) {
	cloud := awstest.AWS(t)
	bucket := cloud.Bucket()
	cloud.Put(bucket, "in/day1/a", "x")
	cloud.Put(bucket, "private/a", "x")
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if strings.HasPrefix(r.URL.Query().Get("prefix"), "in/") || strings.HasSuffix(r.URL.Path, "/in/day1/a") {
			emulator.ServeHTTP(w, r)
		} else {
			awstest.RefuseS3(w, http.StatusForbidden, "AccessDenied")
		}
	}))
	const found = "pet.Dog: in/day1/a"
	for uri, want := range map[string]string{"in": found, "in/day1": found, "in/day1/a": found, "in/day2": "", "private/a": "ACCESS_DENIED"} {
		if got := find(t, store, "s3://"+bucket+"/", storage.Search{URI: uri, Target: "pet.Dog"}); got != want {
			t.Errorf("%s: got %q, want %q", uri, got, want)
		}
	}
}
