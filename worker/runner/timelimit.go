package runner

import (
	"context"
	"errors"
	"time"

	"github.com/depot/depot/internal/txn"
)

// timeLimit is worker.timeout for one attempt. Time spent waiting for the scheduler does not count.
type timeLimit struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	deadline time.Time
}

type timedOut struct{ limit time.Duration }

func (timedOut) Error() string { return "the attempt took too long" }

func withTimeLimit(ctx context.Context, limit time.Duration) (context.Context, *timeLimit) {
	l := &timeLimit{deadline: time.Now().Add(limit)}
	l.ctx, l.cancel = context.WithCancelCause(ctx)
	l.timer = time.AfterFunc(limit, func() { l.cancel(timedOut{limit}) })
	return l.ctx, l
}

func (l *timeLimit) pause() (resume func()) {
	l.timer.Stop()
	left := time.Until(l.deadline)
	return func() {
		l.deadline = time.Now().Add(left)
		l.timer.Reset(left)
	}
}

func (l *timeLimit) stop() {
	l.timer.Stop()
	l.cancel(nil)
}

// explain gives TIMEOUT in place of an error that the limit caused.
func (l *timeLimit) explain(err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[timedOut](context.Cause(l.ctx)); ok {
		return txn.Errorf(txn.Timeout, "The attempt took longer than %s and was rolled back: split the work, or raise worker.timeout", cause.limit)
	}
	return err
}
