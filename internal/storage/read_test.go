package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awstest"
)

// large is the size of a file that is not fetched in one request.
const large = 3 << 20

func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content)
	return string(content)
}

func stat(t *testing.T, store *storage.Store, uri string) storage.Object {
	t.Helper()
	object, exists, err := store.Stat(t.Context(), uri, "")
	if err != nil || !exists {
		t.Fatalf("%s: exists %v, error %v", uri, exists, err)
	}
	return object
}

// read swallows errors as a careless reader would, since Each must report them all the same.
func read(t *testing.T, store *storage.Store, objects ...storage.Object) (string, error) {
	var content strings.Builder
	err := store.Each(t.Context(), objects, func(_ int, file *storage.File) error {
		_, _ = io.Copy(&content, file)
		return nil
	})
	return content.String(), err
}

func TestFilesComeWholeAndInOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, at place) {
		var objects []storage.Object
		var contents []string
		for i, size := range []int{5, 0, large, 1, 70_000} {
			contents = append(contents, noise(size))
			at.put(fmt.Sprint(i), contents[i])
			objects = append(objects, stat(t, at.store, fmt.Sprint(at.root, i)))
		}
		visited := 0
		err := at.store.Each(t.Context(), objects, func(index int, file *storage.File) error {
			want := contents[visited]
			if got, err := io.ReadAll(file); err != nil || string(got) != want || index != visited || file.BytesRead() != file.Size() {
				t.Errorf("%s at %d: read %d bytes and counted %d, error %v", file.URI(), index, len(got), file.BytesRead(), err)
			}
			tail, from := make([]byte, 10), max(len(want)-4, 0)
			if n, err := file.ReadAt(tail, int64(from)); !errors.Is(err, io.EOF) || string(tail[:n]) != want[from:] {
				t.Errorf("%s: its tail is %q, error %v", file.URI(), tail[:n], err)
			}
			visited++
			return nil
		})
		if err != nil || visited != len(objects) {
			t.Errorf("visited %d, error %v", visited, err)
		}
	})
}

func TestAChangedFileIsNoticed(t *testing.T) {
	everywhere(t, func(t *testing.T, at place) {
		for _, size := range []int{10, large} {
			at.put("a", noise(size))
			object := stat(t, at.store, at.root+"a")
			at.put("a", noise(size+1))
			if _, err := read(t, at.store, object); txn.ReasonOf(err) != txn.SourceChanged {
				t.Errorf("replaced: %v", err)
			}
			if err := at.store.Remove(t.Context(), []string{object.URI, at.root + "never"}); err != nil {
				t.Fatal(err)
			}
			if _, err := read(t, at.store, object); txn.ReasonOf(err) != txn.SourceChanged {
				t.Errorf("removed: %v", err)
			}
		}
	})
}

func TestALocalFileThatChangesWhileItIsRead(t *testing.T) {
	path, store := t.TempDir()+"/a", storage.New(nil)
	writeFile(t, path, noise(large))
	err := store.Each(t.Context(), []storage.Object{stat(t, store, path)}, func(_ int, file *storage.File) error {
		_, _ = file.Read(make([]byte, 10))
		writeFile(t, path, "shorter")
		_, err := io.ReadAll(file)
		return fmt.Errorf("the file seems cut short: %s", outcome(err))
	})
	if txn.ReasonOf(err) != txn.SourceChanged {
		t.Error(err)
	}
}

func TestAVersionIsReadAfterItWasReplaced(t *testing.T) {
	cloud := awstest.AWS(t)
	bucket := cloud.Bucket()
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		get := r.Clone(r.Context())
		get.Method = http.MethodGet // the emulator's HEAD ignores the version
		emulator.ServeHTTP(w, get)
	}))
	_, err := cloud.S3.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	if err != nil {
		t.Fatal(err)
	}
	old, err := cloud.S3.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: new("a"), Body: strings.NewReader("old")})
	if err != nil {
		t.Fatal(err)
	}
	object, _, err := store.Stat(t.Context(), cloud.Put(bucket, "a", "newer"), *old.VersionId)
	if got, readErr := read(t, store, object); got != "old" {
		t.Errorf("got %q, errors %v and %v", got, err, readErr)
	}
}

func TestABrokenDownloadIsResumed(t *testing.T) {
	cloud := awstest.AWS(t)
	for _, c := range []struct {
		size, each int
		want       string
	}{{1000, 130, ""}, {large, 400_000, ""}, {1000, 0, "storage_unavailable"}, {large, 0, "storage_unavailable"}} {
		content := noise(c.size)
		store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
			whole := httptest.NewRecorder()
			emulator.ServeHTTP(whole, r)
			maps.Copy(w.Header(), whole.Header())
			w.WriteHeader(whole.Code)
			_, _ = w.Write(whole.Body.Next(c.each)) // less than Content-Length, so the connection is cut
		}))
		got, err := read(t, store, stat(t, store, cloud.Put(cloud.Bucket(), "a", content)))
		if outcome(err) != c.want || err == nil && got != content || errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%+v: read %d bytes, error %v", c, len(got), err)
		}
	}
}

