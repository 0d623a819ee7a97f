package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

// peers races Depot, under default settings, against the other loaders that are installed. All merge the same CSV files by key.
func (b *bench) peers(ctx context.Context) error {
	files, data := [2]string{"peers_first", "peers_again"}, [2]orders{{end: b.rows}, {end: b.rows, changeEvery: 10, change: 1}}
	for i, file := range files {
		if err := data[i].saveUnderColumnNames(b.path(file + ".csv")); err != nil {
			return err
		}
	}
	tools, err := b.newPeerTools()
	if err != nil {
		return err
	}
	defer tools.close()
	others := tools.installed()
	if len(others) == 0 {
		return nil
	}
	depot := &loader{name: "Depot", target: kept, load: func(ctx context.Context, file string) error { return b.upsert(ctx, kept, file+".csv", "CSV") }}
	loaders := append([]*loader{depot}, others...)
	for range b.rounds {
		for _, l := range loaders {
			if err := b.racePeer(ctx, tools, l, files, data); err != nil {
				return fmt.Errorf("%s: %w", l.name, err)
			}
		}
	}

	works := [2]string{fmt.Sprintf("First load of %s rows", withCommas(b.rows)), "The same again, a tenth changed"}
	var panels []panel
	for i, work := range works {
		byTime := func(x, y *loader) int { return cmp.Compare(x.times[i].median(), y.times[i].median()) }
		for rank, other := range slices.SortedFunc(slices.Values(others), byTime) {
			var atMost float64
			if rank == 0 {
				atMost = 0.5
			}
			b.compare(work+", with history", depot.times[i], other.name, other.times[i], atMost)
		}
		p := panel{title: work}
		for _, l := range slices.SortedFunc(slices.Values(loaders), byTime) {
			p.bars = append(p.bars, bar{name: l.name, time: l.times[i], ours: l == depot})
		}
		panels = append(panels, p)
	}
	if b.chart == "" {
		return nil
	}
	log.Println("writing", b.chart)
	return saveChart(b.chart, "CSV merged by key into Postgres. Shorter is faster. Only Depot also writes history.", panels)
}

// racePeer times one round. A loader that makes its own table starts with none, and with no state of its own.
func (b *bench) racePeer(ctx context.Context, tools *peerTools, l *loader, files [2]string, data [2]orders) error {
	var err error
	if l.target == kept || l.target == plain {
		err = b.empty(ctx, l.target)
	} else {
		schema, _, _ := strings.Cut(l.target.table, ".")
		err = cmp.Or(tools.resetHome(), b.do(ctx, fmt.Sprintf("DROP SCHEMA IF EXISTS %[1]s, %[1]s_staging CASCADE; CREATE SCHEMA %[1]s", schema)))
	}
	if err != nil {
		return err
	}
	err = cmp.Or(b.do(ctx, "CHECKPOINT"), l.times[0].take(func() error { return l.load(ctx, files[0]) }), b.checkRows(ctx, l.target, data[0]))
	if err != nil {
		return err
	}
	return b.measure(ctx, &l.times[1], l.target, data[1], func() error { return l.load(ctx, files[1]) })
}

// saveUnderColumnNames writes CSV whose header has the table's names, which spares every loader a mapping.
func (o orders) saveUnderColumnNames(path string) error {
	var csv strings.Builder
	if err := o.write(&csv, "CSV"); err != nil {
		return err
	}
	_, rows, _ := strings.Cut(csv.String(), "\n")
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.ReplaceAll(columnList, " ", "") + "\n" + rows)
	return cmp.Or(err, file.Sync(), file.Close())
}

func withCommas(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
