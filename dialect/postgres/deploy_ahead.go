package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/deploycheck"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

func (s *session) checker(dataset *catalog.Dataset) deploycheck.Checker {
	return deploycheck.Checker{Database: s, Syntax: syntax{dataset: dataset}}
}

// checkAhead refuses a migration that would fail, by reading alone.
func (s *session) checkAhead(ctx context.Context, dataset *catalog.Dataset, found inspection, m migration) error {
	for _, check := range []func() error{
		func() error { return s.checkNoIndexBuild(ctx, m.Changes) },
		func() error { return s.checkPermissions(ctx, dataset, found, m) },
		func() error { return s.checkUsersViews(ctx, m) },
		func() error { return s.checkBound(ctx, dataset) },
		func() error { return s.checker(dataset).Values(ctx, m.Changes) },
	} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// checkConversions looks again once no one can write, since a value that does not convert would become null.
func (s *session) checkConversions(ctx context.Context, dataset *catalog.Dataset, changes []migrate.Change) error {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c migrate.Change) bool { return !c.NeedsCheck })
	for _, c := range changes {
		if err := s.exec(ctx, "LOCK TABLE "+sqlgen.Table(c.FromTable)+" IN SHARE ROW EXCLUSIVE MODE"); err != nil {
			return classify(err)
		}
	}
	return s.checker(dataset).Values(ctx, changes)
}

func (s *session) checkPermissions(ctx context.Context, dataset *catalog.Dataset, found inspection, m migration) error {
	var altered []string
	for _, c := range m.Changes {
		if !slices.Contains([]migrate.ChangeKind{migrate.RestrictColumn, migrate.SeedHistory, migrate.RestoreHistory, migrate.NoteGap, migrate.RenameSchema}, c.Kind) {
			altered = append(altered, quote(sqlgen.Table(c.FromTable)))
		}
	}
	sql := fmt.Sprintf("SELECT 'ownership of ' || oid::regclass FROM unnest(ARRAY[%s]::text[]) AS name JOIN pg_class ON oid = to_regclass(name) WHERE NOT pg_has_role(relowner, 'USAGE')",
		strings.Join(altered, ", "))
	if !found.hasSchema {
		sql = "SELECT 'CREATE on the database ' || current_database() WHERE NOT has_database_privilege(current_database(), 'CREATE')"
	} else if slices.ContainsFunc(m.statements, func(st ddl) bool { return strings.HasPrefix(st.sql, "CREATE") }) {
		sql += fmt.Sprintf(" UNION ALL SELECT 'CREATE on the schema ' || %s WHERE NOT has_schema_privilege(%[1]s, 'CREATE')", quote(dataset.SQLName))
	}
	return s.Texts(ctx, sql, func(lacking string) error {
		return txn.Errorf(txn.AccessDenied, "The executor's role lacks %s: grant it, or give the dataset another executor for DEPLOYMENT", lacking)
	})
}

// checkUsersViews looks for one that Depot did not make, on a column that is converted or on a view that is made again.
func (s *session) checkUsersViews(ctx context.Context, m migration) error {
	conditions := sqlgen.Each(m.views, func(view string) string { return "refobjid = to_regclass(" + quote(view) + ")" })
	for _, c := range m.Changes {
		if c.Kind == migrate.ConvertColumn {
			conditions = append(conditions, fmt.Sprintf("(refobjid, refobjsubid) IN (SELECT attrelid, attnum FROM pg_attribute WHERE attrelid = to_regclass(%s) AND attname = %s)",
				quote(sqlgen.Table(c.FromTable)), quote(c.From.Name)))
		}
	}
	if len(conditions) == 0 {
		return nil
	}
	sql := fmt.Sprintf(`SELECT ev_class::regclass || ' uses ' || refobjid::regclass FROM pg_depend JOIN pg_rewrite AS r ON r.oid = objid AND ev_class <> refobjid
		WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND obj_description(ev_class, 'pg_class') IS DISTINCT FROM %s AND (%s)`,
		quote(viewComment), strings.Join(conditions, " OR "))
	return s.Texts(ctx, sql, func(use string) error {
		return txn.Errorf(txn.InvalidRequest, "The view %s, which has to change, and Depot did not make that view: drop it, deploy, and create it again", use)
	})
}

// checkSQLAhead is checkSQL for tables that have not been changed yet.
func (s *session) checkSQLAhead(ctx context.Context, dataset *catalog.Dataset) error {
	schemas, err := s.checker(dataset).AsDeployed(ctx, dataset)
	if err != nil {
		return err
	}
	for _, schema := range schemas {
		if err := s.exec(ctx, "SAVEPOINT describing"); err != nil {
			return classify(err)
		}
		err := migrate.CheckSQL([]*catalog.Schema{schema}, func(id planner.RelationID) ([]planner.Column, error) { return s.describeQuery(ctx, id.Schema) })
		// Grouping by a primary key lets a query select its other columns, and a CTE has no key.
		if err != nil && len(schema.Uses) > 0 && strings.Contains(err.Error(), "(SQLSTATE "+groupingError+")") {
			err = nil
		}
		if err := cmp.Or(err, classify(s.exec(ctx, "ROLLBACK TO describing"))); err != nil {
			return err
		}
	}
	return nil
}

// Texts implements deploycheck.Database.
func (s *session) Texts(ctx context.Context, sql string, yield func(string) error) error {
	var batch pgx.Batch
	batch.Queue(sql).Query(func(rows pgx.Rows) error {
		var text string
		_, err := pgx.ForEachRow(rows, []any{&text}, func() error { return yield(text) })
		return err
	})
	return classify(s.send(ctx, &batch))
}

// Columns implements deploycheck.Database.
func (s *session) Columns(ctx context.Context, name catalog.TableName) ([]planner.Column, error) {
	var batch pgx.Batch
	table := queueLookUp(&batch, name)
	err := s.send(ctx, &batch)
	return table.Columns, classify(err)
}
