package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/planner"
)

// rankedBy is the values of the row c of which the highest count.
func (w Writer) rankedBy() []string {
	if w.Repeats == planner.HighestVersion {
		return []string{"c._version"}
	}
	return w.orderOf("c")
}

// rankOrder puts first the row that counts.
func (w Writer) rankOrder() string {
	order := Each(w.rankedBy(), func(sql string) string { return sql + " DESC" })
	if w.ranksGeneratedLast() {
		order = slices.Insert(order, 0, "c._generated")
	}
	switch {
	case TellsPosition(w.Write):
		order = append(order, "c._file DESC, c._position DESC")
	case takesLastRow(w.Write):
		order = append(order, "c._file DESC, c._line DESC")
	default:
		order = append(order, "c._file, c._line")
	}
	return strings.Join(order, ", ")
}

// ranksGeneratedLast lets the guard find a generated id that another row of the input has too, where a repeat is otherwise allowed.
func (w Writer) ranksGeneratedLast() bool {
	return w.isRanked() && takesLastRow(w.Write) && !w.inSequence() && slices.ContainsFunc(w.Guards, func(g planner.Guard) bool { return g.Check == planner.TakenKey })
}

func takesLastRow(w *planner.Write) bool {
	return w.Repeats == planner.LastRow || w.Repeats == planner.HighestOrder
}

// ranking is the CTEs from _computed to _ranked.
func (w Writer) ranking() []CTE {
	if w.inSequence() {
		return w.rankedInSequence()
	}
	return []CTE{{Name: "_ranked", SQL: w.ranked()}}
}

// ranked numbers the rows of each key, 1 being the one that counts.
func (w Writer) ranked() string {
	window := fmt.Sprintf("OVER (PARTITION BY %s ORDER BY %s)", w.sameRows(), w.rankOrder())
	columns := []string{"c.*", w.unlessRejected("c", "ROW_NUMBER() "+window, "1") + " AS _rank"}
	if w.ChecksTies() {
		before := func(column string) string { return "LAG(" + column + ") " + window }
		differences := Each(w.Values, func(a planner.Assignment) string {
			column := "c." + Name(a.Column.Name)
			return w.Syntax.Differs(column, before(column), a.Column)
		})
		ties := Each(w.rankedBy(), func(sql string) string { return sql + " = " + before(sql) })
		columns = append(columns, fmt.Sprintf("%s AND (c._marked <> %s OR NOT c._marked AND %s) AS _clash",
			strings.Join(ties, " AND "), before("c._marked"), anyOf(differences)))
	}
	return selectList(columns) + "\n  FROM _computed AS c"
}
