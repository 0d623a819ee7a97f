package sqlgen

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// DeletionColumns is the columns of the table that remembers the Order of each key's last deletion, as text.
// It is apart from history, which a bound object lacks and ERASE empties.
// For REVERT, earlier_values and earlier_transaction keep the deletion that another transaction's has replaced.
const DeletionColumns = "target, row_key, order_values, transaction_id"

// propertyValue is an assignment's column, of the row with the alias, in its property's type.
func (w Writer) propertyValue(alias string, a planner.Assignment) string {
	sql := alias + "." + Name(a.Column.Name)
	if a.Column.Native != "" {
		sql, _ = w.Syntax.Convert(w.Syntax.Read(sql, a.Column), a.Column.Type, a.Property.Type)
	}
	return sql
}

// joinedText is the values of the row with the alias as one text, which does not depend on the session.
func (w Writer) joinedText(alias string, assignments []planner.Assignment) string {
	texts := Each(assignments, func(a planner.Assignment) string { return AsText(w.Syntax, w.propertyValue(alias, a), a.Property.Type) })
	return w.Syntax.Bytewise("(" + strings.Join(texts, " || "+separatorSQL+" || ") + ")")
}

// RowKey is the key of the row with the alias, as the tables of rejects and deletions have it.
func (w Writer) RowKey(alias string) string { return w.joinedText(alias, w.Key) }

func (w Writer) sortable(sql string, a planner.Assignment) string {
	if a.Property.Type.Kind.Textual() {
		return w.Syntax.Bytewise(sql)
	}
	return sql
}

func (w Writer) orderOf(alias string) []string {
	return Each(w.Order, func(a planner.Assignment) string { return w.sortable(w.propertyValue(alias, a), a) })
}

// isBelow compares two lists of values, the first deciding.
func isBelow(a, b []string) string {
	if len(a) == 1 {
		return a[0] + " < " + b[0]
	}
	return fmt.Sprintf("(%s < %s OR %[1]s = %[2]s AND %[3]s)", a[0], b[0], isBelow(a[1:], b[1:]))
}

// isOlder renders planner.Older.
func (w Writer) isOlder() string {
	remembered := make([]string, len(w.Order))
	for i, a := range w.Order {
		sql, _ := w.Syntax.Convert(fmt.Sprintf("SPLIT_PART(d.order_values, %s, %d)", separatorSQL, i+1), value.Of(value.String), a.Property.Type)
		remembered[i] = w.sortable(sql, a)
	}
	deletedLater := isBelow(w.orderOf("s"), remembered)
	if !w.JoinsHistory {
		// Most tables have no deletions, and then no row has to look for one.
		deletedLater = fmt.Sprintf("(SELECT MIN(d.row_key) FROM %s) IS NOT NULL AND (SELECT %s FROM %[1]s AND d.row_key = %[3]s)",
			w.deletions()+" AS d WHERE d.target = "+w.targetName(), deletedLater, w.RowKey("s"))
	}
	return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", w.condition(planner.Absent), deletedLater, isBelow(w.orderOf("s"), w.orderOf("t")))
}

// deletionsJoin goes in the FROM clause of a query that uses isOlder.
func (w Writer) deletionsJoin() string {
	if !w.JoinsHistory || len(w.Order) == 0 {
		return ""
	}
	return fmt.Sprintf("\n  LEFT JOIN %s AS d ON d.target = %s AND d.row_key = %s", w.deletions(), w.targetName(), w.RowKey("s"))
}

func (w Writer) deletions() string { return w.Syntax.Own(w.Target.Schema.Dataset, Deletions) }

func (w Writer) targetName() string { return textLiteral(w.Syntax, w.Target.Schema.Name) }

// SelectDeletions gives the DeletionColumns of the changes' deletions that have an Order. It ends in its WHERE clause.
func (w Writer) SelectDeletions(changes, transaction string) string {
	order := w.joinedText("c", w.Order)
	return fmt.Sprintf("  SELECT DISTINCT %s AS target, %s AS row_key, %s AS order_values, %s AS transaction_id\n  FROM %s AS c\n  WHERE c._row_action IN (%s) AND %[3]s IS NOT NULL",
		w.targetName(), w.RowKey("c"), order, transaction, changes, actionList(planner.Delete, planner.NoteDeletion))
}

// ReplaceDeletion is the assignments that give the stored deletion d the values of the row with the alias.
func ReplaceDeletion(alias string) string {
	return fmt.Sprintf(`order_values = %s.order_values, transaction_id = %[1]s.transaction_id,
    earlier_values = CASE WHEN d.transaction_id = %[1]s.transaction_id THEN d.earlier_values ELSE d.order_values END,
    earlier_transaction = CASE WHEN d.transaction_id = %[1]s.transaction_id THEN d.earlier_transaction ELSE d.transaction_id END`, alias)
}

// ForgetDeletions puts back what the reverted transaction's deletions replaced, which may be nulls. It is empty if there can be none.
func (w Writer) ForgetDeletions() string {
	if w.Undo() == nil || len(w.Target.Schema.OrderBy) == 0 {
		return ""
	}
	return fmt.Sprintf("  UPDATE %s SET order_values = earlier_values, transaction_id = earlier_transaction, earlier_values = NULL, earlier_transaction = NULL\n"+
		"  WHERE target = %s AND transaction_id = %s", w.deletions(), w.targetName(), textLiteral(w.Syntax, w.Undo().Commits.Transaction))
}
