package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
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

// survey is what deploy finds in the database.
type survey struct {
	planner.Deployed
	hasSchema, hasLedger bool
	// last is the number of the last deployment, and mine of the last that had this package. Either may be 0.
	last, mine int64
	// unreplicable is the tables that have neither a primary key nor a replica identity.
	unreplicable []string
}

// ddl is a statement, with the change that calls for it if there is one.
type ddl struct {
	sql   string
	cause *planner.Change
}

// Deploy implements dialect.Engine. It is one transaction, so a deployment that is refused changes nothing.
func (e *Engine) Deploy(ctx context.Context, dataset *catalog.Dataset, options dialect.DeployOptions) (deployment dialect.Deployment, err error) {
	err = e.transact(ctx, func(ctx context.Context, s *session) error {
		if err := cmp.Or(s.checkVersion(), checkWidth(dataset)); err != nil {
			return err
		}
		found, err := s.survey(ctx, dataset)
		if err != nil {
			return classify(err)
		}
		isCurrent := found.last > 0 && found.mine == found.last
		if options.ForwardOnly && found.mine > 0 && !isCurrent {
			return dialect.ErrSuperseded
		}
		statements, err := s.migration(ctx, dataset, found, isCurrent)
		if err != nil {
			return err
		}
		deployment = dialect.Deployment{Number: found.last, Statements: dialect.Each(statements, func(st ddl) string { return st.sql })}
		if !isCurrent {
			deployment.Number++
		}
		if options.DryRun {
			return s.checkBound(ctx, dataset)
		}
		if !isCurrent || len(statements) > 0 {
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

const unreplicableQuery = `SELECT ARRAY(SELECT relname::text FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
	WHERE nspname = $1 AND relkind = 'r' AND NOT (` + hasReplicaIdentity + `))`

// survey waits for any other deployment of the dataset to end, and then looks.
func (s *session) survey(ctx context.Context, dataset *catalog.Dataset) (found survey, err error) {
	batch := s.openingInUTC("deploy " + dataset.Name)
	batch.Queue("SELECT pg_advisory_xact_lock($1)", lockKey("deploy", dataset.SQLName))
	batch.Queue("SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", dataset.SQLName).QueryRow(func(row pgx.Row) error {
		return row.Scan(&found.hasSchema)
	})
	var names []string
	batch.Queue("SELECT ARRAY(SELECT relname::text FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace WHERE nspname = $1)", dataset.SQLName).
		QueryRow(func(row pgx.Row) error { return row.Scan(&names) })
	batch.Queue(unreplicableQuery, dataset.SQLName).QueryRow(func(row pgx.Row) error { return row.Scan(&found.unreplicable) })
	if err := s.send(ctx, batch); err != nil {
		return found, err
	}

	batch = &pgx.Batch{}
	if found.hasLedger = slices.Contains(names, deploymentsTable); found.hasLedger {
		table := own(dataset, deploymentsTable)
		batch.Queue(fmt.Sprintf("SELECT number, (SELECT COALESCE(max(number), 0) FROM %s WHERE fingerprint = $1), shape::text FROM %s ORDER BY number DESC LIMIT 1",
			table, table), dataset.Fingerprint).QueryRow(func(row pgx.Row) error {
			var shape []byte
			if err := row.Scan(&found.last, &found.mine, &shape); err != nil {
				return unlessNoRows(err)
			}
			return dialect.Unreadable(json.Unmarshal(shape, &found.Shape))
		})
	}
	var tables []*lookUp
	for _, schema := range dataset.Schemas {
		for _, table := range schema.MadeTables() {
			if slices.Contains(names, table.Name) {
				tables = append(tables, queueLookUp(batch, table))
			}
		}
	}
	err = s.send(ctx, batch)
	found.Tables = map[catalog.TableName]planner.Table{}
	for _, table := range tables {
		found.Tables[table.name] = table.Table
	}
	return found, err
}

// migration lists the statements that bring the database to the package.
func (s *session) migration(ctx context.Context, dataset *catalog.Dataset, found survey, isCurrent bool) ([]ddl, error) {
	changes, err := planner.Migrate(dataset, found.Deployed)
	if err != nil {
		return nil, txn.Errorf(txn.InvalidRequest, "%v", err)
	}
	dropViews, restoreViews, err := s.viewsInTheWay(ctx, changes)
	if err != nil {
		return nil, classify(err)
	}
	var statements []ddl
	add := func(cause *planner.Change, sql ...string) {
		for _, text := range sql {
			statements = append(statements, ddl{text, cause})
		}
	}
	if !found.hasSchema {
		add(nil, "CREATE SCHEMA "+dialect.Name(dataset.SQLName))
	}
	if !found.hasLedger {
		add(nil, ownObjects(dataset)...)
	}
	add(nil, dropViews...)
	for _, change := range changes {
		add(&change, spellChange(change)...)
	}
	add(nil, restoreViews...)
	for _, schema := range dataset.Schemas {
		if schema.Owned() && slices.Contains(found.unreplicable, schema.Table.Name) {
			add(nil, replicateWholeRows(schema.Table))
		}
		if dataset.Secondary != nil && schema.History != nil && !isCurrent {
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
	shape, err := json.Marshal(planner.ShapeOf(dataset), json.Deterministic(true))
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
		return dialect.LacksValues(*c)
	default:
		return dialect.About(c.Schema, classify(err))
	}
}

// Drop implements dialect.Engine.
func (e *Engine) Drop(ctx context.Context, dataset *catalog.Dataset) error {
	_, err := e.pool.Exec(ctx, "DROP SCHEMA IF EXISTS "+dialect.Name(dataset.SQLName)+" CASCADE")
	return classify(err)
}
