package snowflake

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/value"
)

// decimalText has no trailing zeros. Snowflake keeps as many as the scale has room for, whatever the format.
func decimalText(sql string) string {
	return fmt.Sprintf(`REGEXP_REPLACE(REGEXP_REPLACE(TO_VARCHAR(%s), '([.][0-9]*[1-9])0+$', '\\1'), '[.]0+$', '')`, sql)
}

// scientific renders a finite float in the fewest of 15, 16 and 17 digits that read back as the same float.
// With no format a float would lose all but ten digits, and TM9 is not exact either.
func scientific(sql string) string {
	var arms strings.Builder
	for digits := 15; digits <= 17; digits++ {
		text := fmt.Sprintf("TO_VARCHAR(%s, 'FM0.%see')", sql, strings.Repeat("0", digits-1))
		fmt.Fprintf(&arms, " WHEN TRY_TO_DOUBLE(%s) THEN %[1]s", text)
	}
	return "CASE " + sql + arms.String() + " END"
}

// floatText renders a float as value.AppendText does. Snowflake sorts NaN above infinity.
func floatText(sql string) string {
	positional := func(scale int) string {
		return decimalText(fmt.Sprintf("TRY_TO_DECIMAL(%s, 38, %d)", scientific(sql), scale))
	}
	return fmt.Sprintf("CASE WHEN %[1]s = 0 THEN '0' WHEN ABS(%[1]s) >= CAST('inf' AS FLOAT) THEN REPLACE(TO_VARCHAR(%[1]s), 'inf', 'Infinity') "+
		"WHEN ABS(%[1]s) < 1e-6 OR ABS(%[1]s) >= 1e21 THEN REPLACE(REGEXP_REPLACE(%[2]s, '[.]?0*e', 'e+'), '+-', '-') "+
		"WHEN ABS(%[1]s) < 1 THEN %[3]s ELSE %[4]s END", sql, scientific(sql), positional(22), positional(16))
}

// floatToDecimal is null unless the decimal reads back as the same float.
func floatToDecimal(sql string, to value.Type) string {
	number := fmt.Sprintf("TRY_TO_DECIMAL(%s, %d, %d)", scientific(sql), to.Precision, to.Scale)
	return when("TRY_TO_DOUBLE(TO_VARCHAR("+number+")) = "+sql, number)
}

// roundFloat rounds a float's shortest text, so that 2.675 is a half. From 1e16 on, a float has no fraction.
func roundFloat(sql string, places int64) string {
	return fmt.Sprintf("CASE WHEN ABS(%s) < 1e16 THEN TRY_TO_DOUBLE(TO_VARCHAR(TRY_TO_DECIMAL(%s, 38, %d))) ELSE %[1]s END", sql, scientific(sql), places)
}
