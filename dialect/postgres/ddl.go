package postgres

import (
	"fmt"

	"github.com/depot/depot/dialect/deploycheck"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner/migrate"
)

// What Depot keeps in each dataset's schema.
const (
	ledgerTable      = "_depot_ledger"
	statusTable      = "_depot_marks"
	cursorsTable     = "_depot_cursors"
	uploadsTable     = "_depot_uploads"
	rejectsTable     = "_depot_rejects"
	commitsTable     = "_depot_commits"
	deletionsTable   = "_depot_deletions"
	loadsTable       = "_depot_loads"
	deploymentsTable = "_depot_deployments"
	readsAsFunction  = "_depot_reads_as"
)

// viewComment tells Depot's views, which it may make again, from users'.
const viewComment = "Made by depot deploy"

func ownName(dataset *catalog.Dataset, name string) catalog.TableName {
	return catalog.TableName{Schema: dataset.SQLName, Name: name}
}

func own(dataset *catalog.Dataset, name string) string { return sqlgen.Table(ownName(dataset, name)) }

func (syntax) Own(dataset *catalog.Dataset, table sqlgen.OwnTable) catalog.TableName {
	return ownName(dataset, [...]string{sqlgen.Rejects: rejectsTable, sqlgen.Commits: commitsTable, sqlgen.Deletions: deletionsTable}[table])
}

// ownObjects makes them. Results are json and not jsonb, which would refuse a \u0000 in a request's context.
func ownObjects(dataset *catalog.Dataset) []string {
	return []string{
		"CREATE TABLE " + own(dataset, deploymentsTable) + ` (
  number bigint PRIMARY KEY,
  fingerprint text NOT NULL,
  shape json NOT NULL,
  deployed_at timestamptz NOT NULL DEFAULT now()
)`,
		"CREATE TABLE " + own(dataset, ledgerTable) + ` (
  id text COLLATE "C" PRIMARY KEY,
  status text NOT NULL,
  message text NOT NULL,
  fingerprint text NOT NULL,
  finished_at timestamptz NOT NULL,
  result json NOT NULL,
  brief boolean NOT NULL,
  follow_up json,
  revision integer NOT NULL DEFAULT 0
)`,
		"CREATE INDEX ON " + own(dataset, ledgerTable) + " (finished_at)",
		"CREATE TABLE " + own(dataset, statusTable) + ` (
  id text COLLATE "C" PRIMARY KEY,
  announced boolean NOT NULL DEFAULT false,
  cancel boolean NOT NULL DEFAULT false,
  touched_at timestamptz NOT NULL DEFAULT now(),
  message text NOT NULL DEFAULT '',
  worker text NOT NULL DEFAULT '',
  backend text NOT NULL DEFAULT '',
  state json,
  reported_at timestamptz
)`,
		"CREATE TABLE " + own(dataset, cursorsTable) + " (name text PRIMARY KEY, position text NOT NULL)",
		// Postgres 16 has pg_input_is_valid for this.
		"CREATE FUNCTION " + own(dataset, readsAsFunction) + `(spelling text, sample anyelement) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  IF spelling IS NULL THEN RETURN false; END IF;
  sample := spelling;
  RETURN true;
EXCEPTION WHEN data_exception OR check_violation OR syntax_error THEN
  RETURN false;
END $$`,
	}
}

const everyInteger = "MINVALUE -9223372036854775808 MAXVALUE 9223372036854775807"

