package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/depot/depot/internal/txn"
)

// loader is one way to upsert a file, with its times for the first load and for the second.
type loader struct {
	name   string
	target target
	load   func(ctx context.Context, file string) error
	times  [2]samples
}

func (b *bench) byDepot(name string, t target, as txn.Format) *loader {
	return &loader{name: name, target: t, load: func(ctx context.Context, file string) error {
		return b.upsert(ctx, t, file+"."+string(as), string(as))
	}}
}

// bulk runs the loaders one at a time. Each fills an empty table, and then loads it again with a tenth of the rows changed.
func (b *bench) bulk(ctx context.Context) error {
	files := [2]string{"first", "again"}
	data := [2]orders{{end: b.rows}, {end: b.rows, changeEvery: 10, change: 1}}
	formats := []txn.Format{txn.JSON, txn.CSV, txn.Parquet}
	hand, history := &loader{name: "by hand", target: plain, load: b.byHand}, b.byDepot("CSV, with history", kept, txn.CSV)
	loaders := []*loader{hand, history}
	for _, as := range formats {
		for i, file := range files {
			if err := data[i].save(b.path(file+"."+string(as)), as); err != nil {
				return err
			}
		}
		loaders = append(loaders, b.byDepot(string(as), plain, as))
	}
	var bare samples
	for range b.rounds {
		for _, l := range loaders {
			if err := b.empty(ctx, l.target); err != nil {
				return err
			}
			for i, file := range files {
				if err := b.measure(ctx, &l.times[i], l.target, data[i], func() error { return l.load(ctx, file) }); err != nil {
					return fmt.Errorf("%s: %w", l.name, err)
				}
			}
		}
		if err := b.bareCopy(ctx, &bare, data[0]); err != nil {
			return err
		}
	}

	for i, work := range [2]string{fmt.Sprintf("%d rows into an empty table", b.rows), "The same again, a tenth changed"} {
		for _, l := range loaders[2:] {
			b.compare(work+": "+l.name, l.times[i], hand.name, hand.times[i], [2]float64{0.7, 0.5}[i])
		}
		b.compare(work+": "+history.name, history.times[i], "without", loaders[3].times[i], 2)
		if i == 0 {
			b.compare(work+": CSV", loaders[3].times[i], "a bare `\\copy` into the keyed table", bare, 0)
		}
	}
	return nil
}

// measure times a load, after which the table must hold the data.
func (b *bench) measure(ctx context.Context, into *samples, t target, data orders, load func() error) error {
	if err := b.vacuum(ctx, t); err != nil {
		return err
	}
	if err := into.take(load); err != nil {
		return err
	}
	return b.checkRows(ctx, t, data)
}

func onConflict(from string) string {
	var changes []string
	for _, column := range strings.Split(columnList, ", ")[1:] {
		changes = append(changes, column+" = excluded."+column)
	}
	return fmt.Sprintf(`INSERT INTO %s AS t (%s, version, created, updated) SELECT *, 1, now(), now() FROM %s
		ON CONFLICT (id) DO UPDATE SET %s, version = t.version + 1, updated = now();`, plain.table, columnList, from, strings.Join(changes, ", "))
}

func (b *bench) byHand(ctx context.Context, file string) error {
	return b.do(ctx, fmt.Sprintf("BEGIN;\nCREATE TEMP TABLE s ON COMMIT DROP AS SELECT %s FROM %s LIMIT 0;\n\\copy s FROM '%s.CSV' CSV HEADER\n%s\nCOMMIT;",
		columnList, plain.table, file, onConflict("s")))
}

// bareCopy is no upsert: it shows what merely writing the rows and their key costs.
func (b *bench) bareCopy(ctx context.Context, into *samples, data orders) error {
	bare := target{table: "public.bare"}
	err := b.do(ctx, `DROP TABLE IF EXISTS bare; CREATE TABLE bare (LIKE `+plain.table+` INCLUDING ALL);
		ALTER TABLE bare ALTER version SET DEFAULT 1, ALTER created SET DEFAULT now(), ALTER updated SET DEFAULT now()`)
	if err != nil {
		return err
	}
	return b.measure(ctx, into, bare, data, func() error { return b.do(ctx, `\copy bare (`+columnList+`) FROM 'first.CSV' CSV HEADER`) })
}
