package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/depot/depot/internal/txn"
)

// rejects loads files with bad rows among the good ones, beside the good ones alone.
func (b *bench) rejects(ctx context.Context) error {
	data := [2]orders{{end: b.rows}, {end: b.rows, changeEvery: 10, change: 1}}
	for i := range data {
		if err := cmp.Or(data[i].save(b.path(fmt.Sprint("clean", i)), txn.CSV), b.addBadRows(fmt.Sprint("clean", i), fmt.Sprint("dirty", i), 100)); err != nil {
			return err
		}
	}
	load := func(file string) func() error {
		return func() error {
			return b.runAction(ctx, "", fmt.Sprintf(`{"operation": "UPSERT", "target": %q, "locationUri": %q, "format": "CSV", "rejects": {"maxPercent": 50}}`, kept.schema, file))
		}
	}
	var clean, dirty [2]samples
	for range b.rounds {
		err := b.empty(ctx, kept)
		for i := range data {
			err = cmp.Or(err, b.measure(ctx, &clean[i], kept, data[i], func() error { return b.upsert(ctx, kept, fmt.Sprint("clean", i), "CSV") }))
		}
		err = cmp.Or(err, b.empty(ctx, kept))
		for i := range data {
			err = cmp.Or(err, b.measure(ctx, &dirty[i], kept, data[i], load(fmt.Sprint("dirty", i))))
		}
		if err != nil {
			return err
		}
	}
	for i, work := range [2]string{fmt.Sprintf("%d rows and 1%% more that are rejected, into an empty table", b.rows), "The same again, a tenth changed"} {
		b.compare(work, dirty[i], "the good rows alone", clean[i], 1.3)
	}

	few := b.peakKiB
	if err := cmp.Or(b.addBadRows("clean1", "half", 1), b.measure(ctx, new(samples), kept, data[1], load("half"))); err != nil {
		return err
	}
	b.figures = append(b.figures, figure{
		work: fmt.Sprintf("%d rejects: the process's peak memory", b.rows), measured: fmt.Sprintf("%d MiB", b.peakKiB>>10),
		beside: fmt.Sprintf("%d rejects, %d MiB", b.rows/100, few>>10), ratio: float64(b.peakKiB) / float64(few), atMost: 1.5,
	})
	return b.do(ctx, "TRUNCATE d._depot_rejects")
}

// addBadRows copies a CSV file, and adds a bad row after every so many. Half of them have a bad value, and half no id.
func (b *bench) addBadRows(from, to string, every int) error {
	text, err := os.ReadFile(b.path(from))
	if err != nil {
		return err
	}
	var out []byte
	n := 0
	for line := range bytes.Lines(text) {
		out = append(out, line...)
		if n > 0 && n%every == 0 {
			out = fmt.Appendf(out, [...]string{"bad%d,c1,new,many,1.00,,,x\n", ",c%d,new,1,1.00,,,x\n"}[n/every%2], n)
		}
		n++
	}
	return os.WriteFile(b.path(to), out, 0o600)
}
