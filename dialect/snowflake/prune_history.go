package snowflake

import (
	"context"
	"fmt"
	"math"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
)

// PruneHistory implements dialect.Ledger. It takes one statement for each table: with no index, every range of keys
// would scan all of it. Writers only insert into these tables, which a DELETE does not hold up.
func (e *Engine) PruneHistory(ctx context.Context, schema *catalog.Schema) error {
	dataset := schema.Dataset
	s, err := e.connect(ctx, dataset.SQLName, "") // A borrowed session has too little time.
	if err != nil {
		return err
	}
	defer s.close()
	refusal, err := s.text(ctx, selectDeploymentEnding(dataset))
	if err != nil {
		return ownTableError(dataset, err)
	} else if refusal != "" {
		return ending(refusal).refusal(dataset)
	}
	return ownTableError(dataset, s.exec(ctx, deleteOldVersions(schema), deleteOldCommits(schema)))
}

// isExpired is SQL for whether a time is past the retention, while the package that says so is still the deployed one.
func isExpired(schema *catalog.Schema, time string) string {
	return fmt.Sprintf("%s < DATEADD('SECOND', -%d, SYSDATE()) AND (SELECT MAX(FINGERPRINT) FROM %s) = %s",
		time, int64(math.Ceil(schema.Retain.Seconds())), own(schema.Dataset, gateTable), quote(schema.Dataset.Fingerprint))
}

func deleteOldVersions(schema *catalog.Schema) string {
	column := func(name string) string { return sqlgen.SystemColumn(schema, name) }
	return fmt.Sprintf(`DELETE FROM %[1]s AS h USING (
  SELECT v.ROW_ID, v.ROW_VERSION FROM (
    SELECT %[2]s AS ROW_ID, %[3]s AS ROW_VERSION, %[5]s AS WRITER, LEAD(%[4]s) OVER (PARTITION BY %[2]s ORDER BY %[3]s) AS REPLACED FROM %[1]s
  ) AS v
  WHERE %[6]s AND v.WRITER NOT IN (SELECT ID FROM %[7]s WHERE ID IS NOT NULL AND FOLLOW_UP IS NOT NULL)
) AS o
WHERE h.%[2]s = o.ROW_ID AND h.%[3]s = o.ROW_VERSION`,
		sqlgen.Table(*schema.History), column(catalog.ID), column(catalog.Version), column(catalog.Updated), column(catalog.Transaction),
		isExpired(schema, "v.REPLACED"), own(schema.Dataset, ledgerTable))
}

func deleteOldCommits(schema *catalog.Schema) string {
	column := func(name string) string { return sqlgen.SystemColumn(schema, name) }
	return fmt.Sprintf(`DELETE FROM %[1]s WHERE TARGET = %[2]s AND ORDINAL IN (
  SELECT c.ORDINAL FROM %[1]s AS c
  WHERE c.TARGET = %[2]s AND c.TRANSACTION_ID <> '' AND %[3]s AND c.ORDINAL < (SELECT MAX(ORDINAL) FROM %[1]s WHERE TARGET = %[2]s)
    AND NOT EXISTS (SELECT 1 FROM %[4]s AS h WHERE h.%[5]s = c.TRANSACTION_ID AND h.%[6]s = c.WRITTEN_AT)
)`, own(schema.Dataset, commitsTable), quote(schema.Name), isExpired(schema, "c.WRITTEN_AT"),
		sqlgen.Table(*schema.History), column(catalog.Transaction), column(catalog.Updated))
}
