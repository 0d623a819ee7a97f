package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// queueDeploymentCheck fails if the dataset's package has been superseded or, for work that needs its tables, was never deployed.
func queueDeploymentCheck(batch *pgx.Batch, dataset *catalog.Dataset, needsTables bool) {
	batch.Queue("SELECT max(number) FILTER (WHERE fingerprint = $1) = max(number) FROM "+own(dataset, deploymentsTable), dataset.Fingerprint).
		QueryRow(func(row pgx.Row) error {
			var isLast *bool
			switch err := row.Scan(&isLast); {
			case err != nil:
				return err
			case isLast == nil && needsTables:
				return dialect.NotDeployed(dataset)
			case isLast != nil && !*isLast:
				return dialect.ErrSuperseded
			}
			return nil
		})
}

// ddl is a statement, with the change that calls for it if there is one.
type ddl struct {
	sql   string
	cause *migrate.Change
}

// migration is what brings the database to the package.
type migration struct {
	migrate.Migration
	statements []ddl
	// concurrent are run after the commit, one by one, and hold up no writer.
	concurrent []ddl
	// views is Depot's that have to be dropped for a while.
	views []string
}

// Deploy implements dialect.Migrator. Apart from building large indexes it is one transaction, so a deployment that is refused changes nothing.
func (e *Engine) Deploy(ctx context.Context, dataset *catalog.Dataset, options dialect.DeployOptions) (deployment dialect.Deployment, err error) {
	err = e.transact(ctx, func(ctx context.Context, s *session) error {
		if err := cmp.Or(s.checkVersion(), checkWidth(dataset)); err != nil {
			return err
		}
		found, err := s.inspectDataset(ctx, dataset)
		if err != nil {
			return classify(err)
		}
		m, err := s.migration(ctx, dataset, found, options)
		if err != nil {
			return err
		}
		deployment = dialect.Deployment{
			Number: found.Number(), Summary: migrate.Summary(m.Changes),
			Statements: sqlgen.Each(slices.Concat(m.statements, m.concurrent), func(st ddl) string { return st.sql }),
		}
		if err := s.checkAhead(ctx, dataset, found, m); err != nil {
			return err
		}
		if options.DryRun {
			return s.checkSQLAhead(ctx, dataset)
		}
		if !found.IsCurrent() || len(m.statements) > 0 {
			if err := s.migrate(ctx, dataset, m, deployment.Number); err != nil {
				return err
			}
		}
		if err := s.checkSQL(ctx, dataset); err != nil {
			return err
		}
		if err := s.exec(ctx, "COMMIT"); err != nil {
			return classify(err)
		}
		return s.buildConcurrently(ctx, m.concurrent)
	})
	return deployment, err
}

// migration lists the statements that bring the database to the package.
func (s *session) migration(ctx context.Context, dataset *catalog.Dataset, found inspection, options dialect.DeployOptions) (m migration, err error) {
	found.IsForeignType = func(column planner.Column) bool { return column.Constrained || !isOwnType(column) }
	m.Migration, err = migrate.Plan(dataset, found.Deployed, options.ForwardOnly)
	if err != nil {
		return m, err
	}
	var keepViews, restoreViews []string
	keepViews, m.views, restoreViews, err = s.viewsInTheWay(ctx, m.Changes)
	if err != nil {
		return m, classify(err)
	}
	add := func(cause *migrate.Change, sql ...string) {
		for _, text := range sql {
			m.statements = append(m.statements, ddl{text, cause})
		}
	}
	if !found.hasSchema {
		add(nil, "CREATE SCHEMA "+sqlgen.Name(dataset.SQLName))
	}
	if !found.has(deploymentsTable) {
		add(nil, ownObjects(dataset)...)
	}
	if !found.has(uploadsTable) {
		add(nil, createUploads(dataset)...)
	}
	if !found.has(rejectsTable) {
		add(nil, createRejects(dataset)...)
	}
	if !found.has(commitsTable) {
		add(nil, createCommits(dataset)...)
	}
	if !found.has(loadsTable) {
		add(nil, createLoads(dataset)...)
	}
	if !found.has(deletionsTable) {
		add(nil, createDeletions(dataset))
	}
	for _, change := range m.Changes {
		if isRename(change) {
			add(&change, renderChange(change)...)
		}
	}
	add(nil, keepViews...)
	for _, view := range m.views {
		add(nil, "DROP VIEW "+view)
	}
	for _, change := range m.Changes {
		switch {
		case isRename(change):
		case change.Kind != migrate.CreateIndex && change.Kind != migrate.DropIndex:
			add(&change, renderChange(change)...)
		case slices.Contains(found.large, change.FromTable.Name):
			m.concurrent = append(m.concurrent, renderIndex(&change, found.Number(), " CONCURRENTLY")...)
		default:
			m.statements = append(m.statements, renderIndex(&change, found.Number(), "")...)
		}
	}
	add(nil, restoreViews...)
	for _, schema := range dataset.Schemas {
		if schema.Owned() && slices.Contains(found.unreplicable, schema.Table.Name) {
			add(nil, replicateWholeRows(schema.Table))
		}
		if dataset.Secondary != nil && schema.History != nil && !found.IsCurrent() {
			add(nil, transactionIndex(schema))
		}
	}
	return m, nil
}

