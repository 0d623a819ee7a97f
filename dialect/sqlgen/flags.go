package sqlgen

import (
	"fmt"
	"strings"
)

// flags holds, for each field whose value may not fit, the condition that there was a value. The others are empty.
type flags []string

// maxFlagColumns is the most fields whose flags each get a column. Beyond it they share one, as digits,
// since a select list holds only so many.
const maxFlagColumns = 400

func (w Writer) newFlags() flags { return make(flags, len(w.Input.Fields)) }

// columns is the flags as items of a select list.
func (f flags) columns() (columns []string) {
	var digits []string
	for i, condition := range f {
		if condition == "" {
			digits = append(digits, "'0'")
			continue
		}
		digits = append(digits, "CASE WHEN "+condition+" THEN '1' ELSE '0' END")
		columns = append(columns, fmt.Sprintf("%s AS _had_%d", condition, i))
	}
	if len(f) > maxFlagColumns && len(columns) > 0 {
		return []string{joinEvenly(digits) + " AS _had"}
	}
	return columns
}

// joinEvenly nests the operators only as deep as it must, since a parser's stack is small.
func joinEvenly(texts []string) string {
	const few = 16
	if len(texts) <= few {
		return "(" + strings.Join(texts, " || ") + ")"
	}
	return "(" + joinEvenly(texts[:len(texts)/2]) + " || " + joinEvenly(texts[len(texts)/2:]) + ")"
}

// had reads a field's flag from the row that has the alias.
func (w Writer) had(alias string, field int) string {
	if len(w.Input.Fields) > maxFlagColumns {
		return fmt.Sprintf("SUBSTR(%s._had, %d, 1) = '1'", alias, field+1)
	}
	return fmt.Sprintf("%s._had_%d", alias, field)
}
