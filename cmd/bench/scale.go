package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/depot/depot/internal/txn"
)

// scale shows that time grows with the input, and neither time with the table nor memory with either.
func (b *bench) scale(ctx context.Context) error {
	sizes := map[string]orders{"tenth.CSV": {end: b.rows / 10}, "one.CSV": {end: b.rows}, "ten.CSV": {end: 10 * b.rows}}
	for name, data := range sizes {
		if err := data.save(b.path(name), txn.CSV); err != nil {
			return err
		}
	}
	fill := func(into *samples, t target, name string) error {
		if err := b.empty(ctx, t); err != nil {
			return err
		}
		return b.measure(ctx, into, t, sizes[name], func() error { return b.upsert(ctx, t, name, "CSV") })
	}
	var one, ten samples
	peakKiB := 0
	for range b.rounds {
		if err := cmp.Or(fill(&one, plain, "one.CSV"), fill(&ten, plain, "ten.CSV")); err != nil {
			return err
		}
		peakKiB = max(peakKiB, b.peakKiB)
	}
	work := fmt.Sprintf("%d rows", 10*b.rows)
	b.compare(work, ten, fmt.Sprintf("%d rows", b.rows), one, 13)
	b.notePeak(work+": the process's peak memory", peakKiB)

	if err := cmp.Or(b.empty(ctx, plain), fill(new(samples), kept, "tenth.CSV"), fill(new(samples), large, "ten.CSV"), b.vacuum(ctx, kept), b.vacuum(ctx, large)); err != nil {
		return err
	}
	b.notePeak(work+", with history: the process's peak memory", b.peakKiB) // of the last fill
	times := map[target]*samples{kept: {}, large: {}}
	const changed = 1000
	for round := 1; round <= 5*b.rounds; round++ {
		// Each round changes the same thousand rows, whose ids are spread over the table.
		if err := (orders{end: changed, changeEvery: 1, change: round}).save(b.path("few.CSV"), txn.CSV); err != nil {
			return err
		}
		for t, into := range times {
			if err := into.take(func() error { return b.upsert(ctx, t, "few.CSV", "CSV") }); err != nil {
				return err
			}
		}
	}
	for t := range times {
		got, err := b.psql(ctx, fmt.Sprintf("SELECT count(*) FROM %s__history WHERE version = %d", t.table, 5*b.rounds+1))
		if err != nil || got != fmt.Sprint(changed) {
			return cmp.Or(err, fmt.Errorf("the history of %s has %s rows from the last round, and should have %d", t.table, got, changed))
		}
	}
	b.compare(fmt.Sprintf("%d changed rows into a table of %d, with history", changed, 10*b.rows), *times[large], fmt.Sprintf("into one of %d", b.rows/10), *times[kept], 2)
	return b.empty(ctx, large)
}
