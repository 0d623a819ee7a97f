package runner

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
)

// billedStore notes when it is asked.
type billedStore struct {
	dialect.Engine
	reports []time.Time
}

func (*billedStore) Capabilities() dialect.Capabilities {
	return dialect.Capabilities{ReportEvery: 5 * time.Second}
}

func (s *billedStore) Report(context.Context, *catalog.Dataset, []dialect.Heartbeat) ([]string, error) {
	s.reports = append(s.reports, time.Now())
	return nil, nil
}

func TestReportsKeepToTheEnginesInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, r := &billedStore{}, startReporter(slog.New(slog.DiscardHandler))
		for range 60 {
			_, stop := r.watch(t.Context(), &transaction{engine: store, progress: &progress{}})
			defer stop()
			time.Sleep(time.Second)
		}
		r.close()
		if len(store.reports) < 11 {
			t.Errorf("%d reports in a minute", len(store.reports))
		}
		for i, at := range store.reports[1:] {
			if gap := at.Sub(store.reports[i]); gap < 5*time.Second {
				t.Errorf("two reports were %s apart", gap)
			}
		}
	})
}
