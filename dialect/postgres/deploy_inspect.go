package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner/migrate"
)

// inspection is what deploy finds in the database.
type inspection struct {
	migrate.Deployed
	hasSchema bool
	// names is all of the relations in the dataset's schema.
	names []string
	// unreplicable is the tables that have neither a primary key nor a replica identity.
	unreplicable []string
	// large is those of the tables that have or get indexes, and must not be locked for as long as that takes.
	large []string
}

func (i inspection) has(name string) bool { return slices.Contains(i.names, name) }

const unreplicableQuery = `SELECT ARRAY(SELECT relname::text FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
	WHERE nspname = $1 AND relkind = 'r' AND NOT (` + hasReplicaIdentity + `))`

// inspectDataset waits for any other deployment of the dataset to end, and then looks.
func (s *session) inspectDataset(ctx context.Context, dataset *catalog.Dataset) (found inspection, err error) {
	batch := s.openingInUTC("deploy " + dataset.Name)
	batch.Queue("SELECT pg_advisory_xact_lock($1)", lockKey("deploy", dataset.SQLName))
	batch.Queue("SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", dataset.SQLName).QueryRow(func(row pgx.Row) error {
		return row.Scan(&found.hasSchema)
	})
	batch.Queue("SELECT ARRAY(SELECT relname::text FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace WHERE nspname = $1)", dataset.SQLName).
		QueryRow(func(row pgx.Row) error { return row.Scan(&found.names) })
	batch.Queue(unreplicableQuery, dataset.SQLName).QueryRow(func(row pgx.Row) error { return row.Scan(&found.unreplicable) })
	if err := s.send(ctx, batch); err != nil {
		return found, err
	}

	batch = &pgx.Batch{}
	if found.has(deploymentsTable) {
		table := own(dataset, deploymentsTable)
		batch.Queue(fmt.Sprintf("SELECT number, (SELECT COALESCE(max(number), 0) FROM %s WHERE fingerprint = $1), shape::text FROM %s ORDER BY number DESC LIMIT 1",
			table, table), dataset.Fingerprint).QueryRow(func(row pgx.Row) error {
			var shape []byte
			if err := row.Scan(&found.LastNumber, &found.PackageNumber, &shape); err != nil {
				return unlessNoRows(err)
			}
			return dialect.Unreadable(json.Unmarshal(shape, &found.Shape))
		})
	}
	if err := s.send(ctx, batch); err != nil {
		return found, err
	}
	err = s.inspectTables(ctx, dataset, &found)
	return found, err
}

func (s *session) inspectTables(ctx context.Context, dataset *catalog.Dataset, found *inspection) error {
	var batch pgx.Batch
	var tables []*lookUp
	for _, name := range slices.Concat(sqlgen.Each(dataset.Schemas, found.TablesToInspect)...) {
		if found.has(name.Name) {
			table := queueLookUp(&batch, name)
			queueIndexes(&batch, name, &table.Indexes)
			tables = append(tables, table)
		}
	}
	if err := s.send(ctx, &batch); err != nil {
		return err
	}
	// A table's size is asked only where it matters, since that waits for anyone who has locked it.
	var indexed []string
	found.Tables = map[catalog.TableName]migrate.Table{}
	declares := slices.ContainsFunc(dataset.Schemas, func(schema *catalog.Schema) bool { return len(schema.Indexes) > 0 })
	for _, table := range tables {
		found.Tables[table.name] = table.Table
		if declares || len(table.Indexes) > 0 {
			indexed = append(indexed, table.name.Name)
		}
	}
	batch = pgx.Batch{}
	batch.Queue(largeTablesQuery, dataset.SQLName, indexed).QueryRow(func(row pgx.Row) error { return row.Scan(&found.large) })
	return s.send(ctx, &batch)
}
