package planner

import (
	"cmp"
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const (
	deletedWhenField        = "_deletedWhen"
	freeDeletes             = 100
	defaultMaxDeletePercent = 20.0
)

func planWrite(a Action, p part, facts Facts) (*Write, error) {
	m := semanticsOf(a, p.target)
	w := &Write{
		Target:  Relation{RelationID: RelationID{p.target, p.target.Table}},
		Partial: m.reads == givenValues,
		Repeats: m.repeats,
		Applied: p.Applied,
		Rules:   m.rules,
		Clear:   a.Operation == txn.Refresh,
		Rejects: a.Rejects, operation: a.Operation,
		Input: Input{
			Fields: fieldsFor(p.target, m, a.Action), NeedsProperty: m.reads == givenValues,
			Data: a.Data, Files: p.URIs, Format: a.Format, ColumnOrder: a.ColumnOrder, Options: a.FormatOptions, YieldsFaults: true,
		},
	}
	if p.Later != nil {
		w.Later, w.Rules = p.Later, slices.Concat([]Rule{{when(FromLater), Update}}, w.Rules)
	}
	w.Input.ExtraColumns = a.ExtraColumns
	for _, property := range p.target.Properties {
		if !w.Input.Has(property.Name) {
			w.Input.Unread = append(w.Input.Unread, property.Name)
		}
	}
	if a.Data != nil {
		w.Input.Format = txn.JSON
	}
	if err := w.Target.findColumns(facts); err != nil {
		return nil, err
	}
	if a.relation != nil {
		if err := w.Input.read(a, p.target.Dataset, facts); err != nil {
			return nil, err
		}
	}
	if w.Input.readsChanges() {
		w.leaveOutDeletions()
	}
	if a.Operation == txn.Revert {
		w.Input.Fields = append(w.Input.Fields, changedField())
	}
	if a.deletesByScope() && isRecord(p.target) {
		w.Clear, w.ClearScope = true, a.scope
	} else if a.Operation == txn.Erase {
		w.Erasure = planErasure(p.target, facts)
	}
	w.assign(m)
	if len(w.Values) == 0 && m.repeats != HighestVersion {
		w.Rules = slices.DeleteFunc(slices.Clone(w.Rules), func(r Rule) bool { return r.Then == Update })
	}
	if a.DeleteMissing {
		w.DeleteMissing = &DeleteMissing{Scope: a.scope, FreeRows: freeDeletes, MaxPercent: *cmp.Or(a.MaxDeletePercent, new(defaultMaxDeletePercent))}
	}
	w.guard(a, m)
	return w, w.checkSequence(a.Operation)
}

// fieldsFor is what the operation reads of each source row.
func fieldsFor(target *catalog.Schema, m semantics, a txn.Action) []Field {
	const systemFields = 2 // most writes have the id and _deleted
	fields := make([]Field, 0, len(target.Properties)+systemFields)
	if target.Versioned() {
		supplied := target.IDExpression.ReadsRow() || m.newIDs && (target.IDExpression != nil || target.Sequence != nil)
		fields = append(fields, Field{Name: catalog.ID, Type: value.Of(value.String), Identifies: true, Optional: supplied})
	}
	for _, p := range target.Properties {
		isKey := slices.Contains(target.Key, p)
		field := Field{Name: p.Name, Type: p.Type, Property: !isKey && m.reads != keyOnly, Rest: p.Rest}
		field.Identifies = isKey || target.IDExpression.Reads(p.Name) || target.Kind != catalog.Object
		field.Nullable = !p.Required && !field.Identifies
		if m.reads == wholeRow {
			field.Optional = p.Expression != nil || p.Rest
		} else {
			field.Optional = !isKey
		}
		if m.repeats == HighestOrder && slices.Contains(target.OrderBy, p) {
			field.Orders, field.Optional = true, field.Optional && m.reads == wholeRow
		}
		if m.reads != givenValues {
			field.Default = p.Default
		}
		if field.Identifies || m.reads != keyOnly {
			fields = append(fields, field)
		}
	}
	if m.repeats == HighestVersion {
		fields = append(fields, Field{Name: catalog.Version, Type: value.Of(value.Integer), Identifies: true})
	}
	if target.Kind == catalog.Object && m.reads != keyOnly {
		fields = append(fields, Field{Name: catalog.Deleted, Type: value.Of(value.Boolean), Identifies: true, Optional: true})
	}
	for i, field := range fields {
		source, mapped := a.ColumnMapping[field.Name]
		fields[i].MakesID = target.IDExpression.Needs(field.Name)
		fields[i].Source, fields[i].Mapped, fields[i].Optional = cmp.Or(source, field.Name), mapped, field.Optional && !mapped
	}
	if when := a.DeletedWhen; when != nil {
		fields = append(fields, Field{Name: deletedWhenField, Type: value.Of(value.String), Source: when.Column, Mapped: true, DeletesIf: when.Texts()})
	}
	return fields
}

func (w *Write) assign(m semantics) {
	target := w.Target.Schema
	assignment := func(p *catalog.Property) Assignment {
		a := Assignment{Property: p, Column: w.Target.Columns[p.Name], Value: expr.Read(p.Name, p.Type)}
		if m.reads == wholeRow && !m.exact {
			a.Fallback = p.Expression
		}
		return a
	}
	for _, p := range target.Key {
		key := assignment(p)
		key.Value = nonEmpty(key.Value)
		switch id := target.IDExpression; {
		case m.exact:
		case id.ReadsRow():
			key.Value = expr.Apply(expr.Coalesce, p.Type, nonEmpty(id), key.Value)
		case id != nil && m.newIDs:
			key.Fallback = nonEmpty(id)
		}
		if m.newIDs {
			key.Sequence = target.Sequence
		}
		w.Key = append(w.Key, key)
	}
	for _, field := range w.Input.Fields {
		if field.Property && (!w.Partial || w.Input.Streamed() || field.From != nil) {
			w.Values = append(w.Values, assignment(property(target, field.Name)))
		}
	}
	if m.repeats == HighestOrder {
		for _, p := range target.OrderBy {
			w.Order = append(w.Order, assignment(p))
		}
	}
}

// IDField is the index of the field that is the object's id as it stands, wherever a row gives it.
// It is false if the id is computed, or the target is not one of Depot's objects.
func (w *Write) IDField() (int, bool) {
	if !w.Target.Schema.Versioned() || w.Key[0].Value.Op != expr.NonEmpty {
		return 0, false
	}
	return slices.IndexFunc(w.Input.Fields, func(f Field) bool { return f.Name == catalog.ID }), true
}

// TakesIDsAsGiven is true if there is an IDField, and no id is made up for a row that lacks one.
func (w *Write) TakesIDsAsGiven() bool {
	_, hasField := w.IDField()
	return hasField && w.Key[0].Fallback == nil && w.Key[0].Sequence == nil
}

// nonEmpty is because an empty id is no id.
func nonEmpty(n *expr.Node) *expr.Node {
	if !n.Type.Kind.Textual() {
		return n
	}
	return expr.Apply(expr.NonEmpty, n.Type, n)
}

func property(s *catalog.Schema, name string) *catalog.Property {
	return s.Properties[slices.IndexFunc(s.Properties, func(p *catalog.Property) bool { return p.Name == name })]
}
