//go:build unix

package fault

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/depot/depot/test/workertest"
)

var levelSize = flag.Int("level", 0, "how many transactions TestWorkerStaysLevel sends; at least 5000")

// The first fifth of the transactions warms the worker up. The rest may add no more than the noise.
func TestWorkerStaysLevel(t *testing.T) {
	if *levelSize == 0 {
		t.Skip("this takes minutes: run make soak")
	}
	s := newStack(t, "", workertest.Options{})
	worker := s.spawn(setup{})
	metric := func(series string, unit float64) func() float64 {
		return func() float64 { return worker.metric(series) / unit }
	}
	query := func(sql string) func() float64 { return func() float64 { return float64(s.number(sql)) } }
	gauges := []struct {
		name  string
		read  func() float64
		noise float64
	}{
		{"heap goal, MiB", metric("go_memstats_next_gc_bytes", 1<<20), 8},
		{"goroutines", metric("go_goroutines", 1), 20},
		{"open files", metric("process_open_fds", 1), 20},
		{"database connections", query("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename <> user"), 12},
		{"catalogs, KiB", query("SELECT sum(pg_relation_size(oid))::bigint / 1024 FROM pg_class WHERE relnamespace = 'pg_catalog'::regnamespace AND NOT relisshared AND relname !~ '^pg_statistic'"), 0},
	}
	const wave = 500
	readings, file := make([][]float64, len(gauges)), s.appendFile("file", 3)
	sent := 0
	for _, until := range []int{*levelSize / 5, *levelSize} {
		for sent < until {
			for range wave {
				id := fmt.Sprint("t", sent)
				action := []string{file, appendNote(id), upsert("p.Count", fmt.Sprintf(`{"id":%d,"count":%d}`, sent%97, sent))}[min(sent%10, 1+sent%2)]
				s.Send(request(id, action))
				sent++
			}
			s.AwaitEmpty()
			equal(t, "results", len(s.take(s.Results)), wave)
		}
		time.Sleep(25 * time.Second) // Idle HTTP connections, each with its goroutines, are closed by then.
		for i, gauge := range gauges {
			readings[i] = append(readings[i], gauge.read())
		}
	}
	equal(t, "successes", worker.metric(`depot_transactions_total{dataset="shop",status="SUCCEEDED"}`), float64(sent))
	t.Logf("%-22s %8d %8d", "after", *levelSize/5, sent)
	for i, gauge := range gauges {
		warm, last := readings[i][0], readings[i][1]
		t.Logf("%-22s %8.0f %8.0f", gauge.name, warm, last)
		if last > warm+gauge.noise {
			t.Errorf("%s grew by more than %v", gauge.name, gauge.noise)
		}
	}
}
