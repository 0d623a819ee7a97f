package snowflake

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// What a dry run shows is rolled back, so it is kept in the variable notes: a report whose records start with their step's number.

func notePrefix(step int) string { return fmt.Sprint(step, " ") }

func addNotes(query string) string { return "detail := (" + query + ");\nnotes := notes || detail;\n" }

func (w *blockWriter) noteHeldRows(step planner.Step) {
	w.body.WriteString(addNotes(fmt.Sprintf("SELECT %s FROM %s WHERE TURN = %s AND ACTION = %d",
		sqlgen.Record(quote(notePrefix(w.steps))+" || COUNT(*)"), own(w.dataset, heldTable), currentTurn(w.dataset), step.Action)))
}

// readNotes adds them to the result of the plan, which had a block to itself.
func readNotes(result *txn.Result, plan *planner.Plan, notes string) error {
	records := make([][]string, len(plan.Steps))
	for _, record := range sqlgen.Records(notes) {
		number, rest, _ := strings.Cut(record, " ")
		step, err := strconv.Atoi(number)
		if err != nil {
			return dialect.Unreadable(err)
		}
		records[step] = append(records[step], rest)
	}
	for i, step := range plan.Steps {
		if step.Export != nil {
			rows, _ := strconv.ParseInt(records[i][0], 10, 64)
			result.ActionResults[step.Action].Export = &txn.ExportResult{Rows: rows}
		} else if err := sqlgen.AddPreview(result, step, records[i]); err != nil {
			return err
		}
	}
	return nil
}
