package storage_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awstest"
)

// severalParts is the size of a file that is uploaded in parts.
const severalParts = 9 << 20

func TestUploadAndCopy(t *testing.T) {
	everywhere(t, func(t *testing.T, at place) {
		for _, size := range []int{3, severalParts} {
			content, uri := noise(size), at.root+"new/a b+c%20é"
			upload := at.store.Create(t.Context(), uri)
			_, _ = io.WriteString(upload, content)
			if err := upload.Close(); err != nil {
				t.Fatal(err)
			}
			if err := at.store.Copy(t.Context(), stat(t, at.store, uri), at.root+"copy"); err != nil {
				t.Fatal(err)
			}
			if got, err := read(t, at.store, stat(t, at.store, at.root+"copy")); got != content {
				t.Errorf("read %d bytes of %d, error %v", len(got), size, err)
			}
		}
	})
}

func TestACopyWhoseSourceGoesMeanwhile(t *testing.T) {
	cloud := awstest.AWS(t)
	bucket := cloud.Bucket()
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if r.Method == http.MethodPut {
			awstest.RefuseS3(w, http.StatusBadRequest, "InvalidArgument")
			return
		}
		emulator.ServeHTTP(w, r)
	}))
	from := stat(t, store, cloud.Put(bucket, "from", "a"))
	if err := store.Copy(t.Context(), from, from.URI+"-copy"); err == nil || txn.ReasonOf(err) == txn.SourceChanged {
		t.Errorf("while the source is there: %v", err)
	}
	if err := store.Remove(t.Context(), []string{from.URI}); err != nil {
		t.Fatal(err)
	}
	if err := store.Copy(t.Context(), from, from.URI+"-copy"); txn.ReasonOf(err) != txn.SourceChanged {
		t.Errorf("once the source is gone: %v", err)
	}
}

func TestLinkOnDiskTakesOnlyTheListedObject(t *testing.T) {
	store, root := storage.New(nil), t.TempDir()+"/"
	put := func(content string) storage.Object {
		upload := store.Create(t.Context(), root+"from")
		_, _ = io.WriteString(upload, content)
		if err := upload.Close(); err != nil {
			t.Fatal(err)
		}
		return stat(t, store, root+"from")
	}
	first := put("first")
	for range 2 {
		if err := store.Link(t.Context(), first, root+"new/to"); err != nil {
			t.Fatal(err)
		}
	}
	put("the second")
	if err := store.Link(t.Context(), first, root+"new/to"); txn.ReasonOf(err) != txn.SourceChanged {
		t.Errorf("from an object that was replaced: %v", err)
	}
	if got, err := read(t, store, stat(t, store, root+"new/to")); got != "first" {
		t.Errorf("read %q, error %v", got, err)
	}
	for object, err := range store.Scan(t.Context(), root+"new/") {
		if object.URI != root+"new/to" {
			t.Error(object, err)
		}
	}
}

func TestAnAbortedUploadLeavesNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, at place) {
		upload := at.store.Create(t.Context(), at.root+"a")
		_, _ = io.WriteString(upload, "half")
		upload.Abort()
		for object, err := range at.store.Scan(t.Context(), at.root) {
			t.Error(object, err)
		}
	})

	cloud := awstest.AWS(t)
	bucket := cloud.Bucket()
	upload := storage.New(cloud.Load).Create(t.Context(), "s3://"+bucket+"/a")
	_, _ = io.WriteString(upload, noise(severalParts))
	upload.Abort()
	open, err := cloud.S3.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &bucket})
	if err != nil || len(open.Uploads) > 0 || len(cloud.Keys(bucket)) > 0 {
		t.Errorf("left %+v and %v, error %v", open, cloud.Keys(bucket), err)
	}
}

func TestAPartlyFailedDeleteIsAnError(t *testing.T) {
	for code, want := range map[string]string{"AccessDenied": "ACCESS_DENIED", "InternalError": "storage_unavailable", "NoSuchKey": ""} {
		store := storage.New(awstest.AWS(t).Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = io.WriteString(w, "<DeleteResult><Error><Key>b</Key><Code>"+code+"</Code></Error></DeleteResult>")
		}))
		if err := store.Remove(t.Context(), []string{"s3://bucket/a", "s3://bucket/b"}); outcome(err) != want {
			t.Errorf("%s: %v", code, err)
		}
	}
}

func TestAnOutageInTheMiddleOfAnUploadIsAnOutage(t *testing.T) {
	cloud := awstest.AWS(t)
	store := storage.New(cloud.Intercept(func(w http.ResponseWriter, r *http.Request, emulator http.Handler) {
		if r.URL.Query().Has("uploadId") { // the parts, and the abort
			_, _ = io.Copy(io.Discard, r.Body)
			awstest.RefuseS3(w, http.StatusServiceUnavailable, "SlowDown")
			return
		}
		emulator.ServeHTTP(w, r)
	}))
	upload := store.Create(t.Context(), "s3://"+cloud.Bucket()+"/a")
	_, _ = io.WriteString(upload, noise(severalParts))
	if err := upload.Close(); outcome(err) != "storage_unavailable" {
		t.Errorf("got %s: %v", outcome(err), err)
	}
}