func TestFetchingAheadIsBounded(t *testing.T) {
	cloud := awstest.AWS(t)
	for size, want := range map[int]int64{10: 96, 1 << 20: 16} {
		var requests atomic.Int64
		reached := make(chan struct{})
		store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
			if requests.Add(1) == want {
				close(reached)
			}
			select {
			case <-reached:
			case <-time.After(30 * time.Second):
			}
			emulator.ServeHTTP(w, r)
		}))
		object := stat(t, storage.New(cloud.Load), cloud.Put(cloud.Bucket(), "a", noise(size)))
		enough := errors.New("enough")
		err := store.Each(t.Context(), slices.Repeat([]storage.Object{object}, 500), func(int, *storage.File) error { return enough })
		if !errors.Is(err, enough) || requests.Load() != want {
			t.Errorf("files of %d bytes: %d requests at once, want %d; error %v", size, requests.Load(), want, err)
		}
	}
}

func TestRefusalsAreClassified(t *testing.T) {
	cloud := awstest.AWS(t)
	for _, c := range []struct {
		status     int
		code, want string
	}{
		{503, "SlowDown", "storage_unavailable"},
		{502, "", "storage_unavailable"},
		{0, "", "storage_unavailable"},
		{400, "ExpiredToken", "credentials"},
		{403, "InvalidAccessKeyId", "credentials"},
		{403, "AccessDenied", "ACCESS_DENIED"},
		{403, "InvalidObjectState", "ACCESS_DENIED"},
		{400, "InvalidBucketName", "INVALID_URI"},
		{400, "Novel", "unknown"},
	} {
		store := storage.New(cloud.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			if c.status == 0 {
				panic(http.ErrAbortHandler)
			}
			awstest.RefuseS3(w, c.status, c.code)
		}))
		_, findErr := store.Find(t.Context(), storage.Search{URI: "s3://bucket/a"})
		_, _, versionErr := store.Stat(t.Context(), "s3://bucket/a", "v1")
		_, readErr := read(t, store, storage.Object{URI: "s3://bucket/a", Size: 1})
		for _, err := range []error{findErr, versionErr, readErr, store.Create(t.Context(), "s3://bucket/a").Close()} {
			if outcome(err) != c.want {
				t.Errorf("%+v: %s: %v", c, outcome(err), err)
			}
		}
	}
}

func TestMissingCredentialsAreAnOutage(t *testing.T) {
	config := awstest.AWS(t).Config.Copy()
	config.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, errors.New("no role")
	})
	store := storage.New(func(context.Context) (aws.Config, error) { return config, nil })
	if _, _, err := store.Stat(t.Context(), "s3://bucket/a", ""); txn.ReasonOf(err) != txn.Credentials {
		t.Error(err)
	}
}

func TestABucketInAnotherRegion(t *testing.T) {
	cloud := awstest.AWS(t)
	bucket := cloud.Bucket()
	var redirects atomic.Int64
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-west-2/") {
			emulator.ServeHTTP(w, r)
			return
		}
		redirects.Add(1)
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
		awstest.RefuseS3(w, http.StatusMovedPermanently, "PermanentRedirect")
	}))
	upload := store.Create(t.Context(), "s3://"+bucket+"/a")
	_, _ = io.Copy(upload, bytes.NewBufferString("far"))
	if err := upload.Close(); err != nil {
		t.Fatal(err)
	}
	if got, err := read(t, store, stat(t, store, "s3://"+bucket+"/a")); got != "far" || redirects.Load() != 1 {
		t.Errorf("got %q after %d redirects, error %v", got, redirects.Load(), err)
	}
}

// BenchmarkSmallFiles reads 2,000 small files with 20 ms added to each request.
func BenchmarkSmallFiles(b *testing.B) {
	content := []byte(noise(30_000))
	store := storage.New(awstest.AWS(b).Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		time.Sleep(20 * time.Millisecond)
		_, _ = w.Write(content)
	}))
	objects := slices.Repeat([]storage.Object{{URI: "s3://bucket/a", Size: int64(len(content))}}, 2000)
	for b.Loop() {
		if err := store.Each(b.Context(), objects, func(int, *storage.File) error { return nil }); err != nil {
			b.Fatal(err)
		}
	}
}
