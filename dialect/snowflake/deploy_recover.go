package snowflake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// errDropInDoubt marks a DROP COLUMN that got no answer. Should it still run, it would take any later write with it.
var errDropInDoubt = errors.New("a column may still be dropped")

// abandon ends the lease of a deploy that failed. The deployed package's writers get back in if the tables still fit it.
func (e *Engine) abandon(ctx context.Context, l lease, cause error) error {
	if !errors.Is(cause, errDropInDoubt) && e.release(ctx, l) {
		return cause
	}
	const advice = "may take no writes until you deploy again"
	if failure, ok := errors.AsType[*txn.Error](cause); ok {
		failure.Message = strings.TrimSuffix(failure.Message, ".") + ". The dataset " + advice
		return cause
	}
	return fmt.Errorf("%w; the dataset %s", cause, advice)
}

// release reports whether the lease is known to keep writers out no longer.
func (e *Engine) release(ctx context.Context, l lease) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), briefTimeout)
	defer cancel()
	s, err := e.connect(ctx, l.dataset.SQLName, "")
	if err != nil {
		return false
	}
	defer s.close()
	gate, err := s.gateFingerprint(ctx, l.dataset)
	if err != nil || !strings.HasSuffix(gate, l.owner) {
		return err == nil
	}
	found, err := s.inspectDataset(ctx, l.dataset)
	if err == nil && found.fitsDeployed(l.dataset) {
		return s.exec(ctx, l.update("FINGERPRINT = "+quote(found.lastFingerprint))) == nil
	}
	_ = s.exec(ctx, l.update(l.lasting(-1))) // This only spares the next deploy a wait.
	return false
}

// fitsDeployed reports whether the last deployment's writers can use the tables as they are. A wider column takes
// their values, but they cannot do without one, nor fill one that they do not require.
func (f *inspection) fitsDeployed(dataset *catalog.Dataset) bool {
	if f.lacksColumn {
		return false
	}
	for _, schema := range dataset.Schemas {
		last, known := f.Shape[schema.Name]
		table, exists := f.Tables[schema.Table]
		if known && (last.Kind == catalog.View) != table.IsView && (exists || schema.Owned()) {
			return false
		}
		if f.hasMovedOn(schema) {
			return false
		}
		for _, p := range schema.Properties {
			notNull := slices.ContainsFunc(table.Columns, func(c planner.Column) bool { return c.Name == p.Column && c.NotNull })
			if was, _ := last.Property(p.Column); known && notNull && !was.Required {
				return false
			}
		}
	}
	return true
}

// hasMovedOn reports whether a table or a column that the last deployment's writers use has been renamed, or no longer takes their values.
func (f *inspection) hasMovedOn(schema *catalog.Schema) bool {
	last, known := f.LastShape(schema)
	if !known || !schema.Owned() && schema.Kind != catalog.Sequence {
		return false
	}
	_, keepsName := f.Shape[schema.Name]
	for _, name := range f.TablesToInspect(schema) {
		table, exists := f.Tables[name]
		isNew := name == schema.Table || name == schema.HistoryName()
		if !exists || table.IsView || name == schema.HistoryName() && keepsName && !last.History {
			continue
		} else if isNew != keepsName {
			return true
		}
		for _, was := range last.Properties {
			if !slices.ContainsFunc(table.Columns, func(c planner.Column) bool { return c.Name == was.Column && was.CanWrite(c.Type) }) {
				return true
			}
		}
	}
	return false
}
