package postgres

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

const typeColumns = "format_type(type, -1), CASE WHEN modifier < 0 THEN '' ELSE format_type(type, modifier) END, modifier"

// columnsQuery follows each domain down to its base type. It gives the locale of a nondeterministic collation, which each version of Postgres keeps in another column.
const columnsQuery = `
WITH RECURSIVE typed AS (
  SELECT attnum, attname, atttypid AS type, atttypmod AS modifier, attnotnull AS not_null, false AS constrained,
    (SELECT concat(to_jsonb(c) ->> 'collcollate', to_jsonb(c) ->> 'colliculocale', to_jsonb(c) ->> 'colllocale')
      FROM pg_collation AS c WHERE oid = attcollation AND NOT collisdeterministic) AS locale
  FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum, attname, typbasetype, typtypmod, not_null OR typnotnull, true, locale
  FROM typed JOIN pg_type ON oid = type WHERE typtype = 'd'
)
SELECT attname, ` + typeColumns + `, not_null, constrained, locale
FROM typed JOIN pg_type ON oid = type WHERE typtype <> 'd' ORDER BY attnum`

// lookUp is what the catalog has under a name.
type lookUp struct {
	migrate.Table
	// name is in full. It is zero if there is nothing.
	name       catalog.TableName
	isSequence bool
}

func (f *lookUp) exists() bool { return f.name != catalog.TableName{} }

func queueLookUp(batch *pgx.Batch, table catalog.TableName) *lookUp {
	f := &lookUp{}
	batch.Queue(`SELECT nspname, relname, relkind = 'v', relkind = 'S' FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
		WHERE c.oid = to_regclass($1) AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 't')`, sqlgen.Table(table)).QueryRow(func(row pgx.Row) error {
		return unlessNoRows(row.Scan(&f.name.Schema, &f.name.Name, &f.IsView, &f.isSequence))
	})
	batch.Queue(columnsQuery, sqlgen.Table(table)).Query(func(rows pgx.Rows) (err error) {
		f.Columns, err = pgx.CollectRows(rows, scanColumn)
		return err
	})
	return f
}

func scanColumn(row pgx.CollectableRow) (column planner.Column, err error) {
	var modifier int
	var locale *string
	err = row.Scan(&column.Name, &column.Native, &column.Sized, &modifier, &column.NotNull, &column.Constrained, &locale)
	describeType(&column, modifier)
	column.Nondeterministic = locale != nil
	column.IgnoresCase = column.Native == "citext" || strings.HasSuffix(column.Native, ".citext") || locale != nil && ignoresCase(*locale)
	return column, err
}

// These match the settings of an ICU locale, in both of their spellings.
var (
	lowStrength = regexp.MustCompile(`(?i)ks-level[12]|colStrength=(primary|secondary)`)
	caseLevel   = regexp.MustCompile(`(?i)-kc(-true|-..-|$)|colCaseLevel=yes`)
)

func ignoresCase(locale string) bool {
	return lowStrength.MatchString(locale) && !caseLevel.MatchString(locale)
}

func unlessNoRows(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

// Describe implements dialect.Inspector.
func (e *Engine) Describe(ctx context.Context, relation planner.RelationID) (columns []planner.Column, err error) {
	if !relation.IsQuery() {
		var batch pgx.Batch
		table := queueLookUp(&batch, relation.Table)
		if err := e.briefly(ctx, nil, &batch); err != nil {
			return nil, err
		}
		return table.Columns, checkFound(relation, table)
	}
	// Parsing a query waits for locks on its tables.
	err = e.transact(ctx, func(ctx context.Context, s *session) error {
		if err := s.send(ctx, s.openingInUTC("describe")); err != nil {
			return classify(err)
		}
		columns, err = s.describeQuery(ctx, relation.Schema)
		return err
	})
	if txn.HasCode(err, txn.SQLError) {
		if lag := e.Check(ctx, relation.Schema.Dataset); lag != nil {
			return nil, lag
		}
	}
	return columns, err
}

func checkFound(relation planner.RelationID, table *lookUp) error {
	switch schema := relation.Schema; {
	case table.exists() && planner.IsSystemCatalog(catalog.Postgres, table.name):
		return planner.NotAllowedCatalog(table.name)
	case table.exists() && !table.isSequence:
		return nil
	case schema != nil && !schema.Bound:
		return dialect.NotDeployed(schema.Dataset)
	}
	return txn.Errorf(txn.SourceNotFound, "There is no table or view %s. Names fold to lower case unless they are in double quotes", relation.Table)
}

func (s *session) describeQuery(ctx context.Context, schema *catalog.Schema) (columns []planner.Column, err error) {
	done := s.waiting()
	sql := "SELECT * FROM (" + sqlgen.UserSQL(syntax{dataset: schema.Dataset}, schema, nil) + ") AS r"
	description, err := s.conn.Conn().PgConn().Prepare(ctx, "", sql, nil)
	done()
	if err != nil {
		return nil, classify(err)
	}
	var names []string
	var types, modifiers []int64
	for _, field := range description.Fields {
		names, types, modifiers = append(names, field.Name), append(types, int64(field.DataTypeOID)), append(modifiers, int64(field.TypeModifier))
	}
	var batch pgx.Batch
	batch.Queue(`SELECT name, `+typeColumns+`, false, false, NULL
		FROM unnest($1::text[], $2::oid[], $3::int[]) AS field (name, type, modifier)`, names, types, modifiers).Query(func(rows pgx.Rows) (err error) {
		columns, err = pgx.CollectRows(rows, scanColumn)
		return err
	})
	err = s.send(ctx, &batch)
	return columns, classify(err)
}
