package sqlgen

import (
	"fmt"
	"strconv"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/planner"
)

// Assert selects a report if the check fails, and otherwise null. source stands for the Source of its relation.
func Assert(syntax Syntax, assert *planner.Assert, source string) string {
	key := keyText(syntax, Each(assert.Input.Fields, func(f planner.Field) string { return read(syntax, f).text }))
	return fmt.Sprintf("SELECT CASE WHEN MAX(_total) > %d THEN %s || %s END FROM (\n  SELECT %s AS _key, COUNT(*) OVER () AS _total\n  FROM %s\n  ORDER BY 1 LIMIT %d\n) AS found",
		assert.MaxRows, Record("MAX(_total)"), syntax.Concatenate(Record("_key")), key, source, planner.AssertSamples)
}

func assertFailure(assert *planner.Assert, report string) error {
	records := append(Records(report), "")
	count, err := strconv.ParseInt(records[0], 10, 64)
	if err != nil {
		return dialect.Unreadable(err)
	}
	return assert.Failure(count, records[1:len(records)-1])
}
