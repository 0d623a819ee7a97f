package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// keyIndexes is the indexes of the table $1 that can be a key, as the end of a FROM clause.
const keyIndexes = "pg_index WHERE indrelid = to_regclass($1) AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL"

// indexesOnKey is those that make the columns $2 a key.
const indexesOnKey = keyIndexes + `
  AND ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])) <@ $2::text[]`

// hasReplicaIdentity is true if logical replication can name the rows of the table c.
const hasReplicaIdentity = `relreplident = 'f' OR EXISTS (SELECT FROM pg_index
  WHERE indrelid = c.oid AND (relreplident = 'd' AND indisprimary OR relreplident = 'i' AND indisreplident))`

const (
	oldestVersion = 15
	// maxProperties leaves room for Depot's own columns in the 1,600 that a table can have.
	maxProperties = 1590
)

func (s *session) checkVersion() error {
	return checkVersion(s.conn.Conn().PgConn().ParameterStatus("server_version"))
}

func checkVersion(version string) error {
	var major int
	if _, err := fmt.Sscanf(version, "%d", &major); err == nil && major < oldestVersion {
		return txn.Errorf(txn.InvalidRequest, "The server is Postgres %s, and Depot needs %d or later", version, oldestVersion)
	}
	return nil
}

func checkWidth(dataset *catalog.Dataset) error {
	for _, schema := range dataset.Schemas {
		if schema.HasTable() && len(schema.Properties) > maxProperties {
			return txn.Errorf(txn.InvalidRequest, "%s has %d properties, and on Postgres Depot can write %d", schema.Name, len(schema.Properties), maxProperties)
		}
	}
	return nil
}

// boundTable is what decides whether Depot can write a table that someone else made.
type boundTable struct {
	HasKey, IsMaterializedView bool
	// CannotReplicate is true if it publishes updates or deletes, and has no replica identity.
	CannotReplicate bool
	// Generated and Identity are the columns that refuse every value, and those that refuse an update.
	Generated, Identity []string
	// Unprivileged is those of the roles $3 that cannot read it, or cannot write it at all.
	Unprivileged []string
}

const boundTableQuery = `SELECT
  EXISTS (SELECT FROM ` + indexesOnKey + `),
  relkind = 'm',
  relkind = 'r' AND NOT (` + hasReplicaIdentity + `) AND EXISTS (
    SELECT FROM pg_publication JOIN pg_publication_tables USING (pubname)
    WHERE (pubupdate OR pubdelete) AND schemaname = nspname AND tablename = relname),
  ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> ''),
  ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attidentity = 'a'),
  ARRAY(SELECT rolname::text FROM pg_roles AS r WHERE rolname = ANY ($3::text[]) AND NOT (has_any_column_privilege(r.oid, c.oid, 'SELECT')
    AND (has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE') OR has_table_privilege(r.oid, c.oid, 'DELETE'))))
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace WHERE c.oid = to_regclass($1)`

// checkBound makes sure that each table which someone else made can take its schema's rows.
func (s *session) checkBound(ctx context.Context, dataset *catalog.Dataset) error {
	for _, schema := range dataset.Schemas {
		if !schema.Bound {
			continue
		}
		var batch pgx.Batch
		var bound boundTable
		table := queueLookUp(&batch, schema.Table)
		batch.Queue(boundTableQuery, sqlgen.Table(schema.Table), keyColumns(schema), writingRoles(dataset)).Query(func(rows pgx.Rows) (err error) {
			bound, err = pgx.CollectOneRow(rows, pgx.RowToStructByPos[boundTable])
			return unlessNoRows(err)
		})
		if err := s.send(ctx, &batch); err != nil {
			return migrate.About(schema, classify(err))
		}
		id := planner.RelationID{Schema: schema, Table: schema.Table}
		if err := checkFound(id, table); err != nil {
			return migrate.About(schema, err)
		}
		if err := migrate.CheckBound(schema, table.Columns, func(column planner.Column, p *catalog.Property) bool {
			return !slices.Contains(syntax{dataset: dataset}.convert(conversion{}, p.Type, column.Type).checks, never)
		}); err != nil {
			return err
		}
		if err := bound.check(schema); err != nil {
			return err
		}
	}
	return nil
}

// writingRoles is the role that will write the dataset's bound tables, if its DSN shows which that is.
func writingRoles(dataset *catalog.Dataset) []string {
	executor, err := dataset.Executor(catalog.ForAPI)
	if err != nil {
		return nil
	}
	config, err := pgconn.ParseConfig(string(executor.DSN))
	if err != nil || strings.Contains(config.RuntimeParams["options"], "role") || config.RuntimeParams["role"] != "" {
		return nil
	}
	return []string{config.User}
}

func (t boundTable) check(schema *catalog.Schema) error {
	refuse := func(format string, args ...any) error {
		return txn.Errorf(txn.InvalidRequest, "%s: %s %s", schema.Name, schema.Table, fmt.Sprintf(format, args...))
	}
	switch {
	case t.IsMaterializedView:
		return refuse("is a materialized view, which cannot be written: to read it, declare a query over it")
	case !t.HasKey:
		return refuse("has no primary key or unique index on (%s), so one key could match several rows: add one, or change the key", strings.Join(keyColumns(schema), ", "))
	case t.CannotReplicate:
		return refuse("is in a publication and has no replica identity, so Postgres would refuse updates and deletes: set its REPLICA IDENTITY")
	case len(t.Unprivileged) > 0:
		return txn.Errorf(txn.AccessDenied, "%s: the role %s cannot write %s: grant it SELECT, INSERT, UPDATE and DELETE", schema.Name, t.Unprivileged[0], schema.Table)
	}
	for _, p := range schema.Properties {
		if slices.Contains(t.Generated, p.Column) || slices.Contains(t.Identity, p.Column) && !slices.Contains(schema.Key, p) {
			return txn.Errorf(txn.InvalidRequest, "%s.%s: the table generates the column %s itself, so leave it out", schema.Name, p.Name, p.Column)
		}
	}
	return nil
}

func (s *session) checkSQL(ctx context.Context, dataset *catalog.Dataset) error {
	return migrate.CheckSQL(dataset.Schemas, func(id planner.RelationID) ([]planner.Column, error) { return s.describeQuery(ctx, id.Schema) })
}
