package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// createRejects keeps the detail as text, since a bad row may hold what json refuses.
func createRejects(dataset *catalog.Dataset) []string {
	table := own(dataset, rejectsTable)
	return []string{
		"CREATE TABLE " + table + ` (
  transaction_id text COLLATE "C" NOT NULL,
  action integer NOT NULL,
  target text NOT NULL,
  row_key text,
  file text,
  line bigint,
  detail text NOT NULL
)`,
		"ALTER TABLE " + table + " REPLICA IDENTITY FULL",
		"CREATE INDEX ON " + table + " (transaction_id)",
	}
}

// Rejects implements dialect.Ledger.
func (e *Engine) Rejects(ctx context.Context, dataset *catalog.Dataset, id string, yield func(txn.Reject) error) error {
	rows, err := e.pool.Query(ctx, "SELECT action, COALESCE(file, ''), COALESCE(line, 0), detail FROM "+own(dataset, rejectsTable)+
		` WHERE transaction_id = $1 ORDER BY action, file COLLATE "C", line, row_key COLLATE "C"`, id)
	if err != nil {
		return ownTableError(dataset, err)
	}
	defer rows.Close()
	for rows.Next() {
		var reject txn.Reject
		var detail []byte
		if err := rows.Scan(&reject.Action, &reject.File, &reject.Line, &detail); err != nil {
			return classify(err)
		}
		if err := json.Unmarshal(detail, &reject.RejectDetail); err != nil {
			return dialect.Unreadable(err)
		}
		if err := yield(reject); err != nil {
			return err
		}
	}
	return ownTableError(dataset, rows.Err())
}

// insertRejects ends in its WHERE clause.
func (w write) insertRejects(changes string) string {
	uris := sqlgen.Each(w.Input.Files, func(uri string) string { return quote(strings.ToValidUTF8(uri, "?")) })
	files := "SELECT uri, n - 1 AS _file FROM unnest(ARRAY[" + strings.Join(uris, ", ") + "]) WITH ORDINALITY AS file (uri, n)"
	return fmt.Sprintf("  INSERT INTO %s (%s)\n%s", own(w.Target.Schema.Dataset, rejectsTable), sqlgen.RejectColumns,
		w.SelectRejects(changes, transactionID, w.action, files))
}
