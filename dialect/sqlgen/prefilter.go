package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Prefilter saves work on a large input. Ranking sorts every row, which is most of the work when few of them change.
// Where a repeated key is a violation, it is enough to count the keys; the rows that stay as they are can then be dropped
// first, and only the others sorted. The ranking is still there to place a repeat, and runs only if there may be one.
//
// Counts has to be a CTE of the same statement as the changes.
type Prefilter struct {
	// HashID is a format that makes a number of an object's id. Numbers are quicker to count than text.
	HashID string
	// DistinctRows, if set, is the number of the input's rows, which are known to have different keys.
	DistinctRows string
	// IsJoinSorted is true if the join to the target gives its rows in the order of their keys.
	IsJoinSorted bool
}

func (w Writer) repeatGuard() int {
	return slices.IndexFunc(w.Guards, func(g planner.Guard) bool { return g.Check == planner.RepeatedKey })
}

// Prefilters reports whether the changes leave out the rows that stay as they are.
func (w Writer) Prefilters() bool {
	return w.Prefilter != nil && (w.repeatGuard() >= 0 || w.seldomRepeats()) && !w.inSequence()
}

// seldomRepeats is true if keys may repeat, but a source need not be a log of changes. Its rows are ranked only if they do.
func (w Writer) seldomRepeats() bool { return takesLastRow(w.Write) && w.Input.Format != txn.DMS }

// isRanked reports whether the rows that are matched to the target have a _rank.
func (w Writer) isRanked() bool {
	return len(w.Key) > 0 && !w.targetIsEmpty && !w.DistinctKeys && (!w.Prefilters() || w.seldomRepeats())
}

// rankedIfRepeated is ranked, with no sort unless a key may repeat.
func (w Writer) rankedIfRepeated() string {
	alone := "c.*, 1 AS _rank"
	if w.ChecksTies() {
		alone += ", FALSE AS _clash"
	}
	return fmt.Sprintf("  SELECT %s FROM _computed AS c WHERE NOT %s\n  UNION ALL\n%s WHERE %[2]s", alone, mayRepeat, w.ranked())
}

// KeyOf is the key's columns in the rows that have the alias.
func (w Writer) KeyOf(alias string) string { return strings.Join(columnsOf(alias, w.Key), ", ") }

// prefilteredChanges is the CTEs after _computed. Writing in key order is what keeps an index's pages in the cache.
func (w Writer) prefilteredChanges(computed computation) []CTE {
	ranked, source := w.ranked(), "_computed"
	if w.seldomRepeats() {
		ranked, source = w.rankedIfRepeated(), "_ranked"
	}
	ctes := []CTE{{Name: "_keys", SQL: w.countKeys()}, {Name: "_ranked", SQL: ranked}, {Name: "_matched", SQL: w.matched(source, computed)}}
	// With no fence in between, this condition becomes a part of the join, and a row that fails it is never copied.
	prefiltered := "  SELECT * FROM _matched AS s WHERE s._row_action IS DISTINCT FROM " + actionLiteral(planner.Keep) + " OR s._violation IS NOT NULL"
	if !w.Prefilter.IsJoinSorted {
		prefiltered += " ORDER BY " + w.KeyOf("s")
	} else {
		prefiltered += w.fence()
	}
	if !w.Target.Schema.Versioned() {
		return append(ctes, CTE{Name: "_changes", SQL: prefiltered})
	}
	return append(ctes, CTE{Name: "_prefiltered", SQL: prefiltered}, CTE{Name: "_changes", SQL: w.versioned("_prefiltered")})
}

// countKeys selects the total of the rows, and how many different keys they have. Each rejected row counts as another.
func (w Writer) countKeys() string {
	if rows := w.Prefilter.DistinctRows; rows != "" {
		return "  SELECT " + rows + " AS total, " + rows + " AS different"
	}
	key, rejected := w.KeyOf("s"), ""
	if w.Target.Schema.Versioned() {
		if w.Rejects != nil {
			rejected = " + COUNT(s._reject)"
		}
		hash := w.unlessRejected("s", fmt.Sprintf(w.Prefilter.HashID, key), "NULL")
		return "  SELECT COUNT(*) AS total, COUNT(DISTINCT " + hash + ")" + rejected + " AS different FROM _computed AS s"
	}
	if w.Rejects != nil {
		return "  SELECT COALESCE(SUM(n), 0) AS total, SUM(LEAST(n, rejected + 1)) AS different\n" +
			"  FROM (SELECT COUNT(*) AS n, COUNT(s._reject) AS rejected FROM _computed AS s GROUP BY " + key + ") AS each_key"
	}
	return "  SELECT COALESCE(SUM(n), 0) AS total, COUNT(*) AS different FROM (SELECT COUNT(*) AS n FROM _computed AS s GROUP BY " + key + ") AS each_key"
}

// IntoEmpty is Changes for a versioned target that has no rows, with no look for repeated keys and no counts to follow.
// It is for an engine whose key refuses a repeat. The write must prefilter.
func (w Writer) IntoEmpty(staged string) []CTE {
	w.targetIsEmpty = true
	computed := w.computed(nil)
	return slices.Concat([]CTE{{Name: "_input", SQL: staged}}, computed.ctes,
		[]CTE{{Name: "_matched", SQL: w.matched("_computed", computed)}, {Name: "_changes", SQL: w.versioned("_matched")}})
}

// mayRepeat is also true, very seldom, because two ids have one hash.
const mayRepeat = "(SELECT different < total FROM _keys)"

const repeats = "EXISTS (SELECT 1 FROM _ranked WHERE " + mayRepeat + " AND _rank > 1)"

// withRepeats is the changes' violations, and those of the repeated keys, as an item of a FROM clause.
func (w Writer) withRepeats(changes string) string {
	return fmt.Sprintf("(\n          SELECT c._violation, c._file, c._line, %s FROM %s AS c\n"+
		"          UNION ALL SELECT %d, c._file, c._line, %[1]s FROM _ranked AS c WHERE %[4]s AND c._rank > 1 AND (%[1]s) IS NOT NULL\n        )",
		w.KeyOf("c"), changes, w.repeatGuard(), mayRepeat)
}
