package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/depot/depot/test/workertest"
)

func tenRows(batch int) string {
	rows := make([]string, 10)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id":"%d","name":"name %d"}`, batch*10+i, batch)
	}
	return `{"dataset":"shop","actions":[{"operation":"UPSERT","target":"p.Item","data":[` + strings.Join(rows, ",") + `]}]}`
}

// Full batches make 0.3 calls for each message: a receive, a send and a delete for every ten.
func BenchmarkBacklog(b *testing.B) {
	for _, latency := range []time.Duration{0, 20 * time.Millisecond} {
		b.Run(fmt.Sprint("latency=", latency), func(b *testing.B) {
			h := workertest.New(b, workertest.Options{})
			for i := range b.N {
				h.Send(tenRows(i))
			}
			var calls atomic.Int64
			b.ResetTimer()
			h.Start(func(_ string, w http.ResponseWriter, r *http.Request, emulator http.Handler) {
				calls.Add(1)
				time.Sleep(latency)
				emulator.ServeHTTP(w, r)
			})
			h.AwaitEmpty()
			b.StopTimer()
			b.ReportMetric(float64(calls.Load())/float64(b.N), "calls/op")
		})
	}
}

func BenchmarkIdleWorker(b *testing.B) {
	h := workertest.New(b, workertest.Options{})
	h.Start(nil)
	for i := 0; b.Loop(); i++ {
		h.Send(tenRows(i))
		h.Result()
	}
}
