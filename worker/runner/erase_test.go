package runner_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// tablesThatHold searches every column of every table of the tier, whoever made it.
func (p process) tablesThatHold(tier *catalog.Dataset, text string) (found []string) {
	p.Helper()
	engine, err := p.Engines.Get(tier.Location.Executor)
	must(p.T, err)
	read := func(table catalog.TableName, each func(cells []string)) {
		columns, err := engine.Describe(p.Context(), planner.RelationID{Schema: tier.Schemas[0], Table: table})
		must(p.T, err)
		input := &planner.Input{Relation: &planner.Relation{RelationID: planner.RelationID{Schema: tier.Schemas[0], Table: table}}}
		for _, c := range columns {
			input.Fields = append(input.Fields, planner.Field{Name: c.Name, Type: c.Type, From: &c})
		}
		must(p.T, engine.Read(p.Context(), input)(func(row *value.Row) error {
			each(sqlgen.Each(row.Values, func(v value.Value) string { return string(v.Bytes) }))
			return nil
		}))
	}
	tables := tier.Schemas[0].MadeTables()
	if tier.Location.Engine == catalog.Postgres {
		conn, err := pgx.Connect(p.Context(), string(tier.Location.Executor.DSN))
		must(p.T, err)
		defer func() { _ = conn.Close(p.Context()) }()
		rows, _ := conn.Query(p.Context(), "SELECT '', schemaname::text, tablename::text FROM pg_tables WHERE schemaname = $1", tier.SQLName)
		tables, err = pgx.CollectRows(rows, pgx.RowToStructByPos[catalog.TableName])
		must(p.T, err)
	} else {
		for _, name := range strings.Fields("LEDGER MARKS CURSORS UPLOADS HELD REJECTS COMMITS DELETIONS DEPLOYMENTS") {
			tables = append(tables, catalog.TableName{Database: tier.SQLName, Schema: "_DEPOT", Name: name})
		}
	}
	for _, table := range tables {
		read(table, func(cells []string) {
			if strings.Contains(strings.Join(cells, " "), text) {
				found = append(found, table.Name)
			}
		})
	}
	return slices.Compact(found)
}

func TestEraseLeavesTheValueInNoTableOfEitherTier(t *testing.T) {
	inEachDirection(t, func(w world) {
		p := w.composite(nil)
		p.succeed(p.message(w.name, write(txn.Upsert, `{"id": "a", "name": "secret"}, {"id": "b", "name": "secret"}, {"id": "c", "name": "secret"}, {"id": "d", "name": "kept"}`)))
		p.succeed(p.message(w.name, write(txn.Delete, `{"id": "b"}`)+
			`, {"operation": "PATCH", "target": "pet.Dog", "rejects": {"max": 1}, "data": [{"id": "a", "name": "secret", "price": "none"}]}`))
		dataset := p.catalog.Datasets[0]
		if got := p.tablesThatHold(dataset, "secret"); len(got) < 2 {
			w.Fatalf("before the erasure, the search finds only %v", got)
		}
		p.succeed(p.message(w.name, write(txn.Erase, `{"id": "a"}, {"id": "b"}, {"id": "c"}`)+","+
			write(txn.Upsert, `{"id": "c", "name": "new"}`)+","+write(txn.Delete, `{"id": "d"}`)))
		for _, tier := range dataset.Tiers() {
			if erased, kept := p.tablesThatHold(tier, "secret"), p.tablesThatHold(tier, "kept"); len(erased) > 0 || len(kept) != 1 {
				w.Errorf("on %s, the erased value is in %v, and the deleted one in %v", tier.Location.Name, erased, kept)
			}
		}
		p.wantDogs(dataset, map[string]string{"c": "3 new"})
	})
}
