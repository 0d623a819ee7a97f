package postgres

import (
	"fmt"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// The usual write keeps a copy of each changed row until the guards have passed. If a sample shows that most rows change,
// it is quicker to update those first, straight from the input. The usual write then does the rest.
const (
	leastEarlyRows  = 20_000
	leastEarlyShare = 0.67
	sampledRows     = 1000
	// largestEarlyTable is a multiple of the input's size. It is bounded because history is then filled by a scan of the table.
	largestEarlyTable = 4
)

func (w write) mayUpdateEarly() bool {
	return w.input != nil && w.remembersRows() && w.MayUpdateEarly() && !w.Preview && !w.IsSureToFail()
}

// afterEarlyUpdate wraps the usual write, which finds in _early how many rows are updated already.
// If a constraint refuses a row, the usual write is left to find out why.
func (w write) afterEarlyUpdate(usual string) string {
	schema, staged, selection := w.Target.Schema, w.stagedCount(), w.input.selection(w.position)
	sorted, _ := w.input.sortedSelection(w.position)
	condition := "TRUE"
	if schema.History != nil {
		condition = isLastVersion(schema, "t.xmin", "t."+sqlgen.SystemColumn(schema, catalog.Updated))
	}
	sample := fmt.Sprintf("%s TABLESAMPLE SYSTEM (100.0 * %d / %s) REPEATABLE (0)", selection, sampledRows, staged)
	isLarge := fmt.Sprintf("%s >= %d AND pg_relation_size(%s) <= %d * pg_relation_size('pg_temp.%s')",
		staged, leastEarlyRows, quote(w.table()), largestEarlyTable, w.input.table)
	if w.IsPerKey() {
		// A stored row is updated at most once, so each row of the input then had a key of its own, and passed its guards.
		usual = fmt.Sprintf("IF _early = %s THEN -- nothing is left\n"+
			"SELECT 0 AS inserted, _early AS updated, 0 AS deleted, 0 AS unchanged, 0 AS not_found, %s INTO _outcome;\nELSE\n%sEND IF;\n", staged, w.restoreSettings(), usual)
	}
	return fmt.Sprintf(`DECLARE _early bigint := 0; BEGIN
IF %s THEN IF (%s)
AND %s
AND (%s) >= %g THEN BEGIN -- most rows change
%s%s;
GET DIAGNOSTICS _early = ROW_COUNT;
%sEXCEPTION WHEN integrity_constraint_violation THEN _early := 0;
END; END IF; END IF;
%sEND;
`, isLarge, isPlain(quote(w.table())), w.hasItsOwnTypes(), w.EarlyUpdateShare(sample, condition), leastEarlyShare,
		w.changeSettings(), w.UpdateEarly(sorted, condition), w.historyFromTable("_early"), usual)
}

// hasItsOwnTypes is false if someone has given a column another type. If that rounds, the usual write would update the early rows again.
func (w write) hasItsOwnTypes() string {
	declared := sqlgen.Each(w.Values, func(a planner.Assignment) string {
		return quote(a.Column.Name + " " + strings.Replace(columnType(a.Property.Type), "timestamptz", "timestamp with time zone", 1))
	})
	return fmt.Sprintf("ARRAY(SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = to_regclass(%s)) @> ARRAY[%s]::text[]",
		quote(w.table()), strings.Join(declared, ", "))
}

// countEarlyRows corrects _outcome, which has the early rows as unchanged.
const countEarlyRows = "_outcome.updated := _outcome.updated + _early;\n_outcome.unchanged := _outcome.unchanged - _early;\n"
