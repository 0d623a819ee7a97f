package dialect

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// The statements below read the changes, which they call c, from the named table or stage.
// Each ends in its WHERE clause, so that an engine can add conditions.

// Delete deletes the rows whose verb says so.
func (w Writer) Delete(changes string) string {
	return fmt.Sprintf("  DELETE FROM %s AS t\n  USING %s AS c\n  WHERE c._verb = %s AND %s", w.table(), changes, verb(planner.Delete), w.SameKey("c"))
}

// StillInScope is a condition to add to Delete. It keeps a swept row that another writer has since moved out of the scope.
func (w Writer) StillInScope() string {
	if w.Sweep == nil || w.Sweep.Scope == nil {
		return ""
	}
	return "\n    AND (NOT c._swept OR " + filter(w.Syntax, &w.Target, "t", w.Sweep.Scope) + ")"
}

// Update changes rows in place.
func (w Writer) Update(changes string) string {
	set := Each(w.Values, func(a planner.Assignment) string { return Name(a.Column.Name) + " = " + w.newValue("c", a) })
	if w.Target.Schema.Versioned() {
		set = append(set, w.system(catalog.Version)+" = c._version", w.system(catalog.Updated)+" = "+w.Now())
	}
	return fmt.Sprintf("  UPDATE %s AS t SET\n    %s\n  FROM %s AS c\n  WHERE c._verb = %s AND %s",
		w.table(), strings.Join(set, ",\n    "), changes, verb(planner.Update), w.SameKey("c"))
}

// Insert adds the new rows. modifier goes between the column list and the query, and may be empty.
func (w Writer) Insert(changes, modifier string) string {
	var columns, values []string
	for _, a := range w.Assignments() {
		columns, values = append(columns, Name(a.Column.Name)), append(values, "c."+Name(a.Column.Name))
	}
	for _, system := range w.Target.Schema.System {
		switch system.Name {
		case catalog.Version:
			columns, values = append(columns, Name(system.Column)), append(values, "c._version")
		case catalog.Created, catalog.Updated:
			columns, values = append(columns, Name(system.Column)), append(values, w.Now())
		}
	}
	return fmt.Sprintf("  INSERT INTO %s (%s)%s\n  SELECT %s\n  FROM %s AS c\n  WHERE c._verb = %s",
		w.table(), strings.Join(columns, ", "), modifier, strings.Join(values, ", "), changes, verb(planner.Insert))
}

// IntoHistory starts the statement that adds to history. The query that follows it has the
// schema's Columns, then whether the row is a deletion, then the transaction's id.
func IntoHistory(schema *catalog.Schema) string {
	return fmt.Sprintf("INSERT INTO %s (%s)", Table(*schema.History), ColumnList(schema.HistoryColumns()))
}

// HistoryOfDeletes adds to history the rows that Delete is about to delete. transaction is SQL for its id.
func (w Writer) HistoryOfDeletes(changes, transaction string) string {
	return w.history(w.Deletion()+", TRUE, "+transaction, changes, planner.Delete)
}

// HistoryOfWrites adds to history the rows that Update and Insert have written.
func (w Writer) HistoryOfWrites(changes, transaction string) string {
	return w.history(w.Stored()+", FALSE, "+transaction, changes, planner.Insert, planner.Update)
}

func (w Writer) history(columns, changes string, verbs ...planner.Verb) string {
	return fmt.Sprintf("  %s\n  SELECT %s\n  FROM %s AS t JOIN %s AS c ON c.%s = t.%[5]s\n  WHERE c._verb IN (%s)",
		IntoHistory(w.Target.Schema), columns, w.table(), changes, w.system(catalog.ID), verbList(verbs...))
}

// Stored is the schema's Columns of t.
func (w Writer) Stored() string {
	return strings.Join(Each(w.Target.Schema.Columns(), func(p *catalog.Property) string { return "t." + Name(p.Column) }), ", ")
}

// Remember records in history the deletions of ids that the target does not have. transaction is SQL for its id.
func (w Writer) Remember(changes, transaction string) string {
	schema := w.Target.Schema
	return fmt.Sprintf("  INSERT INTO %s (%s, %s, %s)\n  SELECT c.%s, c._version, %s, %s, TRUE, %s\n  FROM %s AS c\n  WHERE c._verb = %s",
		Table(*schema.History), ColumnList(schema.System), w.system(catalog.Deleted), w.system(catalog.Transaction),
		w.system(catalog.ID), w.Now(), w.Now(), transaction, changes, verb(planner.Remember))
}

// Deletion is the schema's Columns as history keeps them for a deleted row: the last values of t, at the version of c.
func (w Writer) Deletion() string {
	return strings.Join(Each(w.Target.Schema.Columns(), func(p *catalog.Property) string {
		switch p.Name {
		case catalog.Version:
			return "c._version AS " + Name(p.Column)
		case catalog.Updated:
			return w.Now() + " AS " + Name(p.Column)
		}
		return "t." + Name(p.Column)
	}), ", ")
}

// Now is the transaction's time.
func (w Writer) Now() string {
	return w.Syntax.Apply(expr.Apply(expr.Now, value.Of(value.Datetime)), nil)
}

// SeedHistory copies to history the current rows that it lacks. No transaction wrote them, so that id is empty.
func SeedHistory(schema *catalog.Schema) string {
	id, version := Name(schema.System[0].Column), Name(schema.System[1].Column)
	return fmt.Sprintf("%s\nSELECT %s, FALSE, '' FROM %s AS t\nWHERE NOT EXISTS (SELECT 1 FROM %s AS h WHERE h.%s = t.%s AND h.%s = t.%s)",
		IntoHistory(schema), ColumnList(schema.Columns()), Table(schema.Table), Table(*schema.History), id, id, version, version)
}

// Heading names a step, for a comment above its SQL.
func Heading(step planner.Step) string {
	return fmt.Sprintf("-- action %d: %s %s", step.Action, step.Operation, step.Subject().Name)
}
