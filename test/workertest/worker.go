package workertest

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/metrics"
	"github.com/depot/depot/worker"
	"github.com/depot/depot/worker/runner"
)

// Worker is a running worker. It is stopped with the test.
type Worker struct {
	*worker.Worker
	// Stop does what SIGTERM does, and waits for the end.
	Stop func()

	rig     *Harness
	logPath string
}

// Start starts a worker with the config as it now is. The hook may be nil.
func (r *Harness) Start(hook Hook) *Worker {
	r.t.Helper()
	c, config := r.Catalog(), r.Through(hook)
	logFile, err := os.Create(filepath.Join(r.t.TempDir(), "log"))
	r.check(err)
	log := slog.New(slog.NewTextHandler(logFile, &slog.HandlerOptions{Level: slog.LevelDebug}))
	measures, store := metrics.New(c, "test"), storage.New(func(context.Context) (aws.Config, error) { return config, nil })
	w := &Worker{rig: r, logPath: logFile.Name(), Worker: worker.New(worker.Options{
		Catalog: c, AWS: config, Store: store, Metrics: measures, Log: log,
		Runner: r.Runner(c, runner.Options{Store: store, Observer: measures, Log: log, RetryForever: true}),
	})}
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := w.Run(ctx); err != nil {
			r.t.Errorf("the worker failed: %v", err)
		}
	})
	w.Stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(func() {
		if w.Stop(); r.t.Failed() {
			r.t.Log(w.Logged())
		}
		_ = logFile.Close()
	})
	return w
}

// Logged is the worker's log so far, at every level.
func (w *Worker) Logged() string {
	text, err := os.ReadFile(w.logPath)
	w.rig.check(err)
	return string(text)
}

// Scrape is the text of /metrics.
func (w *Worker) Scrape() string {
	reply := httptest.NewRecorder()
	w.Metrics.Handler(w.Ready).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return reply.Body.String()
}

// AwaitMetric returns once /metrics has the line.
func (w *Worker) AwaitMetric(line string) {
	w.rig.t.Helper()
	w.rig.Await(line, func() bool { return strings.Contains(w.Scrape(), "\n"+line+"\n") })
}
