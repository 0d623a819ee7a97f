package sqlgen

import (
	"fmt"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// versioned numbers each change on from the last version, which for an id that was deleted is only in history.
func (w Writer) versioned(matched string) string {
	last := "COALESCE(s._stored_version, 0)"
	if w.Target.Schema.History != nil {
		last = "GREATEST(" + last + ", COALESCE(" + w.LastInHistory() + ", 0))"
		if w.IsLastVersion != "" {
			last = "CASE WHEN " + w.IsLastVersion + " THEN s._stored_version ELSE " + last + " END"
		}
	}
	version := fmt.Sprintf("CASE WHEN s._row_action IN (%s) THEN %s + 1 END", actionList(planner.Insert, planner.Update, planner.Delete), last)
	return selectList([]string{"s.*", version + " AS _version"}) + "\n  FROM " + matched + " AS s" + w.historyJoin(matched)
}

// historyJoin goes in the FROM clause of a query that uses LastInHistory. It reads only the history of source's ids.
func (w Writer) historyJoin(source string) string {
	if !w.JoinsHistory || w.Target.Schema.History == nil {
		return ""
	}
	id, history := w.system(catalog.ID), Table(*w.Target.Schema.History)
	if w.Key[0].Sequence == nil { // A second reading of source could draw other numbers.
		history += fmt.Sprintf(" WHERE %s IN (SELECT %[1]s FROM %s)", id, source)
	}
	return fmt.Sprintf("\n  LEFT JOIN (SELECT %s, MAX(%s) AS _last FROM %s GROUP BY %[1]s) AS h ON h.%[1]s = s.%[1]s", id, w.system(catalog.Version), history)
}

// LastInHistory is the highest version that history has of the id of s, or null.
func (w Writer) LastInHistory() string {
	if w.JoinsHistory {
		return "h._last"
	}
	id, history := w.system(catalog.ID), Table(*w.Target.Schema.History)
	last := fmt.Sprintf("(SELECT MAX(h.%s) FROM %s AS h WHERE h.%s = s.%s)", w.system(catalog.Version), history, id, id)
	if w.SkipEmptyHistory {
		// A table's first load is its largest, and has nothing to look up.
		return fmt.Sprintf("CASE WHEN (SELECT MIN(%s) FROM %s) IS NOT NULL THEN %s END", id, history, last)
	}
	return last
}
