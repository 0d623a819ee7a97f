package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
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
  SELECT attnum, refobjid FROM pg_attribute JOIN pg_type AS t ON t.oid = atttypid LEFT JOIN pg_attrdef AS d ON (adrelid, adnum) = (attrelid, attnum)
  JOIN pg_depend ON classid = CASE WHEN atthasdef THEN 'pg_attrdef' ELSE 'pg_type' END::regclass AND objid = COALESCE(d.oid, t.oid)
  WHERE attrelid = to_regclass($1) AND refclassid = 'pg_class'::regclass AND (atthasdef OR typdefault IS NOT NULL)
    AND COALESCE(pg_get_expr(adbin, adrelid), typdefault) ~ '^[(]*nextval[(].*::regclass[)]+(::[a-z ]+)?$'
) AS defaults
JOIN pg_sequence ON seqrelid = sequence
JOIN pg_attribute ON attrelid = to_regclass($1) AND attnum = number
ORDER BY attnum`

func queueSequences(batch *pgx.Batch, table catalog.TableName, into *[]columnSequence) {
	batch.Queue(sequencesQuery, sqlgen.Table(table)).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, pgx.RowToStructByPos[columnSequence])
		return err
	})
}

// bypassedSequence is a sequence in whose column a write puts values of its own.
type bypassedSequence struct {
	columnSequence
	// actions lists, as SQL, those that write the column.
	actions string
}

func (w write) bypassedSequences() (bypassed []bypassedSequence) {
	if w.dryRun {
		return nil
	}
	for _, s := range w.info.sequences {
		isColumn := func(a planner.Assignment) bool { return a.Column.Name == s.Column && a.Column.Type.Kind.Numeric() }
		switch {
		case slices.ContainsFunc(w.Key, isColumn) && w.Can(planner.Insert):
			bypassed = append(bypassed, bypassedSequence{s, quote(string(planner.Insert))})
		case slices.ContainsFunc(w.Values, isColumn):
			bypassed = append(bypassed, bypassedSequence{s, quote(string(planner.Insert)) + ", " + quote(string(planner.Update))})
		}
	}
	return bypassed
}

// furthestValues is more columns for a select list: for each sequence, the last of its numbers that the changes use.
func (w write) furthestValues() string {
	var sql strings.Builder
	for i, s := range w.bypassedSequences() {
		furthest := "max"
		if s.Increment < 0 {
			furthest = "min"
		}
		fmt.Fprintf(&sql, ",\n  (SELECT %s(%s)::numeric FROM _changes WHERE _row_action IN (%s) AND %[2]s BETWEEN %[4]d AND %[5]d) AS furthest_%[6]d",
			furthest, sqlgen.Name(s.Column), s.actions, s.Min, s.Max, i)
	}
	return sql.String()
}

// noteSequenceValues keeps what the record has from furthestValues. A rollback does not move a sequence back,
// so none is advanced before the actions have succeeded.
func (c *compiler) noteSequenceValues(w write, record string) string {
	var sql strings.Builder
	for i, s := range w.bypassedSequences() {
		if !slices.Contains(c.bypassed, s.columnSequence) {
			c.bypassed = append(c.bypassed, s.columnSequence)
		}
		further := "GREATEST"
		if s.Increment < 0 {
			further = "LEAST"
		}
		fmt.Fprintf(&sql, "_furthest[%d] := %s(_furthest[%[1]d], %[3]s.furthest_%[4]d);\n", slices.Index(c.bypassed, s.columnSequence), further, record, i)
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

// advanceSequences moves each sequence past the values noted so far.
func (c *compiler) advanceSequences() string {
	var sql strings.Builder
	for i, s := range c.bypassed {
		fmt.Fprintf(&sql, `IF _furthest[%[1]d] IS NOT NULL THEN DECLARE
  _last bigint := COALESCE(pg_sequence_last_value(%[2]s), nextval(%[2]s));
  _steps numeric := div(_furthest[%[1]d] - _last, %[3]d);
BEGIN
  IF _steps > %[4]d AND has_sequence_privilege(%[2]s, 'UPDATE') THEN
    PERFORM setval(%[2]s, (_last + _steps * %[3]d)::bigint);
  ELSIF _steps > %[5]d THEN
    RAISE insufficient_privilege USING MESSAGE = 'it takes UPDATE on the sequence ' || %[2]s || ' to move it past the loaded values';
  ELSIF _steps > 0 THEN
    PERFORM count(nextval(%[2]s)) FROM generate_series(1, _steps::bigint);
  END IF;
  _furthest[%[1]d] := NULL;
END; END IF;
`, i, quote(s.Name), s.Increment, longestWalk, longestWalkWithoutSetval)
	}
	c.bypassed = nil
	return sql.String()
}
