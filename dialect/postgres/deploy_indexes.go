package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner/migrate"
)

// indexPrefix tells the indexes that a package declared from those that someone made by hand.
const indexPrefix = "_depot_index_"

// largeTablesQuery lists the tables on which an index takes more than a moment to build.
const largeTablesQuery = `SELECT ARRAY(SELECT relname::text FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
	WHERE nspname = $1 AND relkind = 'r' AND CASE WHEN relname = ANY ($2) THEN pg_relation_size(c.oid) > 512 * 1024 END)`

const indexesQuery = `SELECT relname::text,
  ARRAY(SELECT attname::text FROM unnest(indkey) WITH ORDINALITY AS part (number, position)
    JOIN pg_attribute ON attrelid = indrelid AND attnum = number ORDER BY position),
  indisunique, NOT indisvalid OR indisunique AND indimmediate
FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = to_regclass($1) AND starts_with(relname, '` + indexPrefix + `') ORDER BY 1`

func queueIndexes(batch *pgx.Batch, table catalog.TableName, into *[]migrate.Index) {
	batch.Queue(indexesQuery, sqlgen.Table(table)).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, pgx.RowToStructByPos[migrate.Index])
		return err
	})
}

// indexName has the deployment's number in it, since a renamed table or column keeps its indexes' names.
func indexName(c migrate.Change, deployment int64) string {
	return fmt.Sprintf("%s%x", indexPrefix, uint64(lockKey(c.Table.Name, c.Index.String(), fmt.Sprint(deployment))))
}

// renderIndex gives the statements that make or drop an index. how is empty, or " CONCURRENTLY".
//
// A unique one becomes a deferrable constraint, which Postgres checks at the end of a statement and not at each row.
// So a write can pass a value from one row to another.
func renderIndex(c *migrate.Change, deployment int64, how string) []ddl {
	table, name := sqlgen.Table(c.Table), indexName(*c, deployment)
	create := fmt.Sprintf("INDEX%s %s ON %s (%s)", how, name, table, strings.Join(sqlgen.Each(c.Index.Columns, sqlgen.Name), ", "))
	switch {
	case c.Kind == migrate.DropIndex && c.Index.Unique && !c.Index.Unfinished:
		return []ddl{{"ALTER TABLE " + table + " DROP CONSTRAINT IF EXISTS " + sqlgen.Name(c.Index.Name), c}}
	case c.Kind == migrate.DropIndex:
		return []ddl{{"DROP INDEX" + how + " IF EXISTS " + own(c.Schema.Dataset, c.Index.Name), c}}
	case c.Index.Unique:
		return []ddl{{"CREATE UNIQUE " + create, c}, {"ALTER TABLE " + table + " ADD UNIQUE USING INDEX " + name + " DEFERRABLE", c}}
	}
	return []ddl{{"CREATE " + create, c}}
}

var errIndexBusy = txn.Transient(txn.Busy, errors.New("another session is building an index"))

// checkNoIndexBuild keeps a deploy from taking another's unfinished index for a failed one.
func (s *session) checkNoIndexBuild(ctx context.Context, changes []migrate.Change) error {
	for _, c := range changes {
		if c.Kind != migrate.DropIndex || !c.Index.Unfinished {
			continue
		}
		sql := "SELECT '' FROM pg_stat_progress_create_index WHERE datname = current_database() AND relid = to_regclass(" + quote(sqlgen.Table(c.FromTable)) + ")"
		if err := s.Texts(ctx, sql, func(string) error { return errIndexBusy }); err != nil {
			return err
		}
	}
	return nil
}

// buildConcurrently runs outside of a transaction. An index that it leaves unfinished is built again by the next deploy.
func (s *session) buildConcurrently(ctx context.Context, statements []ddl) error {
	for _, st := range statements {
		err := s.execBesideWriters(ctx, st.sql)
		if hasCode(err, duplicateTable) {
			return errIndexBusy
		} else if hasCode(err, uniqueViolation) {
			return txn.Transient(txn.Conflict, errors.New("a repeated value was written while a unique index was being built")) // The next try names it.
		} else if err != nil {
			return st.explain(err)
		}
	}
	return nil
}

// execBesideWriters runs a statement in a transaction of its own. ALTER TABLE needs the table to itself for a moment,
// and writers would queue behind its wait. So it waits only briefly each time.
func (s *session) execBesideWriters(ctx context.Context, sql string) error {
	isBrief := strings.HasPrefix(sql, "ALTER")
	if isBrief {
		sql = "SET LOCAL lock_timeout = '100ms'; " + sql
	}
	for {
		err := s.conn.Conn().PgConn().Exec(ctx, sql).Close()
		if !isBrief || !hasCode(err, lockNotAvailable) || !retry.Sleep(ctx, time.Second) {
			return err
		}
	}
}
