package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// columnSequence is the sequence from which a serial or identity column takes its default.
type columnSequence struct {
	Column, Name        string
	Increment, Min, Max int64
}

const sequencesQuery = `SELECT attname, seqrelid::regclass::text, seqincrement, seqmin, seqmax
FROM (
  SELECT refobjsubid AS number, objid AS sequence FROM pg_depend
  WHERE refclassid = 'pg_class'::regclass AND refobjid = to_regclass($1) AND classid = 'pg_class'::regclass AND deptype = 'i'
  UNION ALL
  SELECT adnum, refobjid FROM pg_attrdef AS d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
  WHERE adrelid = to_regclass($1) AND refclassid = 'pg_class'::regclass AND pg_get_expr(adbin, adrelid) LIKE 'nextval(%::regclass)'
) AS defaults
JOIN pg_sequence ON seqrelid = sequence
JOIN pg_attribute ON attrelid = to_regclass($1) AND attnum = number
ORDER BY attnum`

func queueSequences(batch *pgx.Batch, table catalog.TableName, into *[]columnSequence) {
	batch.Queue(sequencesQuery, dialect.Table(table)).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, pgx.RowToStructByPos[columnSequence])
		return err
	})
}

// sequencesBypassed is the sequences of the columns to which the write gives values of its own.
func sequencesBypassed(w *planner.Write, info tableInfo) []columnSequence {
	if !w.Can(planner.Insert) && !w.Can(planner.Update) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(info.sequences), func(s columnSequence) bool {
		return !slices.ContainsFunc(w.Assignments(), func(a planner.Assignment) bool {
			return a.Column.Name == s.Column && a.Column.Type.Kind.Numeric()
		})
	})
}

// furthestValues is more columns for a select list: for each sequence, the last of its numbers that the changes use.
func furthestValues(sequences []columnSequence, changes string) string {
	var sql strings.Builder
	for i, s := range sequences {
		furthest := "max"
		if s.Increment < 0 {
			furthest = "min"
		}
		fmt.Fprintf(&sql, ",\n  (SELECT %s(%s)::numeric FROM %s WHERE _verb IN ('%s', '%s') AND %[2]s BETWEEN %[6]d AND %[7]d) AS furthest_%[8]d",
			furthest, dialect.Name(s.Column), changes, planner.Insert, planner.Update, s.Min, s.Max, i)
	}
	return sql.String()
}

// setval would move a sequence backwards if the application passed the new value just before the call. So it is
// used only for a jump that no application could make in that time, and nextval for anything shorter.
const (
	longestWalk = 100_000
	// longestWalkWithoutSetval is for a role that has USAGE on the sequence, but not UPDATE.
	longestWalkWithoutSetval = 10_000_000
)

// advanceSequences moves each sequence past the values that the record has from furthestValues.
func advanceSequences(sequences []columnSequence, record string) string {
	var sql strings.Builder
	for i, s := range sequences {
		fmt.Fprintf(&sql, `IF %[1]s.furthest_%[2]d IS NOT NULL THEN DECLARE
  _last bigint := COALESCE(pg_sequence_last_value(%[3]s), nextval(%[3]s));
  _steps numeric := div(%[1]s.furthest_%[2]d - _last, %[4]d);
BEGIN
  IF _steps > %[6]d OR _steps > %[5]d AND has_sequence_privilege(%[3]s, 'UPDATE') THEN
    PERFORM setval(%[3]s, (_last + _steps * %[4]d)::bigint);
  ELSIF _steps > 0 THEN
    PERFORM count(nextval(%[3]s)) FROM generate_series(1, _steps::bigint);
  END IF;
END; END IF;
`, record, i, quote(s.Name), s.Increment, longestWalk, longestWalkWithoutSetval)
	}
	return sql.String()
}
