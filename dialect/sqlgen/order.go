package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// DeletionColumns is the columns of the table that remembers the Order of deletions, as text. The first four are its key.
// order_by lists the columns that the values are of, since a package can change them.
// It is apart from history, which a bound object lacks and ERASE empties.
// A deletion does not count while is_undone. For REVERT, made_by and undone_by list the transactions that have switched that off and on.
const DeletionColumns = "target, row_key, order_by, order_values, is_undone, made_by, undone_by"

// listed is a text as an item of such a list. No id or column has the separator in it.
func listed(text string) string {
	return separatorSQL + " || " + text + " || " + separatorSQL
}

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
	texts := Each(assignments, func(a planner.Assignment) string {
		text := AsText(w.Syntax, w.propertyValue(alias, a), a.Property.Type)
		if a.Column.IgnoresCase && slices.ContainsFunc(w.Key, func(key planner.Assignment) bool { return key.Property == a.Property }) {
			return "LOWER(" + text + ")"
		}
		return text
	})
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

// deletionValue is the text at the position in the remembered deletion d, and deletionHas is true if that is of the column.
func deletionValue(position int) string {
	return fmt.Sprintf("SPLIT_PART(d.order_values, %s, %d)", separatorSQL, position+1)
}

func deletionHas(syntax Syntax, position int, column string) string {
	return fmt.Sprintf("SPLIT_PART(d.order_by, %s, %d) = %s", separatorSQL, 2*position+2, textLiteral(syntax, column))
}

// DeletionValues selects, as order_value, the texts that a schema's remembered deletions have for the column at the position in its orderBy.
// They are stored under the name.
func DeletionValues(syntax Syntax, dataset *catalog.Dataset, name string, position int, column string) string {
	return fmt.Sprintf("SELECT %s AS order_value FROM %s AS d WHERE d.target = %s AND %s",
		deletionValue(position), Table(syntax.Own(dataset, Deletions)), textLiteral(syntax, name), deletionHas(syntax, position, column))
}

// deletionOrder is the Order of the remembered deletion d. A value is null if the deletion had another column there.
func (w Writer) deletionOrder() []string {
	order := make([]string, len(w.Order))
	for i, a := range w.Order {
		text := deletionValue(i)
		if i > 0 {
			text = fmt.Sprintf("CASE WHEN %s THEN %s END", deletionHas(w.Syntax, i, a.Property.Column), text)
		}
		sql, _ := w.Syntax.Convert(text, value.Of(value.String), a.Property.Type)
		order[i] = w.sortable(sql, a)
	}
	return order
}

// isOlder renders planner.Older.
func (w Writer) isOlder() string {
	deletedLater := isBelow(w.orderOf("s"), w.deletionOrder())
	if !w.JoinsHistory {
		// Most tables have no deletions, and then no row has to look for one.
		deletedLater = fmt.Sprintf("(SELECT MIN(d.row_key) FROM %s) IS NOT NULL AND (SELECT BOOL_OR(%s) FROM %[1]s AND d.row_key = %[3]s)",
			w.deletionsInForce(), deletedLater, w.RowKey("s"))
	}
	return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", w.condition(planner.Absent), deletedLater, isBelow(w.orderOf("s"), w.orderOf("t")))
}

// deletionsJoin goes in the FROM clause of a query that uses isOlder. It gives each key its highest deletion.
func (w Writer) deletionsJoin() string {
	if !w.JoinsHistory || len(w.Order) == 0 {
		return ""
	}
	highestFirst := strings.Join(Each(w.deletionOrder(), func(sql string) string { return sql + " DESC NULLS LAST" }), ", ")
	return fmt.Sprintf("\n  LEFT JOIN (SELECT d.row_key, d.order_by, d.order_values, ROW_NUMBER() OVER (PARTITION BY d.row_key ORDER BY %s) AS _place\n"+
		"    FROM %s) AS d ON d._place = 1 AND d.row_key = %s", highestFirst, w.deletionsInForce(), w.RowKey("s"))
}

// deletionsInForce follows FROM, and ends in its WHERE clause.
func (w Writer) deletionsInForce() string {
	// The later columns only break ties, so a deletion counts for as long as the first is the same.
	return fmt.Sprintf("%s AS d WHERE d.target = %s AND NOT d.is_undone AND %s", w.deletions(), w.targetName(), deletionHas(w.Syntax, 0, w.Order[0].Property.Column))
}

func (w Writer) orderColumns() string {
	return strings.Join(Each(w.Order, func(a planner.Assignment) string { return listed(textLiteral(w.Syntax, a.Property.Column)) }), " || ")
}

// renameOrderColumn makes a schema's remembered deletions follow the renaming of a column.
func renameOrderColumn(syntax Syntax, schema *catalog.Schema, from, to string) string {
	return fmt.Sprintf("UPDATE %s SET order_by = REPLACE(order_by, %s, %s) WHERE target = %s",
		Table(syntax.Own(schema.Dataset, Deletions)), listed(textLiteral(syntax, from)), listed(textLiteral(syntax, to)), textLiteral(syntax, schema.Name))
}

func (w Writer) deletions() string { return Table(w.Syntax.Own(w.Target.Schema.Dataset, Deletions)) }

func (w Writer) targetName() string { return textLiteral(w.Syntax, w.Target.Schema.Name) }

// SelectDeletions gives the DeletionColumns of the changes' deletions that have an Order. It ends in its WHERE clause.
func (w Writer) SelectDeletions(changes, transaction string) string {
	order := w.joinedText("c", w.Order)
	return fmt.Sprintf("  SELECT DISTINCT %s AS target, %s AS row_key, %s AS order_by, %s AS order_values, FALSE AS is_undone, %s AS made_by, '' AS undone_by\n  FROM %s AS c\n  WHERE c._row_action IN (%s) AND %[4]s IS NOT NULL",
		w.targetName(), w.RowKey("c"), w.orderColumns(), order, listed(transaction), changes, actionList(planner.Delete, planner.NoteDeletion))
}

// RenewDeletion is the assignments with which the row that has the alias makes the undone deletion d again.
func RenewDeletion(alias string) string {
	return "is_undone = FALSE, made_by = d.made_by || " + alias + ".made_by"
}

// RevertDeletions switches back the deletions that the reverted transaction made or undid. If it did both, it changed nothing.
// transaction is SQL for this one's id. It is empty if there can be none.
func (w Writer) RevertDeletions(transaction string) string {
	if w.Undo() == nil || len(w.Target.Schema.OrderBy) == 0 {
		return ""
	}
	hasReverted := func(list string) string {
		return fmt.Sprintf("(REPLACE(%s, %s, '') <> %[1]s)", list, listed(textLiteral(w.Syntax, w.Undo().Commits.Transaction)))
	}
	return fmt.Sprintf(`  UPDATE %s SET is_undone = NOT is_undone,
    made_by = CASE WHEN is_undone THEN made_by || %s ELSE made_by END,
    undone_by = CASE WHEN is_undone THEN undone_by ELSE undone_by || %[2]s END
  WHERE target = %s AND %s = is_undone AND %s <> is_undone`,
		w.deletions(), listed(transaction), w.targetName(), hasReverted("undone_by"), hasReverted("made_by"))
}
