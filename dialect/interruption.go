package dialect

import (
	"context"
	"time"

	"github.com/depot/depot/internal/retry"
)

// Interruption is inside an outage's error if the database had begun the work. The work may then have been the cause.
type Interruption struct {
	Err error
	// After is how long the session had lasted when it was lost. It is zero if the session outlived the error.
	After time.Duration
	// Watch keeps an idle session of the same database for so long. Its error has an Interruption if that one is lost too.
	Watch func(ctx context.Context, period time.Duration) error
}

func (i *Interruption) Error() string { return i.Err.Error() }

func (i *Interruption) Unwrap() error { return i.Err }

// PingFor calls ping now and then until the period is over, and gives its first error.
func PingFor(ctx context.Context, period time.Duration, ping func() error) error {
	for end := time.Now().Add(period); time.Now().Before(end); {
		if !retry.Sleep(ctx, min(time.Until(end), time.Second)) {
			return context.Cause(ctx)
		}
		if err := ping(); err != nil {
			return err
		}
	}
	return nil
}
