package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/depot/depot/internal/txn"
)

// job is everyday work under default settings, as an action and as SQL that leaves the same rows and history.
type job struct {
	name, action, byHand string
	// fromEmpty is false if the table starts with the first file's rows.
	fromEmpty bool
	leaves    orders
	atMost    float64
}

const storedList = columnList + ", version, created, updated"

// carefulUpsert skips unchanged rows and keeps history.
func carefulUpsert(from string) string {
	changing := strings.Split(columnList, ", ")[1:]
	in := func(alias string) string { return alias + "." + strings.Join(changing, ", "+alias+".") }
	return fmt.Sprintf(`WITH written AS (INSERT INTO %[1]s AS t (%[2]s) SELECT *, 1, now(), now() FROM %[3]s
			ON CONFLICT (id) DO UPDATE SET (%[4]s, version, updated) = (%[5]s, t.version + 1, now()) WHERE (%[6]s) IS DISTINCT FROM (%[5]s) RETURNING %[2]s)
		INSERT INTO %[1]s__history (%[2]s, _deleted, _transaction) SELECT *, false, 'by hand' FROM written;`,
		kept.table, storedList, from, strings.Join(changing, ", "), in("excluded"), in("t"))
}

func carefulDelete(lacking string) string {
	return fmt.Sprintf(`WITH deleted AS (DELETE FROM %[1]s AS t WHERE NOT EXISTS (SELECT FROM %[2]s AS s WHERE s.id = t.id) RETURNING %[3]s, version + 1, created, now())
		INSERT INTO %[1]s__history (%[4]s, _deleted, _transaction) SELECT *, true, 'by hand' FROM deleted;`, kept.table, lacking, columnList, storedList)
}

// copyInto makes a table of a CSV file.
func copyInto(kind, table, file string) string {
	return fmt.Sprintf("CREATE %s TABLE %s AS SELECT %s FROM %s LIMIT 0;\n\\copy %[2]s FROM '%[5]s' CSV HEADER\nANALYZE %[2]s;\n", kind, table, columnList, kept.table, file)
}

func (b *bench) everyday(ctx context.Context) error {
	first, tenth, all := orders{end: b.rows}, orders{end: b.rows, changeEvery: 10, change: 1}, orders{end: b.rows, changeEvery: 1, change: 1}
	snapshot := orders{end: b.rows - b.rows/50, changeEvery: 10, change: 1}
	for file, data := range map[string]orders{"first.csv": first, "tenth.csv": tenth, "all.csv": all, "snapshot.csv": snapshot} {
		if err := data.save(b.path(file), txn.CSV); err != nil {
			return err
		}
	}
	if err := b.do(ctx, copyInto("", "public.tenth", "tenth.csv")); err != nil {
		return err
	}
	load := func(name, file string, leaves orders, atMost float64) job {
		action := fmt.Sprintf(`{"operation": "UPSERT", "target": "o.Kept", "format": "CSV", "locationUri": %q}`, file)
		return job{name, action, copyInto("TEMP", "s", file) + carefulUpsert("s"), leaves == first, leaves, atMost}
	}
	for _, j := range []job{
		load("First load", "first.csv", first, 0.5),
		load("A tenth changed", "tenth.csv", tenth, 0.45),
		load("All rows changed", "all.csv", all, 0.75),
		{
			name: "Snapshot with `deleteMissing`", leaves: snapshot, atMost: 0.5,
			action: `{"operation": "MERGE", "target": "o.Kept", "format": "CSV", "locationUri": "snapshot.csv", "deleteMissing": true}`,
			byHand: copyInto("TEMP", "s", "snapshot.csv") + carefulDelete("s") + carefulUpsert("s"),
		},
		{
			name: "Table to table, a tenth changed", leaves: tenth, atMost: 0.45,
			action: `{"operation": "UPSERT", "target": "o.Kept", "locationUri": "postgres://public.tenth"}`, byHand: carefulUpsert("public.tenth"),
		},
		{
			name: "Export to CSV", leaves: first, atMost: 1.2,
			action: `{"operation": "EXPORT", "source": "o.Kept", "format": "CSV", "locationUri": "out", "exportOptions": {"overwrite": true}}`,
			byHand: `\copy (SELECT ` + columnList + " FROM " + kept.table + ") TO 'out.csv' CSV HEADER",
		},
	} {
		if err := b.race(ctx, j); err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
	}
	return b.checkExport(ctx, first)
}

// race alternates between Depot and the SQL, and makes sure that both leave the same history.
func (b *bench) race(ctx context.Context, j job) error {
	ways := [2]func() error{
		func() error { return b.runAction(ctx, "", j.action) },
		func() error { return b.do(ctx, "BEGIN; SET LOCAL work_mem = '128MB';\n"+j.byHand+"\nCOMMIT;") },
	}
	var times [2]samples
	for range b.rounds {
		var histories [2]string
		for i, way := range ways {
			err := b.empty(ctx, kept)
			if err == nil && !j.fromEmpty {
				err = b.upsert(ctx, kept, "first.csv", "CSV")
			}
			if err == nil {
				err = b.measure(ctx, &times[i], kept, j.leaves, way)
			}
			if err == nil {
				histories[i], err = b.psql(ctx, "SELECT count(*), sum(hashtext(("+columnList+", version, _deleted)::text)) FROM "+kept.table+"__history")
			}
			if err != nil {
				return err
			}
		}
		if histories[0] != histories[1] {
			return fmt.Errorf("history has the digest %s, and by hand %s", histories[0], histories[1])
		}
	}
	b.compare(j.name, times[0], "by hand", times[1], j.atMost)
	return nil
}

func (b *bench) checkExport(ctx context.Context, data orders) error {
	files, _ := filepath.Glob(b.path("out/*.csv"))
	if len(files) != 1 {
		return fmt.Errorf("the export wrote %d files", len(files))
	}
	if err := b.do(ctx, copyInto("", "public.exported", files[0])); err != nil {
		return err
	}
	return b.checkRows(ctx, target{table: "public.exported"}, data)
}
