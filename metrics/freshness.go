package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// TableLoaded records a table's successful load, which is also a success of its dataset.
func (m *Metrics) TableLoaded(dataset, target string, at time.Time) {
	m.tableLastSuccess.advance(at, dataset, target)
	m.lastSuccess.advance(at, dataset)
}

// TriggerSucceeded records that a trigger's transaction has committed.
func (m *Metrics) TriggerSucceeded(trigger string, at time.Time) {
	m.triggerLastSuccess.advance(at, trigger)
}

// timestamps is a gauge that never goes back, since a stored time may be read just as a newer commit ends.
type timestamps struct {
	gauges *prometheus.GaugeVec

	mu     sync.Mutex
	latest map[prometheus.Gauge]time.Time
}

func newTimestamps(gauges *prometheus.GaugeVec) *timestamps {
	return &timestamps{gauges: gauges, latest: map[prometheus.Gauge]time.Time{}}
}

// advance makes no series for the zero time, which means never.
func (t *timestamps) advance(at time.Time, labels ...string) {
	if at.IsZero() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if gauge := t.gauges.WithLabelValues(labels...); at.After(t.latest[gauge]) {
		t.latest[gauge] = at
		gauge.Set(float64(at.UnixMilli()) / 1000)
	}
}
