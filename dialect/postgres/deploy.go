package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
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

// Deploy implements dialect.Engine. It is one transaction, so a deployment that is refused changes nothing.
func (e *Engine) Deploy(ctx context.Context, dataset *catalog.Dataset, options dialect.DeployOptions) (deployment dialect.Deployment, err error) {
	err = e.transact(ctx, func(ctx context.Context, s *session) error {
		if err := cmp.Or(s.checkVersion(), checkWidth(dataset)); err != nil {
			return err
		}
		found, err := s.inspectDataset(ctx, dataset)
		if err != nil {
			return classify(err)
		}
		statements, err := s.migration(ctx, dataset, found, options)
		if err != nil {
			return err
		}
		deployment = dialect.Deployment{Number: found.Number(), Statements: sqlgen.Each(statements, func(st ddl) string { return st.sql })}
		if options.DryRun {
			return s.checkBound(ctx, dataset)
		}
		if !found.IsCurrent() || len(statements) > 0 {
			if err := s.migrate(ctx, dataset, statements, deployment.Number); err != nil {
				return err
			}
		}
		if err := errors.Join(s.checkBound(ctx, dataset), s.checkSQL(ctx, dataset)); err != nil {
			return err
		}
		return classify(s.exec(ctx, "COMMIT"))
	})
	return deployment, err
}

// migration lists the statements that bring the database to the package.
func (s *session) migration(ctx context.Context, dataset *catalog.Dataset, found inspection, options dialect.DeployOptions) ([]ddl, error) {
	changes, err := migrate.Plan(dataset, found.Deployed, options.ForwardOnly)
	if err != nil {
		return nil, err
	}
	dropViews, restoreViews, err := s.viewsInTheWay(ctx, changes)
	if err != nil {
		return nil, classify(err)
	}
	var statements []ddl
	add := func(cause *migrate.Change, sql ...string) {
		for _, text := range sql {
			statements = append(statements, ddl{text, cause})
		}
	}
	if !found.hasSchema {
		add(nil, "CREATE SCHEMA "+sqlgen.Name(dataset.SQLName))
	}
	if !found.hasLedger {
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
	if !found.has(deletionsTable) {
		add(nil, createDeletions(dataset))
	}
	add(nil, dropViews...)
	for _, change := range changes {
		add(&change, renderChange(change)...)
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
	return statements, nil
}

// migrate waits only briefly for running transactions and for readers, because everyone else queues behind it.
func (s *session) migrate(ctx context.Context, dataset *catalog.Dataset, statements []ddl, number int64) error {
	var batch pgx.Batch
	batch.Queue("SET LOCAL lock_timeout = '5s'")
	batch.Queue("SELECT pg_advisory_xact_lock($1)", lockKey("package", dataset.SQLName))
	if err := s.send(ctx, &batch); hasCode(err, lockNotAvailable) {
		return txn.Transient(txn.Conflict, errors.New("transactions are still running on the dataset"))
	} else if err != nil {
		return classify(err)
	}
	for _, st := range statements {
		if err := s.exec(ctx, st.sql); err != nil {
			return st.explain(err)
		}
	}
	shape, err := json.Marshal(migrate.ShapeOf(dataset), json.Deterministic(true))
	if err != nil {
		return dialect.Unreadable(err)
	}
	batch = pgx.Batch{}
	batch.Queue("INSERT INTO "+own(dataset, deploymentsTable)+" (number, fingerprint, shape) VALUES ($1, $2, $3::json) ON CONFLICT DO NOTHING",
		number, dataset.Fingerprint, s.encoding.json(shape))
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

// Drop implements dialect.Engine.
func (e *Engine) Drop(ctx context.Context, dataset *catalog.Dataset) error {
	_, err := e.pool.Exec(ctx, "DROP SCHEMA IF EXISTS "+sqlgen.Name(dataset.SQLName)+" CASCADE")
	return classify(err)
}
