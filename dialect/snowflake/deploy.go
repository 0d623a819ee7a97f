package snowflake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner/migrate"
)

// migration is what brings the database to the package.
type migration struct {
	inspection
	// setup makes Depot's own tables. It is safe to run twice at once, as it must be: there is no gate yet.
	setup      []string
	statements []statement
}

// statement is DDL, with the change that calls for it if there is one.
type statement struct {
	sql   string
	cause *migrate.Change
}

func (m migration) deployment() dialect.Deployment {
	return dialect.Deployment{Number: m.Number(), Statements: slices.Concat(m.setup, sqlgen.Each(m.statements, func(st statement) string { return st.sql }))}
}

// Deploy implements dialect.Engine. DDL cannot be rolled back, so it refuses what it can before it changes anything,
// and records the package only at the end. Since DDL also commits, a second session holds the gate meanwhile.
func (e *Engine) Deploy(ctx context.Context, dataset *catalog.Dataset, options dialect.DeployOptions) (_ dialect.Deployment, err error) {
	s, err := e.connect(ctx, dataset.SQLName, "")
	if err != nil {
		return dialect.Deployment{}, err
	}
	defer s.close()
	m, err := s.migration(ctx, dataset, options)
	switch {
	case err != nil:
		return dialect.Deployment{}, classify(err)
	case options.DryRun:
		return m.deployment(), nil
	case m.IsCurrent() && len(m.statements) == 0:
		return m.deployment(), s.checkSQL(ctx, dataset.Schemas...)
	}
	setup := m.setup
	// The session may be older than the database.
	if err := s.exec(ctx, append(slices.Clip(setup), "USE DATABASE "+sqlgen.Name(dataset.SQLName))...); err != nil {
		return dialect.Deployment{}, classify(err)
	}
	gate, err := e.connect(ctx, dataset.SQLName, "")
	if err != nil {
		return dialect.Deployment{}, err
	}
	defer gate.close()
	m, err = s.migrate(ctx, gate, dataset, options)
	m.setup = setup
	return m.deployment(), classify(err)
}

// migrate locks the dataset in the gate session, and makes the changes in its own.
func (s *session) migrate(ctx context.Context, gate *session, dataset *catalog.Dataset, options dialect.DeployOptions) (m migration, err error) {
	if err := gate.exec(ctx, "BEGIN TRANSACTION", "UPDATE "+own(dataset, gateTable)+" SET TURN = TURN"); err != nil {
		return m, err
	}
	// Another deploy, or a writer, may have had the lock first.
	m, err = s.migration(ctx, dataset, options)
	if err != nil {
		return m, err
	}
	if err := gate.checkLock(ctx, dataset, m.LastNumber); err != nil {
		return m, err
	}
	for _, st := range m.statements {
		if err := s.change(ctx, st); err != nil {
			return m, err
		}
	}
	if err := s.checkSQL(ctx, dataset.Schemas...); err != nil {
		return m, err
	}
	return m, gate.record(ctx, dataset, m.inspection)
}

// migration looks at the database, lists the statements, and makes every check that does not need them to have run.
func (s *session) migration(ctx context.Context, dataset *catalog.Dataset, options dialect.DeployOptions) (m migration, err error) {
	m.inspection, err = s.inspectDataset(ctx, dataset)
	if err != nil {
		return m, err
	}
	changes, err := migrate.Plan(dataset, m.Deployed, options.ForwardOnly)
	if err != nil {
		return m, err
	}
	// IF NOT EXISTS does not spare a role the right to create, so what exists is left out.
	if !m.hasDatabase {
		m.setup = append(m.setup, "CREATE DATABASE IF NOT EXISTS "+sqlgen.Name(dataset.SQLName))
	}
	if !m.schemas[ownSchema] {
		m.setup = append(m.setup, createSchema(dataset, ownSchema))
	}
	if !m.hasGate {
		m.setup = append(m.setup, ownTables(dataset)...)
	}
	m.add(nil, m.repairs...)
	for _, change := range changes {
		if name := change.Table.Schema; !m.schemas[name] {
			m.schemas[name] = true
			m.add(nil, createSchema(dataset, name))
		}
		m.add(&change, renderChange(change, m.Shape)...)
	}
	return m, s.checkAhead(ctx, dataset, changes, m.inspection)
}

func (m *migration) add(cause *migrate.Change, statements ...string) {
	for _, sql := range statements {
		m.statements = append(m.statements, statement{sql, cause})
	}
}

func (s *session) change(ctx context.Context, st statement) error {
	if st.cause == nil {
		return s.exec(ctx, st.sql)
	}
	if st.cause.Kind == migrate.PutView {
		if err := s.checkSQL(ctx, st.cause.Schema); err != nil {
			return err // The view that works stays.
		}
	}
	return migrate.About(st.cause.Schema, classify(s.exec(ctx, st.sql)))
}

// checkLock makes sure that the session holds the gate, and that the inspection saw the last deployment.
// Snowflake ends an idle transaction that holds up others for some minutes.
func (s *session) checkLock(ctx context.Context, dataset *catalog.Dataset, last int64) error {
	holding, err := s.text(ctx, fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE DEPLOYMENT = %d AND CURRENT_TRANSACTION() IS NOT NULL", own(dataset, gateTable), last))
	if err == nil && holding == "0" {
		return txn.Transient(txn.Conflict, errors.New("the deployment lost the dataset's lock, or cannot yet see the one before it"))
	}
	return err
}

// record opens the gate to the package, and lets go of it.
func (s *session) record(ctx context.Context, dataset *catalog.Dataset, found inspection) error {
	if err := s.checkLock(ctx, dataset, found.LastNumber); err != nil {
		return err
	}
	if found.IsCurrent() {
		return s.exec(ctx, "COMMIT")
	}
	shape, err := json.Marshal(migrate.ShapeOf(dataset), json.Deterministic(true))
	if err != nil {
		return dialect.Unreadable(err)
	}
	return s.exec(ctx,
		fmt.Sprintf("INSERT INTO %s (DEPLOYMENT, FINGERPRINT, SHAPE, DEPLOYED_AT) SELECT %d, %s, SYSDATE()",
			own(dataset, deploymentsTable), found.Number(), quoteAll([]string{dataset.Fingerprint, string(shape)})),
		fmt.Sprintf("UPDATE %s SET DEPLOYMENT = %d, FINGERPRINT = %s", own(dataset, gateTable), found.Number(), quote(dataset.Fingerprint)),
		"COMMIT")
}

// Drop implements dialect.Engine.
func (e *Engine) Drop(ctx context.Context, dataset *catalog.Dataset) error {
	return classify(e.borrow(ctx, "", func(ctx context.Context, s *session) error {
		return s.exec(ctx, "DROP DATABASE IF EXISTS "+sqlgen.Name(dataset.SQLName))
	}))
}
