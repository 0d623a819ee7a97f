//go:build unix

package fault

import (
	"bytes"
	"fmt"
	"io"
	"maps"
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

// weather stands in front of the emulator, and does now and then what SQS and S3 are allowed to do.
type weather struct {
	down, calm atomic.Bool

	mutex  sync.Mutex
	dice   *rand.Rand
	counts map[string]int
}

func newWeather(seed uint64) *weather {
	return &weather{dice: rand.New(rand.NewPCG(seed, 1)), counts: map[string]int{}}
}

// brings decides whether the mishap happens this time. It does once in 40.
func (w *weather) brings(mishap string) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	happens := w.dice.IntN(40) == 0 && !w.calm.Load()
	if happens {
		w.counts[mishap]++
	}
	return happens
}

func (w *weather) String() string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var text strings.Builder
	for _, mishap := range slices.Sorted(maps.Keys(w.counts)) {
		fmt.Fprintf(&text, "\n%6d × %s", w.counts[mishap], mishap)
	}
	return text.String()
}

// serve is a workertest.Hook. The call has no name if it is to S3.
func (w *weather) serve(call string, reply http.ResponseWriter, request *http.Request, emulator http.Handler) {
	switch isS3 := call == ""; {
	case isS3 && (w.down.Load() || w.brings("S3 answers 500")):
		awstest.RefuseS3(reply, http.StatusInternalServerError, "InternalError")
	case isS3 && w.brings("S3 throttles"):
		awstest.RefuseS3(reply, http.StatusServiceUnavailable, "SlowDown")
	case !isS3 && (w.down.Load() || w.brings("SQS answers 500")):
		workertest.Refuse(reply, http.StatusInternalServerError, "InternalError", "")
	case !isS3 && w.brings("SQS throttles"):
		workertest.Refuse(reply, http.StatusBadRequest, "RequestThrottled", "")
	case w.brings("a call takes effect and its reply is lost"):
		emulator.ServeHTTP(httptest.NewRecorder(), request)
		panic(http.ErrAbortHandler)
	case strings.HasSuffix(call, "Batch"):
		w.serveBatch(call, reply, request, emulator)
	default:
		emulator.ServeHTTP(reply, request)
	}
}

type entryFailure struct {
	ID      jsontext.Value `json:"Id"`
	Code    string
	Message string
}

func (w *weather) serveBatch(call string, reply http.ResponseWriter, request *http.Request, emulator http.Handler) {
	var batch struct {
		URL     string `json:"QueueUrl"`
		Entries []map[string]jsontext.Value
	}
	if json.UnmarshalRead(request.Body, &batch) != nil {
		panic(http.ErrAbortHandler) // The worker was killed as it sent.
	}
	var failed []entryFailure
	batch.Entries = slices.DeleteFunc(batch.Entries, func(entry map[string]jsontext.Value) bool {
		if w.brings("an entry of a batch fails") {
			failed = append(failed, entryFailure{ID: entry["Id"], Code: "InternalError"})
			return true
		}
		return call == "DeleteMessageBatch" && w.brings("a deleted message comes again")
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
