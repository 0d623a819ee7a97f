package sqlgen

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// PreviewOf selects a report of some of the changes, beside the stored rows. It must run before they are applied.
// Each record is prefix, the row's file and line, and a txn.RowChange.
func (w Writer) PreviewOf(changes, prefix string) string {
	shown := func(sql string, a planner.Assignment) member {
		if a.Column.Native != "" {
			sql = w.Syntax.Read(sql, a.Column)
		}
		return member{a.Property.Name, AsText(w.Syntax, sql, a.Column.Type)}
	}
	stored := func(a planner.Assignment) member { return shown("t."+Name(a.Column.Name), a) }
	whole := Each(w.Target.Schema.Content(), func(p *catalog.Property) member {
		return stored(planner.Assignment{Property: p, Column: w.Target.Columns[p.Name]})
	})
	if w.ClearScope != nil {
		record := textLiteral(w.Syntax, prefix+`0 0 {"before":`) + " || " + jsonObject(w.Syntax, whole) + " || '}'"
		return fmt.Sprintf("SELECT %s\n  FROM (SELECT * FROM %s LIMIT %d) AS t", w.Syntax.Concatenate(Record(record)), w.Cleared(), txn.PreviewRows)
	}
	after := Each(w.Key, func(a planner.Assignment) member { return shown("c."+Name(a.Column.Name), a) })
	for _, a := range w.Values {
		after = append(after, shown(w.newValue("c", a, w.gives("c", a)), a))
	}
	var arms cases
	arms.add("c._row_action = "+actionLiteral(planner.Insert), `'{"after":' || `+jsonObject(w.Syntax, after))
	from := fmt.Sprintf("(SELECT * FROM %s AS c WHERE c._row_action IN (%s) ORDER BY c._file, c._line LIMIT %d) AS c",
		changes, actionList(planner.Insert, planner.Update, planner.Delete), txn.PreviewRows)
	if len(w.Key) > 0 {
		arms.add("c._row_action = "+actionLiteral(planner.Delete), `'{"before":' || `+jsonObject(w.Syntax, whole))
		arms = append(arms, `ELSE '{"before":' || `+jsonObject(w.Syntax, Each(w.Assignments(), stored))+` || ',"after":' || `+jsonObject(w.Syntax, after))
		from += " LEFT JOIN " + w.table() + " AS t ON " + w.SameKey("c")
	}
	record := textLiteral(w.Syntax, prefix) + " || c._file || ' ' || c._line || ' ' || " + arms.sql() + " || '}'"
	return "SELECT " + w.Syntax.Concatenate(Record(record)) + "\n  FROM " + from
}

// AddPreview adds a write's records, without their prefix, to a result, as far as its action has room.
func AddPreview(result *txn.Result, step planner.Step, records []string) error {
	type placed struct {
		file, line int64
		change     txn.RowChange
	}
	rows := make([]placed, len(records))
	for i, record := range records {
		row := &rows[i]
		_, err := fmt.Sscan(record, &row.file, &row.line)
		if err == nil {
			err = json.Unmarshal([]byte(strings.SplitN(record, " ", 3)[2]), &row.change)
		}
		if err != nil {
			return dialect.Unreadable(err)
		}
		row.change.Action, row.change.Target = step.Action, step.Subject().Name
	}
	slices.SortFunc(rows, func(a, b placed) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line), bytes.Compare(a.change.Before, b.change.Before), bytes.Compare(a.change.After, b.change.After))
	})
	room := txn.PreviewRows
	for _, earlier := range result.Preview {
		if earlier.Action == step.Action {
			room--
		}
	}
	for _, row := range rows[:min(len(rows), room)] {
		result.Preview = append(result.Preview, row.change)
	}
	return nil
}
