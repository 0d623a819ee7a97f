package sqlgen

import (
	"fmt"
	"slices"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// An early update changes the stored rows straight from a staged input, before the changes are worked out. The usual
// write follows: it leaves those rows out or finds them unchanged, and still checks every guard. So the engine must roll back if one is violated.

// MayUpdateEarly is true if each key has one row, which gives the same values each time that it is read.
// A scope rules it out: maxDeletePercent goes by the rows that were in scope before the write.
func (w Writer) MayUpdateEarly() bool {
	makesUpValues := slices.ContainsFunc(w.Assignments(), func(a planner.Assignment) bool {
		return a.Sequence != nil || a.Fallback != nil && a.Fallback.IsRandom()
	})
	hasScope := w.DeleteMissing != nil && w.DeleteMissing.Scope != nil
	numbersVersions := w.Target.Schema.Versioned() && w.Repeats != planner.HighestVersion
	return numbersVersions && w.Can(planner.Update) && !w.isRanked() && w.Rejects == nil && w.Later == nil && !makesUpValues && !hasScope
}

// UpdateEarly is the statement. It changes only the stored rows t that meet the condition, from the rows s. It sorts those of a large input.
func (w Writer) UpdateEarly(staged, condition string) string {
	ctes, isUpdate := w.earlyUpdate(staged, condition)
	source := "_computed"
	if w.Prefilters() {
		source = "(SELECT * FROM _computed AS s ORDER BY " + w.KeyOf("s") + ")"
	}
	return fmt.Sprintf("%s\nUPDATE %s AS t SET\n    %s\n  FROM %s AS s\n  WHERE %s",
		With(ctes...), w.table(), w.setListFrom("s", "t."+w.system(catalog.Version)+" + 1"), source, isUpdate)
}

// EarlyUpdateShare selects the share of a sample's rows that UpdateEarly would write. It looks each one up.
func (w Writer) EarlyUpdateShare(sample, condition string) string {
	ctes, isUpdate := w.earlyUpdate(sample, condition)
	return fmt.Sprintf("%s\nSELECT AVG((SELECT COUNT(*) FROM %s AS t WHERE %s)) FROM _computed AS s", With(ctes...), w.table(), isUpdate)
}

func (w Writer) earlyUpdate(staged, condition string) (ctes []CTE, isUpdate string) {
	computed := w.computed(nil)
	isUpdate = fmt.Sprintf("%s AND (%s = %s AND %s IS NULL AND %s) IS TRUE",
		w.SameKey("s"), w.rowAction(), actionLiteral(planner.Update), w.violations(computed), condition)
	return append([]CTE{{Name: "_input", SQL: staged}}, computed.ctes...), isUpdate
}
