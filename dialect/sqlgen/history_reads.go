package sqlgen

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// historyRead renders a planner.HistoryRead.
type historyRead struct {
	*planner.HistoryRead
	syntax Syntax
	schema *catalog.Schema
	// These are quoted.
	history, id, version, deleted, updated, transaction string
}

func newHistoryRead(syntax Syntax, relation *planner.Relation) historyRead {
	s := relation.Schema
	return historyRead{
		relation.FromHistory, syntax, s, Table(*s.History), SystemColumn(s, catalog.ID), SystemColumn(s, catalog.Version),
		SystemColumn(s, catalog.Deleted), SystemColumn(s, catalog.Updated), SystemColumn(s, catalog.Transaction),
	}
}

func (r historyRead) sql() string {
	otherVersion := func(comparison string) string {
		return fmt.Sprintf("EXISTS (SELECT 1 FROM %s AS o WHERE o.%s = h.%[2]s AND o.%s %s h.%[3]s)", r.history, r.id, r.version, comparison)
	}
	switch r.Kind {
	case planner.Undo:
		return r.undo()
	case planner.Erased:
		return fmt.Sprintf("SELECT * FROM %s AS h WHERE %s\n    AND NOT %s", r.history, r.isErased(), otherVersion("<"))
	case planner.WithDeleted:
		return fmt.Sprintf("SELECT %s FROM %s\n  UNION ALL SELECT %[1]s FROM %[3]s AS h WHERE h.%s AND NOT %s",
			ColumnList(r.schema.Columns()), Table(r.schema.Table), r.history, r.deleted, otherVersion(">"))
	case planner.Changes:
	}
	var wanted string
	if r.WithoutDeleted {
		wanted = " AND NOT h." + r.deleted
	} else if r.WithoutErased {
		wanted = " AND NOT (" + r.isErased() + ")"
	}
	return fmt.Sprintf("SELECT %s FROM (\n  SELECT h.*, ROW_NUMBER() OVER (PARTITION BY h.%s ORDER BY h.%s DESC) AS _rank FROM (\n%s\n  ) AS h\n  ) AS h WHERE _rank = 1%s",
		ColumnList(r.schema.HistoryColumns()), r.id, r.version, r.changedRows(), wanted)
}

// isErased is true of a version h that is a deletion with no values.
func (r historyRead) isErased() string {
	conditions := Each(r.schema.Properties, func(p *catalog.Property) string { return " AND h." + Name(p.Column) + " IS NULL" })
	return "h." + r.deleted + strings.Join(conditions, "")
}

// changedRows leaves out what was committed after the cursor's new position, since the next read will have that.
func (r historyRead) changedRows() string {
	upTo := strconv.FormatInt(r.UpTo, 10)
	if r.Cursor != "" {
		upTo = r.syntax.CursorPosition(r.schema.Dataset, r.Cursor)
	}
	if !r.Everything {
		return r.syntax.CommittedRows(r.schema, commitCondition(r.syntax, r.Commits)+" AND c.ordinal <= "+upTo, r.Listed)
	}
	return fmt.Sprintf("  SELECT h.* FROM %s AS h\n  LEFT JOIN (SELECT c.transaction_id, c.written_at FROM %s AS c WHERE %s AND c.ordinal > %s %s) AS later\n"+
		"    ON later.transaction_id = h.%s AND later.written_at = h.%s\n  WHERE later.written_at IS NULL",
		r.history, Table(r.syntax.Own(r.schema.Dataset, Commits)), isOf(r.syntax, r.schema), upTo, r.syntax.Fence(), r.transaction, r.updated)
}

// undoneRows is those that the transaction wrote.
func (r historyRead) undoneRows() string {
	switch {
	case r.Written == 0: // Any that history has are from an earlier use of the id.
		return "  SELECT * FROM " + r.history + " WHERE FALSE"
	case r.HasCommits:
		return r.syntax.CommittedRows(r.schema, commitCondition(r.syntax, r.Commits), r.Listed)
	}
	own := fmt.Sprintf("FROM %s WHERE %s = %s", r.history, r.transaction, textLiteral(r.syntax, r.Commits.Transaction))
	return fmt.Sprintf("  SELECT * %s AND %s = (SELECT MAX(%[2]s) %[1]s)", own, r.updated)
}

// undo sets three of each id's versions side by side: the one before the transaction, the one that it left, and the latest.
// The values that it left are compared with the table's, since a procedure's writes are not in history.
// A first version whose row is older than itself had one before it. A row that a later REVERT put back has not changed.
func (r historyRead) undo() string {
	values := Each(r.schema.Properties, func(p *catalog.Property) string { return "prior_row." + Name(p.Column) + ", " })
	differences := Each(r.schema.Properties, func(p *catalog.Property) string {
		return r.syntax.Differs("stored."+Name(p.Column), "left_row."+Name(p.Column), planner.Column{Type: p.Type})
	})
	return strings.NewReplacer(
		"{table}", Table(r.schema.Table), "{history}", r.history, "{id}", r.id, "{version}", r.version, "{deleted}", r.deleted, "{updated}", r.updated, "{transaction}", r.transaction,
		"{created}", SystemColumn(r.schema, catalog.Created), "{changed}", Name(planner.ChangedField), "{values}", strings.Join(values, ""),
		"{differs}", anyOf(differences), "{rows}", r.undoneRows(), "{commits}", Table(r.syntax.Own(r.schema.Dataset, Commits)), "{own}", isOf(r.syntax, r.schema),
	).Replace(`SELECT v.{id}, {values}COALESCE(prior_row.{deleted}, TRUE) AS {deleted},
    CASE
      WHEN v._before IS NULL AND v._had_before = 1 THEN TRUE
      WHEN (stored.{id} IS NULL) <> left_row.{deleted} OR stored.{id} IS NOT NULL AND {differs} THEN TRUE
      WHEN v._latest = v._last THEN FALSE
      ELSE latest.{transaction} NOT IN (SELECT c.transaction_id FROM {commits} AS c WHERE {own} AND c.is_revert)
    END AS {changed}
  FROM (
    SELECT u.{id}, u._last, MAX(h.{version}) AS _latest, MAX(CASE WHEN h.{version} < u._first THEN h.{version} END) AS _before,
      MAX(CASE WHEN h.{version} = u._first AND h.{created} <> h.{updated} THEN 1 ELSE 0 END) AS _had_before
    FROM (SELECT {id}, MIN({version}) AS _first, MAX({version}) AS _last FROM (
{rows}
    ) AS h GROUP BY {id}) AS u
    JOIN {history} AS h ON h.{id} = u.{id} GROUP BY u.{id}, u._last
  ) AS v
  LEFT JOIN {history} AS prior_row ON prior_row.{id} = v.{id} AND prior_row.{version} = v._before
  LEFT JOIN {history} AS left_row ON left_row.{id} = v.{id} AND left_row.{version} = v._last
  LEFT JOIN {table} AS stored ON stored.{id} = v.{id}
  LEFT JOIN {history} AS latest ON latest.{id} = v.{id} AND latest.{version} = NULLIF(v._latest, v._last)`)
}

// undoneCount is how many of the transaction's rows history still has.
func (r historyRead) undoneCount() string {
	return fmt.Sprintf("(SELECT COUNT(*) FROM (SELECT DISTINCT %s, %s FROM (\n%s\n  ) AS h) AS h)", r.id, r.version, r.undoneRows())
}
