package snowflake

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// inspection is what deploy finds in the database.
type inspection struct {
	migrate.Deployed
	hasDatabase, hasGate bool
	// kinds has what the database holds, by name.
	kinds   map[catalog.TableName]string
	schemas map[string]bool
	// repairs tidy up after a deploy that stopped while it was replacing a column. Deployed is as they will leave it.
	repairs []string
	// lacksColumn is true if that deploy had dropped the original.
	lacksColumn bool
	comments    map[tableColumn]string
	// gate is the gate's FINGERPRINT, which is lastFingerprint unless a deploy has the lease.
	gate, lastFingerprint string
}

type tableColumn struct {
	table  catalog.TableName
	column string
}

const contentsQuery = `SELECT SCHEMA_NAME, '', 'SCHEMA' FROM %[1]s.INFORMATION_SCHEMA.SCHEMATA
UNION ALL SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM %[1]s.INFORMATION_SCHEMA.TABLES
UNION ALL SELECT SEQUENCE_SCHEMA, SEQUENCE_NAME, 'SEQUENCE' FROM %[1]s.INFORMATION_SCHEMA.SEQUENCES`

func (s *session) inspectDataset(ctx context.Context, dataset *catalog.Dataset) (found inspection, err error) {
	found.schemas, found.Tables = map[string]bool{}, map[catalog.TableName]migrate.Table{}
	found.comments = map[tableColumn]string{}
	contents, err := s.texts(ctx, fmt.Sprintf(contentsQuery, sqlgen.Name(dataset.SQLName)))
	if isMissing(err) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	kinds := map[catalog.TableName]string{}
	for _, row := range contents {
		found.schemas[row[0]], kinds[catalog.TableName{Database: dataset.SQLName, Schema: row[0], Name: row[1]}] = true, row[2]
	}
	found.hasDatabase, found.hasGate = true, kinds[ownName(dataset, gateTable)] != ""
	found.kinds = kinds
	if found.hasGate {
		found.gate, err = s.gateFingerprint(ctx, dataset)
		if err != nil {
			return found, err
		}
		if err := s.lastDeployment(ctx, dataset, &found); err != nil {
			return found, err
		}
	}
	for _, schema := range dataset.Schemas {
		for _, name := range found.TablesToInspect(schema) {
			switch kind := kinds[name]; kind {
			case "":
			case "VIEW", "SEQUENCE":
				found.Tables[name] = migrate.Table{IsView: kind == "VIEW"}
			default:
				rows, err := s.texts(ctx, "DESCRIBE TABLE "+sqlgen.Table(name))
				if err != nil {
					return found, err
				}
				for _, row := range rows {
					found.comments[tableColumn{name, row[describedName]}] = row[describedComment]
				}
				columns := sqlgen.Each(rows, describedColumn)
				found.Tables[name] = migrate.Table{Columns: found.integers(schema, found.repair(name, columns))}
			}
		}
	}
	return found, nil
}

func (s *session) gateFingerprint(ctx context.Context, dataset *catalog.Dataset) (string, error) {
	return s.text(ctx, "SELECT FINGERPRINT FROM "+own(dataset, gateTable))
}

func (s *session) lastDeployment(ctx context.Context, dataset *catalog.Dataset, found *inspection) error {
	rows, err := s.texts(ctx, fmt.Sprintf("SELECT DEPLOYMENT, (SELECT COALESCE(MAX(DEPLOYMENT), 0) FROM %s WHERE FINGERPRINT = %s), SHAPE, FINGERPRINT\n"+
		"FROM %[1]s ORDER BY DEPLOYMENT DESC LIMIT 1", own(dataset, deploymentsTable), quote(dataset.Fingerprint)))
	if err != nil || len(rows) == 0 {
		return err
	}
	found.LastNumber, _ = strconv.ParseInt(rows[0][0], 10, 64)
	found.PackageNumber, _ = strconv.ParseInt(rows[0][1], 10, 64)
	found.lastFingerprint = rows[0][3]
	return dialect.Unreadable(json.Unmarshal([]byte(rows[0][2]), &found.Shape))
}

// repair drops a wider column whose original is still there, and otherwise puts it in the original's place.
func (f *inspection) repair(table catalog.TableName, columns []planner.Column) (repaired []planner.Column) {
	for _, column := range columns {
		original, isWider := strings.CutPrefix(column.Name, widerPrefix)
		if isWider && slices.ContainsFunc(columns, func(c planner.Column) bool { return c.Name == original }) {
			f.repairs = append(f.repairs, dropColumn(table, column.Name))
			continue
		} else if isWider {
			f.repairs, column.Name = append(f.repairs, renameWider(table, original)), original
			f.lacksColumn = true
		}
		repaired = append(repaired, column)
	}
	return repaired
}

// integers tells an integer from a decimal of 19 digits, which Snowflake stores alike.
func (f *inspection) integers(schema *catalog.Schema, columns []planner.Column) []planner.Column {
	shape, _ := f.LastShape(schema)
	for _, p := range schema.Properties {
		before := f.ColumnBefore(schema, p)
		i := slices.IndexFunc(columns, func(c planner.Column) bool { return c.Name == p.Column || c.Name == before })
		if i < 0 || columnType(columns[i].Type) != typeNames[value.Integer] {
			continue
		}
		last, known := shape.Property(p.Column)
		if !known {
			last, known = shape.Property(before)
		}
		known = known && last.CanWrite(columns[i].Type) // Otherwise a deploy that stopped has converted it.
		if known && last.Kind == value.Integer.String() || !known && p.Type.Kind != value.Decimal {
			columns[i].Type = value.Of(value.Integer)
		}
	}
	return columns
}
