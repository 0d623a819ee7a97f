package postgres

import (
	"fmt"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
)

// createDeletions makes the table that sqlgen.DeletionColumns describes.
func createDeletions(dataset *catalog.Dataset) string {
	return "CREATE TABLE " + own(dataset, deletionsTable) + ` (
  target text COLLATE "C" NOT NULL,
  row_key text COLLATE "C" NOT NULL,
  order_by text COLLATE "C" NOT NULL,
  order_values text COLLATE "C" NOT NULL,
  is_undone boolean NOT NULL,
  made_by text NOT NULL,
  undone_by text NOT NULL,
  PRIMARY KEY (target, row_key, order_by, order_values)
)`
}

// noteDeletions takes more of a condition on the changes, which may be empty.
func (w write) noteDeletions(changes, more string) string {
	return w.upsertDeletions(w.SelectDeletions(changes, transactionID) + more)
}

func (w write) upsertDeletions(selection string) string {
	return fmt.Sprintf("  INSERT INTO %s AS d (%s)\n%s\n  ON CONFLICT (target, row_key, order_by, order_values) DO UPDATE SET %s WHERE d.is_undone",
		own(w.Target.Schema.Dataset, deletionsTable), sqlgen.DeletionColumns, selection, sqlgen.RenewDeletion("excluded"))
}
