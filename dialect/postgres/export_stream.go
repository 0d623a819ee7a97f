package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// streamedQuery is the query of an export that needs no cursor, since nothing runs between its place in the plan and
// its reading. That spares the server a copy of each row, which FETCH stores before it sends it.
func streamedQuery(plan *planner.Plan, index int) (sql string, ok bool) {
	firstExport := slices.IndexFunc(plan.Steps, func(step planner.Step) bool { return step.Export != nil })
	if index != firstExport || index != len(plan.Steps)-1 {
		return "", false
	}
	step := plan.Steps[index]
	render := func(inBlock bool) string {
		return sqlgen.Sorted(syntax{dataset: plan.Dataset, inBlock: inBlock, dryRun: plan.DryRun}, &step.Export.Input, step.OrderBy())
	}
	sql = render(false)
	return sql, sql == render(true) // or else it needs the block's variables
}

// describeStreamed shows the query in its block, for whoever reads that.
func describeStreamed(sql string) string {
	return "-- Depot runs this query after the block, in UTC:\n-- " + strings.NewReplacer("\n", "\n-- ", "\r", "\n-- ").Replace(sql) + "\n"
}

// exportRows reads the export at that index of a plan whose blocks have run.
func (s *session) exportRows(ctx context.Context, plan *planner.Plan, index int) value.Rows {
	input := &plan.Steps[index].Export.Input
	sql, ok := streamedQuery(plan, index)
	if !ok {
		return s.fetch(ctx, exportCursor(index), input)
	}
	return func(yield func(*value.Row) error) error {
		// A query that is read in parts gets no workers, so it must not be planned for them.
		if err := s.exec(ctx, "SET LOCAL max_parallel_workers_per_gather = 0"); err != nil {
			return classify(err)
		}
		conn := s.conn.Conn().PgConn()
		// The driver would watch the context anew for each row.
		stop := context.AfterFunc(ctx, func() { _ = conn.Conn().Close() })
		err := s.readPortal(ctx, sql, input, yield)
		if !stop() || err != nil {
			abandonReplies(conn)
			return cmp.Or(err, classify(ctx.Err()))
		}
		return nil
	}
}

// readPortal runs a query in parts, as fetch does, so that statement_timeout does not count the time that the files take to write.
// The driver has no call for that.
func (s *session) readPortal(ctx context.Context, sql string, input *planner.Input, yield func(*value.Row) error) error {
	conn := s.conn.Conn().PgConn()
	frontend := conn.Frontend()
	frontend.SendParse(&pgproto3.Parse{Query: sql})
	frontend.SendBind(&pgproto3.Bind{ResultFormatCodes: resultFormats(input)})
	row := value.Row{Values: make([]value.Value, len(input.Fields))}
	for asked, complete := 0, false; !complete || asked > 0; {
		var err error
		var message pgproto3.BackendMessage
		done := s.waiting()
		for ; !complete && asked <= partsAhead && err == nil; asked++ {
			frontend.SendExecute(&pgproto3.Execute{MaxRows: partRows})
			frontend.SendSync(&pgproto3.Sync{})
			err = frontend.Flush()
		}
		if err == nil {
			message, err = conn.ReceiveMessage(context.Background()) //nolint:contextcheck // The caller watches ctx.
		}
		done()
		if err != nil {
			return classify(cmp.Or(ctx.Err(), err))
		}
		switch message := message.(type) {
		case *pgproto3.DataRow:
			row.Line++
			if err := decodeRow(input, message.Values, &row); err != nil {
				return err
			}
			if err := yield(&row); err != nil {
				return err
			}
		case *pgproto3.CommandComplete:
			complete = true
		case *pgproto3.ReadyForQuery:
			asked--
		case *pgproto3.ErrorResponse:
			return classify(pgconn.ErrorResponseToPgError(message))
		}
	}
	return nil
}

// abandonReplies drops a connection that may have replies on their way. Once the driver fails to read, it cancels the query.
func abandonReplies(conn *pgconn.PgConn) {
	_ = conn.Conn().Close()
	for {
		if _, err := conn.ReceiveMessage(context.Background()); err != nil {
			return
		}
	}
}
