// Command bench measures the depot binary beside hand-written SQL, other loaders and pgbench, on a private Postgres
// and an AWS emulator, and checks the rows that each of them loaded. It needs Linux, psql and pgbench.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
)

func main() {
	b := &bench{}
	only := flag.String("only", "", "run the parts that match this `regexp`: everyday, peers, bulk, rejects, scale, history, files, s3, throughput, latency, triggers, backlog")
	flag.StringVar(&b.other, "other", "", "also time a trigger with the depot binary at this absolute `path`, such as the last release")
	flag.StringVar(&b.chart, "chart", "", "write an SVG chart of the peers part to this `path`")
	flag.IntVar(&b.rows, "rows", 500_000, "rows in a bulk load; the large one has ten times as many")
	flag.IntVar(&b.events, "events", 2000, "events in a trigger's backlog, with a delay on S3")
	flag.IntVar(&b.rounds, "rounds", 3, "how often each figure is measured; the median counts")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if err := b.run(regexp.MustCompile(*only)); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(only *regexp.Regexp) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cleanUp, err := b.start(ctx)
	defer cleanUp()
	if err != nil {
		return err
	}
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"everyday", b.everyday}, {"peers", b.peers}, {"bulk", b.bulk}, {"rejects", b.rejects}, {"scale", b.scale}, {"history", b.history}, {"files", b.files}, {"s3", b.s3},
		{"throughput", b.throughput}, {"latency", b.latency}, {"triggers", b.triggers}, {"backlog", b.backlog},
	} {
		if only.MatchString(part.name) {
			log.Println("measuring", part.name)
			if err := part.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
	}
	return b.report()
}

// figure is one line of the report.
type figure struct {
	work, measured, beside string
	ratio                  float64
	// atMost or atLeast is the target for the ratio, if it has one.
	atMost, atLeast float64
}

// compare notes a time beside another.
func (b *bench) compare(work string, measured samples, name string, beside samples, atMost float64) {
	b.figures = append(b.figures, figure{
		work: work, measured: measured.String(), beside: name + ", " + beside.String(),
		ratio: measured.median().Seconds() / beside.median().Seconds(), atMost: atMost,
	})
}

func (b *bench) report() error {
	t := table.NewWriter()
	t.AppendHeader(table.Row{"Work", "Measured", "Beside", "Ratio", "Target"})
	missed := 0
	for _, f := range b.figures {
		var target string
		if f.atMost > 0 {
			target = fmt.Sprintf("at most %g", f.atMost)
		} else if f.atLeast > 0 {
			target = fmt.Sprintf("at least %g", f.atLeast)
		}
		if f.atMost > 0 && f.ratio > f.atMost || f.ratio < f.atLeast {
			target, missed = target+", **missed**", missed+1
		}
		t.AppendRow(table.Row{f.work, f.measured, f.beside, fmt.Sprintf("%.2f", f.ratio), target})
	}
	fmt.Println(t.RenderMarkdown())
	if missed > 0 {
		return fmt.Errorf("%d targets were missed", missed)
	}
	return nil
}

type samples []time.Duration

func (s samples) median() time.Duration { return slices.Sorted(slices.Values(s))[len(s)/2] }

func (s samples) String() string {
	median := s.median()
	if median < time.Second {
		return fmt.Sprintf("%.1f ms", median.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", s.median().Seconds())
}

// take adds the time that work takes.
func (s *samples) take(work func() error) error {
	start := time.Now()
	err := work()
	*s = append(*s, time.Since(start))
	return err
}
