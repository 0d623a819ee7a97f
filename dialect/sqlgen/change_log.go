package sqlgen

import (
	"slices"
	"strings"

	"github.com/depot/depot/planner"
)

// ChangeLog selects every row of a streamed input in which the last row of a key counts, in order, for an engine that has
// to apply them one by one. It has the target's key and values, _marked, _file, _line, and _final, which is true of the row
// that counts. It leaves out the keys that an applied file decides.
func (w Writer) ChangeLog(staged string) string {
	ctes := slices.Concat([]CTE{{Name: "_input", SQL: staged}}, w.computed(nil).ctes, w.ranking())
	final, where := "s._rank = 1", ""
	if w.inSequence() {
		final, where = final+" AND s._file = s._last_file", " WHERE "+w.isPending("s._last_file")
	}
	if w.inSequence() && w.DeleteMissing != nil {
		where += " AND s._file = s._last_file"
	}
	return With(ctes...) + "\nSELECT " + strings.Join(columnsOf("s", w.Assignments()), ", ") + ", s._marked, s._file, s._line, " + final + " AS _final\n" +
		"FROM _ranked AS s" + where + " ORDER BY s._file, s._line"
}

// Differs is true where writing the source row s would change the stored row t.
func (w Writer) Differs() string { return w.condition(planner.Differs) }
