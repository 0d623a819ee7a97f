//go:build unix

package fault

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/workertest"
)

// faultInjector is a proxy to the emulator that now and then fails as SQS and S3 are allowed to.
type faultInjector struct {
	down, disabled atomic.Bool

	mutex  sync.Mutex
	random *rand.Rand
	counts map[string]int
}

func newFaultInjector(seed uint64) *faultInjector {
	return &faultInjector{random: rand.New(rand.NewPCG(seed, 1)), counts: map[string]int{}}
}

// inject decides whether to inject the named fault this time. It does once in 40.
func (f *faultInjector) inject(name string) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	happens := f.random.IntN(40) == 0 && !f.disabled.Load()
	if happens {
		f.counts[name]++
	}
	return happens
}

func (f *faultInjector) String() string {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return tally(f.counts)
}

// serve is a workertest.Hook. The call has no name if it is to S3.
func (f *faultInjector) serve(call string, reply http.ResponseWriter, request *http.Request, emulator http.Handler) {
	switch isS3 := call == ""; {
	case isS3 && (f.down.Load() || f.inject("S3 answers 500")):
		awstest.RefuseS3(reply, http.StatusInternalServerError, "InternalError")
	case isS3 && f.inject("S3 throttles"):
		awstest.RefuseS3(reply, http.StatusServiceUnavailable, "SlowDown")
	case !isS3 && (f.down.Load() || f.inject("SQS answers 500")):
		workertest.Refuse(reply, http.StatusInternalServerError, "InternalError", "")
	case !isS3 && f.inject("SQS throttles"):
		workertest.Refuse(reply, http.StatusBadRequest, "RequestThrottled", "")
	case f.inject("a call takes effect and its reply is lost"):
		emulator.ServeHTTP(httptest.NewRecorder(), request)
		panic(http.ErrAbortHandler)
	case strings.HasSuffix(call, "Batch"):
		f.serveBatch(call, reply, request, emulator)
	default:
		emulator.ServeHTTP(reply, request)
	}
}

type entryFailure struct {
	ID      jsontext.Value `json:"Id"`
	Code    string
	Message string
}

func (f *faultInjector) serveBatch(call string, reply http.ResponseWriter, request *http.Request, emulator http.Handler) {
	var batch struct {
		URL     string `json:"QueueUrl"`
		Entries []map[string]jsontext.Value
	}
	if json.UnmarshalRead(request.Body, &batch) != nil {
		panic(http.ErrAbortHandler) // The worker was killed as it sent.
	}
	var failed []entryFailure
	batch.Entries = slices.DeleteFunc(batch.Entries, func(entry map[string]jsontext.Value) bool {
		if f.inject("an entry of a batch fails") {
			failed = append(failed, entryFailure{ID: entry["Id"], Code: "InternalError"})
			return true
		}
		return call == "DeleteMessageBatch" && f.inject("a deleted message comes again")
	})
	var answer struct {
		Successful []jsontext.Value
		Failed     []entryFailure
	}
	if len(batch.Entries) > 0 {
		rest, _ := json.Marshal(batch)
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(rest)), int64(len(rest))
		recorded := httptest.NewRecorder()
		emulator.ServeHTTP(recorded, request)
		if recorded.Code != http.StatusOK || json.UnmarshalRead(recorded.Body, &answer) != nil {
			panic(http.ErrAbortHandler)
		}
	}
	answer.Failed = append(answer.Failed, failed...)
	_ = json.MarshalWrite(reply, answer)
}
