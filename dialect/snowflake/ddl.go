package snowflake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/deploycheck"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// What Depot keeps in each dataset's database.
const (
	ownSchema        = "_DEPOT"
	gateTable        = "GATE"
	ledgerTable      = "LEDGER"
	statusTable      = "MARKS"
	cursorsTable     = "CURSORS"
	uploadsTable     = "UPLOADS"
	rejectsTable     = "REJECTS"
	commitsTable     = "COMMITS"
	deletionsTable   = "DELETIONS"
	heldTable        = "HELD"
	deploymentsTable = "DEPLOYMENTS"
	partsStage       = "PARTS"
)

// widerPrefix starts the name of a column that is being filled to replace one of another type.
const widerPrefix = "_WIDER_"

func ownName(dataset *catalog.Dataset, name string) catalog.TableName {
	return catalog.TableName{Database: dataset.SQLName, Schema: ownSchema, Name: name}
}

func own(dataset *catalog.Dataset, name string) string { return sqlgen.Table(ownName(dataset, name)) }

func (syntax) Own(dataset *catalog.Dataset, table sqlgen.OwnTable) catalog.TableName {
	return ownName(dataset, [...]string{sqlgen.Rejects: rejectsTable, sqlgen.Commits: commitsTable, sqlgen.Deletions: deletionsTable}[table])
}

// createSchema overrides any default collation of the account's, under which two ids could count as one.
func createSchema(dataset *catalog.Dataset, name string) string {
	return "CREATE SCHEMA IF NOT EXISTS " + sqlgen.Name(dataset.SQLName) + "." + sqlgen.Name(name) + " DEFAULT_DDL_COLLATION = ''"
}

// ownTables makes them. The gate comes last, so that it vouches for the others, and with its row in one statement.
func ownTables(dataset *catalog.Dataset) []string {
	create := func(kind, name string, columns ...string) string {
		return "CREATE " + kind + " IF NOT EXISTS " + own(dataset, name) + " (\n  " + strings.Join(columns, ",\n  ") + "\n)"
	}
	return []string{
		create("TABLE", deploymentsTable, "DEPLOYMENT INTEGER NOT NULL", "FINGERPRINT VARCHAR NOT NULL", "SHAPE VARCHAR NOT NULL", "DEPLOYED_AT TIMESTAMP_NTZ NOT NULL"),
		create("TABLE", ledgerTable, "TURN INTEGER NOT NULL", "ID VARCHAR", "STATUS VARCHAR", "MESSAGE VARCHAR", "FINGERPRINT VARCHAR",
			"FINISHED_AT TIMESTAMP_NTZ NOT NULL", "RESULT VARCHAR", "COUNTS VARCHAR", "FOLLOW_UP VARCHAR", "BRIEF BOOLEAN", "REVISION INTEGER"),
		create("TABLE", cursorsTable, "NAME VARCHAR NOT NULL", "PLACE VARCHAR NOT NULL"),
		create("TRANSIENT TABLE", statusTable, "ID VARCHAR NOT NULL", "ANNOUNCED BOOLEAN DEFAULT FALSE", "CANCEL BOOLEAN DEFAULT FALSE",
			"TOUCHED_AT TIMESTAMP_NTZ NOT NULL", "MESSAGE VARCHAR DEFAULT ''", "STATE VARCHAR", "REPORTED_AT TIMESTAMP_NTZ"),
		create("TRANSIENT TABLE", heldTable, "TURN INTEGER NOT NULL", "ACTION INTEGER NOT NULL", "MISFIT INTEGER", "CELLS VARIANT"),
		create("TABLE", gateTable, "TURN INTEGER", "DEPLOYMENT INTEGER", "FINGERPRINT VARCHAR") + " AS SELECT 0, 0, ''",
	}
}

// renderChange gives statements that can stop anywhere: the next inspection finds what is left to do.
// It leaves SET NOT NULL to requireColumn.
func renderChange(c migrate.Change, found inspection) []string {
	table := sqlgen.Table(c.Table)
	//exhaustive:ignore // Adding and requiring a column follow.
	switch c.Kind {
	case migrate.CreateTable:
		return []string{createTable(c)}
	case migrate.RestoreHistory:
		return []string{sqlgen.RestoreHistory(c.Schema, c.Property)}
	case migrate.SeedHistory:
		return sqlgen.SeedHistory(c.Schema, currentTime())
	case migrate.RenameSchema:
		return sqlgen.RenameSchema(syntax{}, c.Schema, c.FromName)
	case migrate.RenameTable:
		if c.Schema.Kind == catalog.Sequence {
			return []string{"ALTER SEQUENCE " + sqlgen.Table(c.FromTable) + " RENAME TO " + table}
		}
		return []string{"ALTER TABLE " + sqlgen.Table(c.FromTable) + " RENAME TO " + table}
	case migrate.RenameColumn:
		return sqlgen.RenameProperty(syntax{}, c)
	case migrate.RestrictColumn:
		return nil
	case migrate.NoteGap:
		return []string{insertCommits([]commit{{schema: c.Schema, transaction: "''"}}, currentTime())}
	case migrate.CreateSequence:
		return []string{fmt.Sprintf("CREATE SEQUENCE %s START = %d INCREMENT = %d ORDER", table, c.Schema.Start, c.Schema.Increment)}
	case migrate.SetIncrement:
		return []string{fmt.Sprintf("ALTER SEQUENCE %s SET INCREMENT = %d", table, c.Schema.Increment)}
	case migrate.DropView:
		return []string{"DROP VIEW IF EXISTS " + table}
	case migrate.PutView:
		create := "CREATE VIEW " + table // With COPY GRANTS it would get no future grants.
		if found.Tables[c.Table].IsView {
			create = "CREATE OR REPLACE VIEW " + table + " COPY GRANTS"
		}
		return []string{create + " AS\n" + sqlgen.UserSQL(syntax{}, c.Schema, nil)}
	case migrate.ConvertColumn:
		return convert(c, found.comments[tableColumn{c.FromTable, c.From.Name}])
	case migrate.RelaxColumn:
		return []string{alterColumn(c, "DROP NOT NULL")}
	}
	if c.Kind == migrate.AddColumn {
		return []string{"ALTER TABLE " + table + " ADD COLUMN " + sqlgen.Name(c.Property.Column) + " " + columnType(c.Property.Type)}
	}
	return nil
}

