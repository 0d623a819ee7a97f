package postgres

import (
	"fmt"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
)

// Keeping the changes for the guards to check pays when they are few. When most rows change, it is quicker to update
// those first. A sample decides, and the rest of the write is the usual one.
const (
	leastEarlyRows  = 20_000
	leastEarlyShare = 0.67
	sampledRows     = 1000
	// largestEarlyTable is in times the size of the input. The whole table is read for history.
	largestEarlyTable = 4
)

func (w write) mayUpdateEarly() bool {
	return w.input != nil && w.MayUpdateEarly() && !w.Preview && !w.IsSureToFail()
}

// afterEarlyUpdate wraps the usual write, which finds in _early how many rows are updated already.
// If a constraint refuses a row, the usual write is left to find out why.
func (w write) afterEarlyUpdate(usual string) string {
	schema, staged, selection := w.Target.Schema, w.stagedCount(), w.input.selection(w.position)
	condition := "TRUE"
	if schema.History != nil {
		condition = isLastVersion(schema, "t.xmin", "t."+sqlgen.SystemColumn(schema, catalog.Updated))
	}
	sample := fmt.Sprintf("%s TABLESAMPLE SYSTEM (100.0 * %d / %s) REPEATABLE (0)", selection, sampledRows, staged)
	isLarge := fmt.Sprintf("%s >= %d AND pg_relation_size(%s) <= %d * pg_relation_size('pg_temp.%s')",
		staged, leastEarlyRows, quote(w.table()), largestEarlyTable, w.input.table)
	return fmt.Sprintf(`DECLARE _early bigint := 0; _copied bigint; BEGIN
IF %s THEN IF (%s)
AND (%s) >= %g THEN BEGIN -- most rows change
%s%s;
GET DIAGNOSTICS _early = ROW_COUNT;
%sEXCEPTION WHEN integrity_constraint_violation THEN _early := 0;
END; END IF; END IF;
%sEND;
`, isLarge, hidesOrder(quote(w.table())), w.EarlyUpdateShare(sample, condition), leastEarlyShare,
		w.changeSettings(), w.UpdateEarly(selection, condition), w.historyFromTable("_early"), usual)
}

// countEarlyRows corrects _outcome, which has them as unchanged.
const countEarlyRows = "_outcome.updated := _outcome.updated + _early;\n_outcome.unchanged := _outcome.unchanged - _early;\n"
