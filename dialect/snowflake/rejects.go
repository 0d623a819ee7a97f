package snowflake

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// createRejects has the TURN, since an id may be used again once its entry has expired.
func createRejects(dataset *catalog.Dataset) string {
	return "CREATE TABLE IF NOT EXISTS " + own(dataset, rejectsTable) + ` (
  TURN INTEGER NOT NULL,
  TRANSACTION_ID VARCHAR NOT NULL,
  ACTION INTEGER NOT NULL,
  TARGET VARCHAR NOT NULL,
  ROW_KEY VARCHAR,
  FILE VARCHAR,
  LINE INTEGER,
  DETAIL VARCHAR NOT NULL
)`
}

// Rejects implements dialect.Ledger.
func (e *Engine) Rejects(ctx context.Context, dataset *catalog.Dataset, id string, yield func(txn.Reject) error) error {
	s, err := e.connect(ctx, dataset.SQLName, "")
	if err != nil {
		return err
	}
	defer s.close()
	sql := fmt.Sprintf("SELECT TO_VARCHAR(r.ACTION), COALESCE(r.FILE, ''), TO_VARCHAR(COALESCE(r.LINE, 0)), r.DETAIL\n"+
		"FROM (%s) AS e JOIN %s AS r ON r.TURN = e.TURN AND r.TRANSACTION_ID = e.ID\nORDER BY r.ACTION, r.FILE, r.LINE, r.ROW_KEY",
		selectEntries(dataset, quote(id)), own(dataset, rejectsTable))
	for cells, err := range s.rows(ctx, sql) {
		if err != nil {
			return ownTableError(dataset, err)
		}
		reject := txn.Reject{File: textOf(cells[1])}
		reject.Action, _ = strconv.Atoi(textOf(cells[0]))
		reject.Line, _ = strconv.ParseInt(textOf(cells[2]), 10, 64)
		if err := json.Unmarshal([]byte(textOf(cells[3])), &reject.RejectDetail); err != nil {
			return dialect.Unreadable(err)
		}
		if err := yield(reject); err != nil {
			return err
		}
	}
	return nil
}

// bindFiles gives a query of each file's uri and _file, if the step may need one. A long list would not fit a block's text.
func (b *boundRows) bindFiles(ctx context.Context, w *planner.Write) (string, error) {
	if w == nil || w.Rejects == nil || len(w.Input.Files) == 0 {
		return "", nil
	}
	rows := make([]*value.Row, len(w.Input.Files))
	for i, uri := range w.Input.Files {
		rows[i] = &value.Row{File: i, Values: []value.Value{textValue(strings.ToValidUTF8(uri, "?"))}}
	}
	return b.addAll(ctx, []value.Column{{Name: "URI", Type: value.Of(value.String)}}, rows)
}

func (w write) insertRejects(changes, transaction string) string {
	dataset := w.Target.Schema.Dataset
	return fmt.Sprintf("INSERT INTO %s (TURN, %s)\n%s", own(dataset, rejectsTable), sqlgen.RejectColumns,
		w.SelectRejects(changes, transaction, w.action, w.files, currentTurn(dataset)))
}
