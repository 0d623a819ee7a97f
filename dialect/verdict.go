package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// verbs spells the rules, for the source row s.
func (w Writer) verbs() string {
	var arms cases
	if len(w.Key) > 0 && !w.Sifts() {
		arms.add("s._rank > 1", "NULL")
	}
	for _, rule := range w.Rules {
		switch {
		case len(rule.When) > 0:
			arms.add(strings.Join(Each(rule.When, w.condition), " AND "), verb(rule.Then))
		case len(arms) == 0:
			return verb(rule.Then)
		default:
			arms = append(arms, "ELSE "+verb(rule.Then))
		}
	}
	return arms.sql()
}

func (w Writer) condition(c planner.Condition) string {
	switch c {
	case planner.Marked:
		return "s._marked"
	case planner.Absent:
		return "t." + Name(w.Key[0].Column.Name) + " IS NULL"
	case planner.Stale:
		return fmt.Sprintf("(s._version <= t.%s OR s._version <= %s)", w.system(catalog.Version), w.lastInHistory())
	default:
		return anyOf(Each(w.Values, func(a planner.Assignment) string {
			return w.Syntax.Differs(w.newValue("s", a), "t."+Name(a.Column.Name), a.Column)
		}))
	}
}

// newValue is what an update sets the column to, from the row that has the alias.
func (w Writer) newValue(alias string, a planner.Assignment) string {
	column := Name(a.Column.Name)
	if !w.Partial {
		return alias + "." + column
	}
	return fmt.Sprintf("CASE WHEN %s THEN %s.%s ELSE t.%s END", w.gives(alias, a), alias, column, column)
}

// gives is true where a partial write's row sets the column.
func (w Writer) gives(alias string, a planner.Assignment) string {
	if tellsAbsent(w.Write) {
		return fmt.Sprintf("SUBSTR(%s._given, %d, 1) = '1'", alias, w.fieldIndex(a.Property.Name)+1)
	}
	return alias + "." + Name(a.Column.Name) + " IS NOT NULL"
}

// faults spells the guards on single rows, for the source row s.
func (w Writer) faults(unsure map[string]bool) string {
	arms := cases{"WHEN s._fault IS NOT NULL THEN s._fault"}
	for index, guard := range w.Guards {
		if trips := w.trips(guard, unsure); trips != "" {
			arms.add(trips, strconv.Itoa(index))
		}
	}
	return arms.sql()
}

// trips is empty for a guard that is checked at another stage, or that cannot trip.
func (w Writer) trips(guard planner.Guard, unsure map[string]bool) string {
	assignments := w.Assignments()
	at := slices.IndexFunc(assignments, func(a planner.Assignment) bool { return a.Property.Name == guard.Subject })
	var isNull string
	if at >= 0 {
		isNull = "s." + Name(assignments[at].Column.Name) + " IS NULL"
	}
	if at >= len(w.Key) {
		isNull += " AND NOT s._marked"
	}
	switch guard.Check {
	case planner.ValueMisfit:
		if unsure[guard.Subject] {
			return w.had("s", w.fieldIndex(guard.Subject)) + " AND " + isNull
		}
	case planner.NoKey:
		return isNull
	case planner.MissingValue:
		if w.Partial {
			return isNull + " AND " + w.gives("s", assignments[at])
		}
		return isNull
	case planner.NoVersion:
		return "s._version IS NULL"
	case planner.MarkedRow:
		return "s._marked"
	case planner.RepeatedKey:
		if !w.Sifts() {
			return "s._rank > 1"
		}
	case planner.VersionClash:
		return "s._clash"
	case planner.TakenKey:
		return "s._generated AND NOT " + w.condition(planner.Absent)
	}
	return ""
}

// Tally selects one row from the changes: inserted, updated, deleted, unchanged and not_found, and trip,
// which is null unless a guard tripped. ParseTrip reads it. The rows that Clear deletes are not counted here.
func (w Writer) Tally(changes string) string {
	count := func(name string, verbs ...planner.Verb) string {
		if !slices.ContainsFunc(verbs, w.Can) {
			return "0 AS " + name
		}
		return fmt.Sprintf("COUNT(CASE WHEN _verb IN (%s) THEN 1 END) AS %s", verbList(verbs...), name)
	}
	counts := []string{
		count("inserted", planner.Insert), count("updated", planner.Update), count("deleted", planner.Delete),
		count("unchanged", planner.Keep), count("not_found", planner.NotFound, planner.Remember), "COUNT(_fault) AS faults",
	}
	key := "''"
	if len(w.Key) > 0 {
		parts := Each(columnsOf("c", w.Key), func(column string) string { return "COALESCE(CAST(" + column + " AS VARCHAR), '')" })
		key = "LEFT(" + strings.Join(parts, " || ', ' || ") + ", 250)"
	}
	unchanged, faulty, faults, isEmpty := "n.unchanged", "n.faults > 0", changes, "n.total = n.swept"
	if w.Sifts() {
		unchanged = "(SELECT total FROM _keys) - n.total"
		if w.Sweep != nil {
			unchanged += " + n.swept"
		}
		unchanged += " AS unchanged"
		faulty, faults, isEmpty = faulty+" OR "+repeats, w.withRepeats(changes), "(SELECT total = 0 FROM _keys)"
	}
	if w.Sifts() || w.Sweep != nil {
		counts = append(counts, "COUNT(*) AS total")
	}
	var trip cases
	trip.add(faulty, fmt.Sprintf("(SELECT c._fault || ' ' || c._file || ' ' || c._line || ' ' || %s\n"+
		"        FROM %s AS c WHERE c._fault IS NOT NULL ORDER BY c._file, c._line, c._fault LIMIT 1)", key, faults))
	for index, guard := range w.Guards {
		place := fmt.Sprintf("'%d 0 0 '", index)
		switch guard.Check {
		case planner.NoRows:
			trip.add(isEmpty, place)
		case planner.TooManyDeletes:
			counts = append(counts, "COUNT(CASE WHEN _swept THEN 1 END) AS swept")
			inScope := "(SELECT COUNT(*) FROM " + w.inScope() + ")"
			percent := strconv.FormatFloat(w.Sweep.MaxPercent, 'f', -1, 64)
			trip.add(fmt.Sprintf("n.swept > %d AND n.swept * 100 > %s * %s", w.Sweep.FreeRows, percent, inScope),
				place+" || n.swept || ' of ' || "+inScope)
		}
	}
	return selectList([]string{"n.inserted, n.updated, n.deleted, " + unchanged + ", n.not_found", trip.sql() + " AS trip"}) +
		"\n  FROM (\n" + indent(selectList(counts)+"\n  FROM "+changes) + "\n  ) AS n"
}

// ParseTrip reads the trip column of a tally.
func ParseTrip(text string) (trip planner.Trip, err error) {
	if _, err := fmt.Sscan(text, &trip.Guard, &trip.File, &trip.Line); err != nil {
		return trip, fmt.Errorf("reading a guard's report: %w", err)
	}
	if parts := strings.SplitN(text, " ", 4); len(parts) == 4 {
		trip.Detail = parts[3]
	}
	return trip, nil
}

func verb(v planner.Verb) string { return "'" + string(v) + "'" }

func verbList(verbs ...planner.Verb) string { return strings.Join(Each(verbs, verb), ", ") }
