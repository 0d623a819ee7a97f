package postgres

import (
	"context"
	"fmt"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
)

// sequenceCopy is named like the other temporary objects that outlast a CALL.
func sequenceCopy(sequence catalog.TableName) string {
	return fmt.Sprintf("pg_temp.depot_changes_sequence_%x", uint64(lockKey(sequence.String())))
}

// copySequences makes a temporary sequence that goes on from each that the plan uses. A rollback would not move the real one back.
func (c *compiler) copySequences() (sql string) {
	for _, schema := range c.plan.Written {
		if s := schema.Sequence; s != nil {
			sql += fmt.Sprintf("EXECUTE 'CREATE SEQUENCE IF NOT EXISTS %s INCREMENT %d %s START ' || COALESCE(pg_sequence_last_value(%s) + %[2]d, %[5]d);\n",
				sequenceCopy(s.Table), s.Increment, everyInteger, quote(sqlgen.Table(s.Table)), s.Start)
		}
	}
	return sql
}

// checkDeferred makes the checks that a commit would. The session's release then rolls back.
func (s *session) checkDeferred(ctx context.Context) error {
	return classify(s.exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE"))
}
