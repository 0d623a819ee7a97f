package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/depot/depot/internal/txn"
)

// changedRows is how many rows a cursor reads, and a revert restores.
const changedRows = 1000

func (b *bench) history(ctx context.Context) error {
	if err := b.orderBy(ctx); err != nil {
		return err
	}
	return b.cursorAndRevert(ctx)
}

// orderBy loads an object that has an order, beside one that has none. A changed row ties with the stored one, and so wins.
func (b *bench) orderBy(ctx context.Context) error {
	data := [2]orders{{end: b.rows}, {end: b.rows, changeEvery: 10, change: 1}}
	if err := cmp.Or(data[0].save(b.path("load0"), txn.CSV), data[1].save(b.path("load1"), txn.CSV)); err != nil {
		return err
	}
	var times [2][2]samples
	for range b.rounds {
		for n, t := range []target{ordered, kept} {
			err := b.empty(ctx, t)
			for i := range data {
				err = cmp.Or(err, b.measure(ctx, &times[n][i], t, data[i], func() error { return b.upsert(ctx, t, fmt.Sprint("load", i), "CSV") }))
			}
			if err != nil {
				return err
			}
		}
	}
	for i, work := range [2]string{fmt.Sprintf("%d rows into an empty table with `orderBy`", b.rows), "The same again, a tenth changed"} {
		b.compare(work, times[0][i], "without", times[1][i], 1.25)
	}
	return b.empty(ctx, ordered)
}

// replicated is a table, the replica that a cursor keeps of it, and their times.
type replicated struct {
	source, replica target
	data            orders
	reads, reverts  samples
}

// cursorAndRevert shows that their time follows the change, and not the table.
func (b *bench) cursorAndRevert(ctx context.Context) error {
	big := &replicated{source: target{"o.Big", "d.o_big"}, replica: target{"o.BigCopy", "d.o_big_copy"}, data: orders{end: 10 * b.rows}}
	little := &replicated{source: target{"o.Little", "d.o_little"}, replica: target{"o.LittleCopy", "d.o_little_copy"}, data: orders{end: max(b.rows/10, changedRows)}}
	both := []*replicated{big, little}
	for _, r := range both {
		err := cmp.Or(r.data.save(b.path("all.CSV"), txn.CSV), b.upsert(ctx, r.source, "all.CSV", "CSV"), b.replicate(ctx, r, "inserted", r.data.end),
			b.do(ctx, "VACUUM ANALYZE "+r.source.table+"__history"), b.vacuum(ctx, r.source), b.vacuum(ctx, r.replica))
		if err != nil {
			return err
		}
	}
	for round := 1; round <= 5*b.rounds; round++ {
		if err := (orders{end: changedRows, changeEvery: 1, change: round}).save(b.path("few.CSV"), txn.CSV); err != nil {
			return err
		}
		for _, r := range both {
			if err := b.changeAndRevert(ctx, r, fmt.Sprint(r.source.schema, round)); err != nil {
				return err
			}
		}
	}
	beside := fmt.Sprintf("of one of %d", little.data.end)
	b.compare(fmt.Sprintf("A cursor reads %d changed rows of a table of %d", changedRows, big.data.end), big.reads, beside, little.reads, 2)
	b.compare(fmt.Sprintf("REVERT of %d changed rows of a table of %d", changedRows, big.data.end), big.reverts, beside, little.reverts, 2)
	for _, r := range both {
		err := cmp.Or(b.checkRows(ctx, r.source, r.data), b.checkRows(ctx, r.replica, r.data), b.empty(ctx, r.source), b.do(ctx, "TRUNCATE "+r.replica.table))
		if err != nil {
			return err
		}
	}
	return nil
}

// changeAndRevert leaves the table and its replica as it found them.
func (b *bench) changeAndRevert(ctx context.Context, r *replicated, id string) error {
	change := fmt.Sprintf(`{"operation": "UPSERT", "target": %q, "locationUri": "few.CSV", "format": "CSV"}`, r.source.schema)
	revert := fmt.Sprintf(`{"operation": "REVERT", "transaction": %q, %s}`, id, expectOnly("updated", changedRows))
	read := func() error { return b.replicate(ctx, r, "updated", changedRows) }
	return cmp.Or(b.runAction(ctx, id, change), r.reads.take(read), r.reverts.take(func() error { return b.runAction(ctx, "", revert) }), read())
}

func (b *bench) replicate(ctx context.Context, r *replicated, count string, rows int) error {
	return b.runAction(ctx, "", fmt.Sprintf(`{"operation": "MERGE", "target": %q, "source": %q, "cursor": "copy", %s}`,
		r.replica.schema, r.source.schema, expectOnly(count, rows)))
}

// expectOnly fails an action unless the count is exact, and no row was read in vain.
func expectOnly(count string, rows int) string {
	return fmt.Sprintf(`"expect": {%q: {"min": %d, "max": %[2]d}, "unchanged": {"max": 0}}`, count, rows)
}
