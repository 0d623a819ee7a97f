package sqlgen

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// The statements below read the changes, which they call c, from the named table or CTE.
// Each ends in its WHERE clause, so that an engine can add conditions.

// Delete deletes the rows whose row action says so.
func (w Writer) Delete(changes string) string {
	return fmt.Sprintf("  DELETE FROM %s AS t\n  USING %s AS c\n  WHERE c._row_action = %s AND %s", w.table(), changes, actionLiteral(planner.Delete), w.SameKey("c"))
}

// Cleared is the target's rows that Clear deletes, as what follows FROM. It ends in its WHERE clause.
func (w Writer) Cleared() string {
	if w.ClearScope == nil {
		return w.table() + " AS t WHERE TRUE"
	}
	return w.table() + " AS t WHERE " + filter(w.Syntax, &w.Target, "t", w.ClearScope)
}

// StillInScope is a condition to add to Delete. It keeps a missing row that another writer has since moved out of the scope.
func (w Writer) StillInScope() string {
	if w.DeleteMissing == nil || w.DeleteMissing.Scope == nil {
		return ""
	}
	return "\n    AND (NOT c._missing OR " + filter(w.Syntax, &w.Target, "t", w.DeleteMissing.Scope) + ")"
}

// StillLatest is a condition to add where c updates or deletes t. It keeps a row that another writer has since made later, by the version
// or the Order that the rules go by. The write then comes up short, and the engine starts again.
func (w Writer) StillLatest() string {
	switch {
	case w.HasSnapshot:
	case w.Tests(planner.Stale):
		return "\n    AND t." + w.system(catalog.Version) + " < c._version"
	case w.Tests(planner.Older):
		return "\n    AND NOT COALESCE(" + isBelow(w.orderOf("c"), w.orderOf("t")) + ", FALSE)"
	}
	return ""
}

// Update changes rows in place.
func (w Writer) Update(changes string) string { return w.UpdateWhere(changes, w.SameKey("c")) }

// UpdateWhere is Update, with a condition of the engine's own that matches t to c.
func (w Writer) UpdateWhere(changes, match string) string {
	return fmt.Sprintf("  UPDATE %s AS t SET\n    %s\n  FROM %s AS c\n  WHERE c._row_action = %s AND %s",
		w.table(), w.setList(), changes, actionLiteral(planner.Update), match)
}

func (w Writer) setList() string { return w.setListFrom("c", "c._version") }

func (w Writer) setListFrom(alias, version string) string {
	set := Each(w.Values, func(a planner.Assignment) string {
		return Name(a.Column.Name) + " = " + w.newValue(alias, a, w.gives(alias, a))
	})
	if w.Target.Schema.Versioned() {
		set = append(set, w.system(catalog.Version)+" = "+version, w.system(catalog.Updated)+" = "+w.Now())
	}
	return strings.Join(set, ",\n    ")
}

// Insert adds the new rows. modifier goes between the column list and the query, and may be empty.
func (w Writer) Insert(changes, modifier string) string {
	columns, values := w.insertLists()
	return fmt.Sprintf("  INSERT INTO %s (%s)%s\n  SELECT %s\n  FROM %s AS c\n  WHERE c._row_action = %s",
		w.table(), columns, modifier, values, changes, actionLiteral(planner.Insert))
}

func (w Writer) insertLists() (columnList, valueList string) {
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
	return strings.Join(columns, ", "), strings.Join(values, ", ")
}

// Merge is Delete, Update and Insert in one statement, for a target that has a key. It has no WHERE clause.
func (w Writer) Merge(changes string) string {
	sql := fmt.Sprintf("  MERGE INTO %s AS t USING %s AS c ON %s", w.table(), changes, w.SameKey("c"))
	if w.Can(planner.Delete) {
		sql += "\n  WHEN MATCHED AND c._row_action = " + actionLiteral(planner.Delete) + w.StillInScope() + w.StillLatest() + " THEN DELETE"
	}
	if w.Can(planner.Update) && w.setList() != "" {
		sql += "\n  WHEN MATCHED AND c._row_action = " + actionLiteral(planner.Update) + w.StillLatest() + " THEN UPDATE SET\n    " + w.setList()
	}
	if w.Can(planner.Insert) {
		columns, values := w.insertLists()
		sql += fmt.Sprintf("\n  WHEN NOT MATCHED AND c._row_action = %s THEN INSERT (%s)\n    VALUES (%s)", actionLiteral(planner.Insert), columns, values)
	}
	return sql
}

// Now is the transaction's time.
func (w Writer) Now() string {
	return w.Syntax.Apply(expr.Apply(expr.Now, value.Of(value.Datetime)), nil)
}

// Heading names a step, for a comment above its SQL.
func Heading(step planner.Step) string {
	return fmt.Sprintf("-- action %d: %s %s", step.Action, step.Operation, step.Subject().Name)
}
