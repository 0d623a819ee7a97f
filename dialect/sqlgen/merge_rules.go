package sqlgen

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// rowAction renders the merge rules, for the source row s.
func (w Writer) rowAction() string {
	var arms cases
	if w.Rejects != nil {
		arms.add("s._reject IS NOT NULL", actionLiteral(planner.Reject))
	}
	if w.isRanked() {
		arms.add("s._rank > 1", "NULL")
	}
	if w.inSequence() && !w.Partial {
		arms.add("s._file < s._last_file", actionLiteral(planner.Keep))
	}
	for _, rule := range w.Rules {
		switch {
		case len(rule.When) > 0:
			arms.add(strings.Join(Each(rule.When, w.condition), " AND "), actionLiteral(rule.Then))
		case len(arms) == 0:
			return actionLiteral(rule.Then)
		default:
			arms = append(arms, "ELSE "+actionLiteral(rule.Then))
		}
	}
	return arms.sql()
}

func (w Writer) condition(c planner.Condition) string {
	//exhaustive:ignore // The default is Differs.
	switch c {
	case planner.Marked:
		return "s._marked"
	case planner.Absent:
		if w.targetIsEmpty {
			return "TRUE"
		}
		return "t." + Name(w.Key[0].Column.Name) + " IS NULL"
	case planner.Older:
		return w.isOlder()
	case planner.FromLater:
		return "later." + w.system(catalog.ID) + " IS NOT NULL"
	case planner.ChangedSince:
		return "s._changed"
	case planner.Stale:
		return fmt.Sprintf("(s._version <= t.%s OR s._version <= %s)", w.system(catalog.Version), w.LastInHistory())
	default:
		return anyOf(Each(w.Values, func(a planner.Assignment) string {
			return w.Syntax.Differs(w.newValue("s", a, w.sets(a)), "t."+Name(a.Column.Name), a.Column)
		}))
	}
}

// newValue is what an update sets the column to, from the row that has the alias. A partial write sets it only where sets is true.
func (w Writer) newValue(alias string, a planner.Assignment, sets string) string {
	column := Name(a.Column.Name)
	if !w.Partial {
		return alias + "." + column
	}
	return fmt.Sprintf("CASE WHEN %s THEN %s.%s ELSE t.%s END", sets, alias, column, column)
}

// gives is true where a partial write's row sets the column.
func (w Writer) gives(alias string, a planner.Assignment) string {
	if TellsAbsent(w.Write) {
		return fmt.Sprintf("SUBSTR(%s._given, %d, 1) = '1'", alias, w.fieldIndex(a.Property.Name)+1)
	}
	return alias + "." + Name(a.Column.Name) + " IS NOT NULL"
}

func actionLiteral(action planner.RowAction) string { return "'" + string(action) + "'" }

func actionList(actions ...planner.RowAction) string {
	return strings.Join(Each(actions, actionLiteral), ", ")
}
