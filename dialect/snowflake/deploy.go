package snowflake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// deployingPrefix starts the gate's FINGERPRINT while a deploy has the lease. No package has such a fingerprint, so no writer gets in.
const deployingPrefix = "deploying "

// migration is what brings the database to the package.
type migration struct {
	inspection
	// setup makes Depot's own tables. It is safe to run twice at once, as it must be: there is no gate yet.
	setup      []string
	statements []statement
	// constraints come after every check, because the old package may not fit them.
	constraints []statement

	changes []migrate.Change
	// next is the shape to record.
	next migrate.Shape
}

// statement is DDL, with the change that calls for it if there is one.
type statement struct {
	sql   string
	cause *migrate.Change
}

func (m migration) deployment() dialect.Deployment {
	changes := sqlgen.Each(slices.Concat(m.statements, m.constraints), func(st statement) string { return st.sql })
	return dialect.Deployment{Number: m.Number(), Summary: migrate.Summary(m.changes), Statements: slices.Concat(m.setup, changes)}
}

// Deploy implements dialect.Migrator. DDL cannot be rolled back, so it refuses what it can before it changes anything,
// keeps writers out with a lease, and records the package only at the end.
func (e *Engine) Deploy(ctx context.Context, dataset *catalog.Dataset, options dialect.DeployOptions) (_ dialect.Deployment, err error) {
	s, err := e.connect(ctx, dataset.SQLName, "")
	if err != nil {
		return dialect.Deployment{}, err
	}
	defer s.close()
	m, err := s.migration(ctx, dataset, options)
	switch {
	case options.DryRun && err == nil:
		return m.deployment(), nil
	case !options.DryRun && s.overlapsDeploy(ctx, dataset, m.inspection):
		// The tables may have been changing, so what was found counts for nothing.
	case err != nil:
		return dialect.Deployment{}, classify(err)
	case m.IsCurrent() && len(m.statements)+len(m.constraints) == 0:
		return m.deployment(), s.checkSQL(ctx, dataset.Schemas...)
	}
	setup := m.setup
	if err := s.exec(ctx, setup...); err != nil {
		return dialect.Deployment{}, classify(err)
	}
	l := newLease(dataset)
	err = l.acquire(ctx, s)
	if err == nil {
		stop := l.keepAlive(ctx, s)
		m, err = e.migrate(ctx, l, options)
		stop()
	}
	if err != nil {
		return dialect.Deployment{}, e.abandon(ctx, l, classify(err))
	}
	m.setup = setup
	return m.deployment(), nil
}

// overlapsDeploy reports whether another deploy had the lease at any time since the inspection began.
func (s *session) overlapsDeploy(ctx context.Context, dataset *catalog.Dataset, found inspection) bool {
	if !found.hasGate {
		return false
	}
	gate, err := s.gateFingerprint(ctx, dataset)
	return err == nil && (gate != found.gate || strings.HasPrefix(gate, deployingPrefix))
}

// migrate signs in afresh, since only a new session is sure to see all that was committed before the lease.
func (e *Engine) migrate(ctx context.Context, l lease, options dialect.DeployOptions) (m migration, err error) {
	s, err := e.connect(ctx, l.dataset.SQLName, "")
	if err != nil {
		return m, err
	}
	defer s.close()
	m, err = s.migration(ctx, l.dataset, options)
	if err != nil {
		return m, err
	}
	if err := s.change(ctx, l, m.statements); err != nil {
		return m, err
	}
	if err := s.checkSQL(ctx, l.dataset.Schemas...); err != nil {
		return m, err
	}
	if err := s.change(ctx, l, m.constraints); err != nil {
		return m, err
	}
	return m, s.record(ctx, l, m)
}

