package worker

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/metrics"
)

func newBackoff() retry.Backoff { return retry.NewBackoff(100*time.Millisecond, 10*time.Second) }

// retryCall repeats a call to AWS until it works, fails with one of the final errors, or ctx ends.
func (w *Worker) retryCall(ctx context.Context, about slog.Attr, kind metrics.Call, call func() error, final ...error) error {
	for backoff := newBackoff(); ; {
		err := call()
		if err == nil || ctx.Err() != nil {
			return err
		}
		w.Metrics.CallFailed(kind)
		if slices.ContainsFunc(final, func(target error) bool { return errors.Is(err, target) }) {
			return err
		}
		w.Log.Warn("a call to AWS failed and will be repeated", about, "call", kind, "error", err)
		if !backoff.Wait(ctx) {
			return err
		}
	}
}
