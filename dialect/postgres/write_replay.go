package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Postgres checks a unique index row by row, so a log's net changes can violate one that the log never did,
// as when a value passes from one row to another. Applied in their order, they do not.

// placeHint starts the hint in which a replay gives the file and the line of a unique violation.
const placeHint = "depot place "

// orReplay falls back from the usual write of a change log to a replay, after a unique violation.
func (w write) orReplay(usual string) string {
	if w.Input.Format != txn.DMS || !w.Target.Schema.Bound || w.input == nil {
		return usual
	}
	return "BEGIN\n" + usual + "EXCEPTION WHEN unique_violation THEN\n" + w.beginReplay() + w.replay() + w.addCounts("_outcome", "0") + "END;\n"
}

// beginReplay counts the net changes, as the usual write does, and deletes the rows that the log lacks, which may hold its values.
func (w write) beginReplay() string {
	ctes, short := w.changes(), "FALSE"
	if w.DeleteMissing != nil {
		ctes = append(ctes, sqlgen.CTE{Name: "_deleted", SQL: w.Delete("_changes") + w.StillInScope() +
			" AND c._missing AND (SELECT violation IS NULL FROM _row_counts)\n  RETURNING 1"})
		short = "(SELECT count(*) FROM _deleted) < (SELECT count(*) FROM _changes WHERE _missing)"
	}
	return fmt.Sprintf("%s%s\nSELECT %s, %s AS short\nINTO _outcome FROM _row_counts;\n%sIF _outcome.short THEN %s END IF;\n",
		w.changeSettings(), sqlgen.With(ctes...), w.planned(), short, raiseIfViolated("_outcome"), raiseShortfall)
}

// replay applies the changes one by one. A log that is applied again meets values from its own future, so a change that is
// refused is skipped. If it is its key's last, it is tried once more at the end, and only then fails.
func (w write) replay() string {
	var beforeQuery, afterQuery string
	if w.dependsOnZone() {
		// The query sorts, and so has worked out every value by its first row.
		beforeQuery, afterQuery = "PERFORM "+useUTC+";\n", "PERFORM "+useDatabaseZone+";\n"
	}
	return fmt.Sprintf(`DECLARE
  _change record;
  _position bigint;
  _refused bigint[] := '{}';
  _next integer := 1;
  _message text; _detail text; _constraint text; _table text;
BEGIN
FOR _pass IN 1..2 LOOP
_position := 0;
%[1]sFOR _change IN
%[2]s
LOOP
%[3]s_position := _position + 1;
IF _pass = 2 THEN
  CONTINUE WHEN _refused[_next] IS DISTINCT FROM _position;
  _next := _next + 1;
END IF;
BEGIN
%[4]sEXCEPTION WHEN unique_violation THEN
  IF _pass = 2 THEN
    GET STACKED DIAGNOSTICS _message = MESSAGE_TEXT, _detail = PG_EXCEPTION_DETAIL, _constraint = CONSTRAINT_NAME, _table = TABLE_NAME;
    RAISE unique_violation USING MESSAGE = _message, DETAIL = _detail, CONSTRAINT = _constraint, TABLE = _table,
      HINT = '%[5]s' || _change._file || ' ' || _change._line;
  ELSIF _change._final THEN
    _refused := _refused || _position;
  END IF;
END;
END LOOP;
%[3]sEXIT WHEN cardinality(_refused) = 0;
END LOOP;
END;
`, beforeQuery, w.ChangeLog(w.input.selection(w.position)), afterQuery, w.applyChange(), placeHint)
}

// applyChange writes the record _change. Like the usual write, it raises if a trigger or a policy skips the row.
func (w write) applyChange() string {
	columns := strings.Join(sqlgen.Each(w.Assignments(), func(a planner.Assignment) string { return "_change." + sqlgen.Name(a.Column.Name) }), ", ")
	as := func(action planner.RowAction) string {
		return fmt.Sprintf("(SELECT %s, '%s'::text AS _row_action)", columns, action)
	}
	const check = ";\n  IF NOT FOUND THEN " + raiseShortfall + " END IF;\n"
	stored := fmt.Sprintf("SELECT FROM %s AS t, %s AS s WHERE %s", w.table(), as(planner.Keep), w.SameKey("s"))
	sql := "IF NOT EXISTS (" + stored + ") THEN\n  IF NOT _change._marked THEN\n" + w.Insert(as(planner.Insert), overridingIdentity) + check + "  END IF;\n" +
		"ELSIF _change._marked THEN\n" + w.Delete(as(planner.Delete)) + check
	if w.Can(planner.Update) {
		sql += "ELSIF EXISTS (" + stored + " AND " + w.Differs() + ") THEN\n" + w.Update(as(planner.Update)) + check
	}
	return sql + "END IF;\n"
}

// uniqueFailure is keyViolation, with the row's place if a replay gave it.
func uniqueFailure(refusal *pgconn.PgError, w *planner.Write, info tableInfo, exclusive bool) error {
	var file int
	var line int64
	if _, err := fmt.Sscanf(refusal.Hint, placeHint+"%d %d", &file, &line); err != nil || file < 0 || file >= len(w.Input.Files) {
		return keyViolation(refusal, w, info, exclusive)
	}
	original := *refusal
	original.Hint = ""
	err := keyViolation(&original, w, info, exclusive)
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		failure.File, failure.Line = w.Input.Files[file], line
	}
	return err
}