func renderChange(c migrate.Change) []string {
	render := syntax{dataset: c.Schema.Dataset}
	table := sqlgen.Table(c.Table)
	//exhaustive:ignore // Changes to a column follow.
	switch c.Kind {
	case migrate.CreateTable:
		if len(c.Schema.Key) == 0 {
			return []string{createTable(c), replicateWholeRows(c.Table)}
		}
		return []string{createTable(c)}
	case migrate.RestoreHistory:
		return []string{sqlgen.RestoreHistory(c.Schema, c.Property)}
	case migrate.SeedHistory:
		return sqlgen.SeedHistory(c.Schema, "now()")
	case migrate.RenameSchema:
		return append(sqlgen.RenameSchema(render, c.Schema, c.FromName), renameLoads(c.Schema, c.FromName)...)
	case migrate.RenameTable:
		statements := []string{"ALTER TABLE " + sqlgen.Table(c.FromTable) + " RENAME TO " + sqlgen.Name(c.Table.Name)}
		if c.OnHistory() && c.Schema.Dataset.Secondary != nil {
			statements = append(statements, "ALTER INDEX IF EXISTS "+own(c.Schema.Dataset, transactionIndexName(c.FromTable))+" RENAME TO "+transactionIndexName(c.Table))
		}
		return statements
	case migrate.RenameColumn:
		return sqlgen.RenameProperty(render, c)
	case migrate.RestrictColumn:
		return nil
	case migrate.NoteGap:
		return []string{noteGap(c.Schema)}
	case migrate.CreateSequence:
		return []string{fmt.Sprintf("CREATE SEQUENCE %s START %d INCREMENT %d %s", table, c.Schema.Start, c.Schema.Increment, everyInteger)}
	case migrate.SetIncrement:
		return []string{fmt.Sprintf("ALTER SEQUENCE %s INCREMENT %d", table, c.Schema.Increment)}
	case migrate.DropView:
		return []string{"DROP VIEW IF EXISTS " + table}
	case migrate.PutView:
		return createView(table, sqlgen.UserSQL(render, c.Schema, nil))
	}
	p, column := c.Property, sqlgen.Name(c.Property.Column)
	alter := "ALTER TABLE " + table + " ALTER COLUMN " + column
	//exhaustive:ignore // Only changes to a column get here.
	switch c.Kind {
	case migrate.ConvertColumn:
		return []string{alter + " TYPE " + columnType(p.Type) + using(c)}
	case migrate.RelaxColumn:
		return []string{alter + " DROP NOT NULL"}
	case migrate.RequireColumn:
		return []string{alter + " SET NOT NULL"}
	}
	add := "ALTER TABLE " + table + " ADD COLUMN " + columnDefinition(p, p.Required && !c.OnHistory())
	if p.Fill.State == value.Present {
		return []string{add + " DEFAULT " + render.Literal(p.Type, p.Fill), alter + " DROP DEFAULT"}
	}
	return []string{add}
}

// using is empty where Postgres's own cast is exact, which can spare the table a rewrite.
func using(c migrate.Change) string {
	if c.From.Type.Kind == value.Decimal && c.Property.Type.Kind == value.Decimal && !c.NeedsCheck {
		return ""
	}
	return " USING " + deploycheck.Converted(syntax{dataset: c.Schema.Dataset}, c, c.Property.Column)
}

func createTable(c migrate.Change) string {
	s := c.Schema
	sql := sqlgen.CreateTable(c, func(p *catalog.Property, notNull bool) string {
		definition := columnDefinition(p, notNull)
		if s.Versioned() && p == s.Key[0] {
			definition += ` COLLATE "C"` // comparing bytes is several times faster than a locale's rules
		}
		return definition
	})
	if s.Versioned() && !c.OnHistory() {
		sql += " WITH (fillfactor = 90)" // A new version that fits its row's page needs no index entry.
	}
	return sql
}

// replicateWholeRows is for a table with no key. Under a publication, Postgres would refuse to delete from it.
func replicateWholeRows(table catalog.TableName) string {
	return "ALTER TABLE " + sqlgen.Table(table) + " REPLICA IDENTITY FULL"
}

func columnDefinition(p *catalog.Property, notNull bool) string {
	definition := sqlgen.Name(p.Column) + " " + columnType(p.Type)
	if notNull {
		definition += " NOT NULL"
	}
	return definition
}

func createView(name, query string) []string {
	return []string{"CREATE VIEW " + name + " AS\n" + query, "COMMENT ON VIEW " + name + " IS " + quote(viewComment)}
}

// transactionIndex lets a composite location find one transaction's history. Other datasets are spared its cost.
func transactionIndex(s *catalog.Schema) string {
	return fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s ON %s (%s)", transactionIndexName(*s.History), sqlgen.Table(*s.History), sqlgen.Name(s.Dataset.Naming.Render(catalog.Transaction)))
}

func transactionIndexName(history catalog.TableName) string {
	return fmt.Sprintf("_depot_by_transaction_%x", uint64(lockKey("index", history.Name)))
}
