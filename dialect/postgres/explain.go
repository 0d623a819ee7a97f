package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Explain implements dialect.Applier. It reads only as many rows as decide how they would be staged.
// Without a database, it takes the tables to be as Depot made them.
func (e *Engine) Explain(ctx context.Context, job *dialect.Job) (string, error) {
	t := &stagedJob{Job: job}
	a := &attempt{jobs: []*stagedJob{t}, inlineRows: e.inlineRows}
	err := e.transact(ctx, func(ctx context.Context, s *session) (err error) {
		a.infos, err = s.inspect(ctx, job.Plan, false)
		return err
	})
	if err != nil && !txn.ReasonOf(err).Outage() {
		return "", err
	}
	a.isolation = chooseIsolation(job, a.infos, false)
	statements := []string{begin + "; -- Depot claims the id in its ledger here."}
	errMany := errors.New("too many rows to travel with the block")
	err = a.prepare(ctx, 0, func(st *staged, rows value.Rows, table string) error {
		err := rows(func(row *value.Row) error {
			if !st.keep(row) {
				return errMany
			}
			return nil
		})
		if errors.Is(err, errMany) {
			st.table, st.kept, err = table, value.RowBuffer{}, nil
			statements = append(statements, st.create()+";", "COPY "+table+" FROM STDIN (FORMAT binary);")
		}
		return err
	})
	if err != nil {
		return "", err
	}
	statements = append(statements, lockAll("pg_advisory_xact_lock", tableKeys(job.Plan))+"; -- one for each table")
	if a.isolation.snapshot {
		statements = append(statements, "COMMIT AND CHAIN; -- Depot keeps its locks.", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;")
	}
	statements = append(statements, tuning(a.jobs)+";")
	for _, b := range t.blocks {
		statements = append(statements, "SELECT length(set_config('"+jobsSetting+"', "+quote(jobsJSON(a.jobs, b))+", true));", b.sql+";")
	}
	end := "-- Depot stores the result in its ledger here.\nCOMMIT;\n"
	if job.Plan.DryRun {
		end = "SET CONSTRAINTS ALL IMMEDIATE;\nROLLBACK;\n"
	}
	return strings.Join(append(statements, end), "\n"), nil
}