// fills gives the stored rows the Fill of each new property. A default that came with ADD COLUMN could never be dropped, and cannot be a VARIANT.
// It goes by the last deployment and not by the changes, since a deploy that stopped may have added the column already.
func (f *inspection) fills(schema *catalog.Schema) (statements []string) {
	if existing, exists := f.Tables[schema.Table]; !exists || existing.IsView || !schema.Owned() {
		return nil
	}
	tables := []catalog.TableName{schema.Table}
	if schema.History != nil {
		tables = append(tables, *schema.History)
	}
	for _, table := range tables {
		for _, p := range schema.Properties {
			// History that was off has missed the properties that came meanwhile.
			isAdded := !slices.ContainsFunc(f.Tables[table].Columns, func(c planner.Column) bool { return c.Name == p.Column })
			if fillsDefault(schema, p, f.Shape) || isAdded && p.Fill.State == value.Present {
				statements = append(statements, fmt.Sprintf("UPDATE %s SET %s = %s WHERE %[2]s IS NULL", sqlgen.Table(table), sqlgen.Name(p.Column), syntax{}.Literal(p.Type, p.Fill)))
			}
		}
	}
	return statements
}

// requireColumn gives the SET NOT NULL that ends a change, if any does. Snowflake refuses it for a VARIANT in a table
// that has rows, so there only Depot's own check keeps nulls out.
func requireColumn(c migrate.Change) []string {
	nullable := c.Kind == migrate.AddColumn || c.Kind == migrate.RequireColumn || replacesColumn(c) && c.From.NotNull
	if !nullable || !c.Property.Required || c.OnHistory() || c.Property.Type.Kind.Structured() {
		return nil
	}
	return []string{alterColumn(c, "SET NOT NULL")}
}

// staysNullable is true of a change that an earlier deployment made as far as requireColumn can.
func staysNullable(c migrate.Change, last migrate.Shape) bool {
	if c.Kind != migrate.RequireColumn || !c.Property.Type.Kind.Structured() {
		return false
	}
	was, _ := last[c.Schema.Name].Property(c.Property.Column)
	return was.Required
}

// fillsDefault is true of a property that has a Fill and is new, though a deploy that stopped may have added its column.
func fillsDefault(schema *catalog.Schema, p *catalog.Property, last migrate.Shape) bool {
	_, deployed := last[schema.Name].Property(p.Column)
	return p.Fill.State == value.Present && !deployed
}

func alterColumn(c migrate.Change, action string) string {
	return "ALTER TABLE " + sqlgen.Table(c.Table) + " ALTER COLUMN " + sqlgen.Name(c.Property.Column) + " " + action
}

// replacesColumn is true of a conversion that does more than add digits before the point, which is all that Snowflake does in place.
func replacesColumn(c migrate.Change) bool {
	if c.Kind != migrate.ConvertColumn {
		return false
	}
	from, to := c.From.Type, c.Property.Type
	return digits(from) == 0 || digits(to) < digits(from) || from.Scale != to.Scale
}

// digits is the precision of an exact number, and otherwise 0.
func digits(t value.Type) int {
	if t.Kind == value.Integer {
		return 19
	}
	return t.Precision
}

func convert(c migrate.Change, comment string) []string {
	to := c.Property.Type
	if !replacesColumn(c) {
		return []string{alterColumn(c, "SET DATA TYPE "+columnType(to))}
	}
	table, wider := sqlgen.Table(c.Table), sqlgen.Name(widerPrefix+c.Property.Column)
	converted := deploycheck.Converted(syntax{}, c, c.Property.Column)
	statements := []string{"ALTER TABLE " + table + " ADD COLUMN " + wider + " " + columnType(to)}
	if comment != "" {
		statements = append(statements, "ALTER TABLE "+table+" ALTER COLUMN "+wider+" COMMENT "+quote(comment))
	}
	return append(statements, "UPDATE "+table+" SET "+wider+" = "+converted, dropColumn(c.Table, c.Property.Column), renameWider(c.Table, c.Property.Column))
}

func dropColumn(table catalog.TableName, column string) string {
	return "ALTER TABLE " + sqlgen.Table(table) + " DROP COLUMN " + sqlgen.Name(column)
}

func renameWider(table catalog.TableName, column string) string {
	return sqlgen.RenameColumn(table, widerPrefix+column, column)
}

// createTable declares the key for the tools that read it. Snowflake does not enforce it.
func createTable(c migrate.Change) string {
	return sqlgen.CreateTable(c, func(p *catalog.Property, notNull bool) string {
		column := sqlgen.Name(p.Column) + " " + columnType(p.Type)
		if notNull {
			column += " NOT NULL"
		}
		return column
	}) + " DEFAULT_DDL_COLLATION = ''"
}
