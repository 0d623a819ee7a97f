package sqlgen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// A rejected row stays among the others, with _reject set to the guard that it violates. It outranks no row and repeats
// no key, but deleteMissing finds its key. So one statement sees both the rows that load and those that do not.

// RejectColumns is the columns of the table of rejects that SelectRejects gives.
const RejectColumns = "transaction_id, action, target, row_key, file, line, detail"

// withRejects adds _reject to the rows of _assigned.
func (w Writer) withRejects(mayFailCast map[string]bool) string {
	var arms cases
	if w.DeleteMissing != nil {
		unknown := Each(columnsOf("s", w.Key), func(column string) string { return column + " IS NULL" })
		for index, guard := range w.Guards {
			if guard.Check == planner.FieldCastFailure && w.NeedsToRead(w.Input.Fields[w.fieldIndex(guard.Subject)]) {
				unknown = append(unknown, fmt.Sprint("s._violation = ", index))
			}
		}
		arms.add(anyOf(unknown), "NULL")
	}
	arms.add("s._violation IS NOT NULL", "s._violation")
	for index, guard := range w.Guards {
		if !guard.Rejects() {
			continue
		}
		if condition := w.violatedWhen(guard, mayFailCast); condition != "" {
			arms.add(condition, strconv.Itoa(index))
		}
	}
	return selectList([]string{"s.*", arms.sql() + " AS _reject"}) + "\n  FROM _assigned AS s"
}

// sameRows is the PARTITION BY list for the rows c that compete for one key.
func (w Writer) sameRows() string {
	if w.Rejects == nil {
		return w.KeyOf("c")
	}
	return w.KeyOf("c") + ", c._reject IS NULL"
}

// unlessRejected is sql, and otherwise for a rejected row with the alias.
func (w Writer) unlessRejected(alias, sql, otherwise string) string {
	if w.Rejects == nil {
		return sql
	}
	return fmt.Sprintf("CASE WHEN %s._reject IS NULL THEN %s ELSE %s END", alias, sql, otherwise)
}

// sourceValues says how the row s shows each field as its source had it, and lists the columns of the input i that it needs for that.
// plain has, by field, the column that holds the field's value unchanged.
func (w Writer) sourceValues(readings map[string]reading, plain map[string]string) (members []member, carried []string) {
	for i, field := range w.Input.Fields {
		name := fmt.Sprint("_source_", i)
		switch {
		case field.IsImpliedMarker():
		case readings[field.Name].had != "":
			members, carried = append(members, member{field.Source, "s." + name}), append(carried, "i."+name)
		case plain[field.Name] != "":
			members = append(members, member{field.Source, AsText(w.Syntax, "s."+plain[field.Name], field.Type)})
		default:
			members = append(members, member{field.Source, AsText(w.Syntax, "s."+name, field.Type)})
			carried = append(carried, "i."+Name(field.Name)+" AS "+name)
		}
	}
	return members, carried
}

// rejectDetail is the JSON of a txn.RejectDetail, if the row s is rejected.
func (w Writer) rejectDetail(source []member) string {
	var arms cases
	for index, guard := range w.Guards {
		if guard.Rejects() && guard.Check != planner.FaultyRow {
			failure := w.Explain(guard, "")
			detail, _ := json.Marshal(txn.RejectDetail{Column: failure.Column, Code: failure.Code, Message: failure.Message}) // Its texts are UTF-8.
			arms.add(strconv.Itoa(index), textLiteral(w.Syntax, strings.TrimSuffix(string(detail), "null}")))
		}
	}
	detail := "CAST(NULL AS VARCHAR)"
	if len(arms) > 0 {
		// Postgres may put the whole expression for _reject in the place of each mention, so there is only one.
		detail = arms.of("s._reject") + " || " + jsonObject(w.Syntax, source) + " || '}'"
	}
	if w.Input.Streamed() {
		detail = "COALESCE(s._fault, " + detail + ")"
	}
	return "CASE WHEN s._reject IS NOT NULL THEN " + detail + " END"
}

// RejectLimit is true where so many rejects among so many rows are too many.
func (w Writer) RejectLimit(rejected, rows string) string {
	var limits []string
	if w.Rejects.Max != nil {
		limits = append(limits, fmt.Sprintf("%s > %d", rejected, *w.Rejects.Max))
	}
	if w.Rejects.MaxPercent != nil {
		limits = append(limits, fmt.Sprintf("%s * 100 > %s * %s", rejected, strconv.FormatFloat(*w.Rejects.MaxPercent, 'f', -1, 64), rows))
	}
	return "(" + strings.Join(limits, " OR ") + ")"
}

// SelectRejects gives the RejectColumns of the changes' rejects, after any that first has. transaction is SQL for its id,
// and files is a query of each file's uri and _file. It ends in its WHERE clause.
func (w Writer) SelectRejects(changes, transaction string, action int, files string, first ...string) string {
	key, file, line, join := "NULL", "NULL", "NULL", ""
	if len(w.Key) > 0 {
		key = w.RowKey("c")
	}
	if w.Input.Relation == nil {
		line = "c._line"
	}
	if len(w.Input.Files) > 0 {
		file, join = "f.uri", " LEFT JOIN ("+files+") AS f ON f._file = c._file"
	}
	columns := slices.Concat(first, []string{transaction, strconv.Itoa(action), w.targetName(), key, file, line, "c._detail"})
	return fmt.Sprintf("  SELECT %s\n  FROM %s AS c%s\n  WHERE c._row_action = %s", strings.Join(columns, ", "), changes, join, actionLiteral(planner.Reject))
}