// migration looks at the database, lists the statements, and makes every check that does not need them to have run.
func (s *session) migration(ctx context.Context, dataset *catalog.Dataset, options dialect.DeployOptions) (m migration, err error) {
	m.inspection, err = s.inspectDataset(ctx, dataset)
	if err != nil {
		return m, err
	}
	planned, err := migrate.Plan(dataset, withStaleViews(dataset, m.Deployed), options.ForwardOnly)
	if err != nil {
		return m, err
	}
	m.Deployed, m.next = planned.Renamed, planned.Shape
	m.changes = slices.DeleteFunc(planned.Changes, func(c migrate.Change) bool { return staysNullable(c, m.Shape) })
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
	for _, table := range []struct {
		name   string
		create func(*catalog.Dataset) string
	}{{uploadsTable, createUploads}, {rejectsTable, createRejects}, {commitsTable, createCommits}, {deletionsTable, createDeletions}} {
		if m.kinds[ownName(dataset, table.name)] == "" {
			m.setup = append(m.setup, table.create(dataset))
		}
	}
	m.add(nil, m.repairs...)
	for _, change := range m.changes {
		if name := change.Table.Schema; !m.schemas[name] {
			m.schemas[name] = true
			m.add(nil, createSchema(dataset, name))
		}
		m.add(&change, renderChange(change, m.inspection)...)
		for _, sql := range requireColumn(change) {
			m.constraints = append(m.constraints, statement{sql, &change})
		}
	}
	for _, schema := range dataset.Schemas {
		m.add(nil, m.fills(schema)...)
	}
	return m, s.checkAhead(ctx, dataset, m)
}

func (m *migration) add(cause *migrate.Change, statements ...string) {
	for _, sql := range statements {
		m.statements = append(m.statements, statement{sql, cause})
	}
}

func (s *session) change(ctx context.Context, l lease, statements []statement) error {
	for _, st := range statements {
		c := st.cause
		if c != nil && c.Kind == migrate.PutView {
			if err := s.checkSQL(ctx, c.Schema); err != nil {
				return err // The view that works stays.
			}
		}
		err := classify(l.change(ctx, s, st.sql))
		_, refused := errors.AsType[*txn.Error](err)
		switch {
		case err == nil:
		case c == nil:
			return err
		case !refused && replacesColumn(*c) && st.sql == dropColumn(c.Table, c.Property.Column):
			return errors.Join(err, errDropInDoubt)
		default:
			return migrate.About(c.Schema, err)
		}
	}
	return nil
}

// record ends the lease, and opens the gate to the package.
func (s *session) record(ctx context.Context, l lease, m migration) error {
	if m.IsCurrent() {
		return l.finish(ctx, s, m.Number())
	}
	shape, err := json.Marshal(m.next, json.Deterministic(true))
	if err != nil {
		return dialect.Unreadable(err)
	}
	return l.finish(ctx, s, m.Number(), fmt.Sprintf("INSERT INTO %s (DEPLOYMENT, FINGERPRINT, SHAPE, DEPLOYED_AT) SELECT %d, %s, SYSDATE()",
		own(l.dataset, deploymentsTable), m.Number(), quoteAll([]string{l.dataset.Fingerprint, string(shape)})))
}

// Drift implements dialect.Migrator.
func (e *Engine) Drift(ctx context.Context, dataset *catalog.Dataset) (drifts []migrate.Drift, err error) {
	err = e.borrow(ctx, dataset.SQLName, func(ctx context.Context, s *session) error {
		found, err := s.inspectDataset(ctx, dataset)
		drifts = migrate.FindDrift(dataset, found.Deployed, func(column planner.Column, p *catalog.Property) bool {
			return columnType(column.Type) == columnType(p.Type)
		})
		return err
	})
	return drifts, classify(err)
}

// Drop implements dialect.Migrator.
func (e *Engine) Drop(ctx context.Context, dataset *catalog.Dataset) error {
	return classify(e.borrow(ctx, "", func(ctx context.Context, s *session) error {
		return s.exec(ctx, "DROP DATABASE IF EXISTS "+sqlgen.Name(dataset.SQLName))
	}))
}