// migrate waits only briefly for running transactions and for readers, because everyone else queues behind it.
func (s *session) migrate(ctx context.Context, dataset *catalog.Dataset, m migration, number int64) error {
	var batch pgx.Batch
	batch.Queue("SET LOCAL lock_timeout = '5s'")
	batch.Queue("SELECT pg_advisory_xact_lock($1)", lockKey("package", dataset.SQLName))
	if err := s.send(ctx, &batch); hasCode(err, lockNotAvailable) {
		return txn.Transient(txn.Conflict, errors.New("transactions are still running on the dataset"))
	} else if err != nil {
		return classify(err)
	}
	if err := s.checkConversions(ctx, dataset, m.Changes); err != nil {
		return err
	}
	for _, st := range m.statements {
		if err := s.exec(ctx, st.sql); err != nil {
			return st.explain(err)
		}
	}
	shape, err := json.Marshal(m.Shape, json.Deterministic(true))
	if err != nil {
		return dialect.Unreadable(err)
	}
	batch = pgx.Batch{}
	batch.Queue("INSERT INTO "+own(dataset, deploymentsTable)+" (number, fingerprint, shape) VALUES ($1, $2, $3::json) ON CONFLICT DO NOTHING",
		number, dataset.Fingerprint, s.engine.encoding.json(shape))
	return classify(s.send(ctx, &batch))
}

func (st ddl) explain(err error) error {
	switch c := st.cause; {
	case c == nil:
		return classify(err)
	case hasCode(err, notNullViolation) && c.Property != nil:
		return migrate.LacksValues(*c)
	default:
		return migrate.About(c.Schema, classify(err))
	}
}

// Drift implements dialect.Migrator.
func (e *Engine) Drift(ctx context.Context, dataset *catalog.Dataset) (drifts []migrate.Drift, err error) {
	err = e.transact(ctx, func(ctx context.Context, s *session) error {
		found, err := s.inspectDataset(ctx, dataset)
		drifts = migrate.FindDrift(dataset, found.Deployed, func(column planner.Column, p *catalog.Property) bool {
			return migrate.IsStoredAs(p.Type, column.Type) && !column.Constrained && isOwnType(column)
		})
		return classify(err)
	})
	return drifts, err
}

// isOwnType is true of the native types that Depot's columns have.
func isOwnType(column planner.Column) bool {
	return column.Native == strings.Replace(typeNames[column.Type.Kind], "timestamptz", "timestamp with time zone", 1) && (column.Sized == "" || column.Native == "numeric")
}

// Drop implements dialect.Migrator.
func (e *Engine) Drop(ctx context.Context, dataset *catalog.Dataset) error {
	_, err := e.pool.Exec(ctx, "DROP SCHEMA IF EXISTS "+sqlgen.Name(dataset.SQLName)+" CASCADE")
	return classify(err)
}
