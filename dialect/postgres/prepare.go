package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// prepare stages the inputs of the nth job, and compiles its blocks.
func (a *attempt) prepare(ctx context.Context, n int, stage func(st *staged, rows value.Rows, table string) error) error {
	t := a.jobs[n]
	t.inputs = make([]*staged, len(t.Plan.Steps))
	for i, step := range t.Plan.Steps {
		w := step.Write
		if w == nil || !w.Input.Streamed() {
			continue
		}
		t.inputs[i] = &staged{
			write: w, columns: sqlgen.StagedColumns(w), outlivesCommit: a.isolation.snapshot,
			spareRows: a.inlineRows, spareBytes: min(mostInlineBytes, mostInlineBytesInAll/len(t.inputs)),
		}
		if err := stage(t.inputs[i], sqlgen.StagedRows(w, t.Source.Rows(ctx, step)), fmt.Sprintf("%s%d_%d", inputTablePrefix, n, i)); err != nil {
			return txn.InAction(step.Action, err)
		}
	}
	if n > 0 && t.sharesBlocksWith(a.jobs[n-1]) {
		t.blocks = a.jobs[n-1].blocks
		return nil
	}
	c := &compiler{plan: t.Plan, inputs: t.inputs, infos: a.infos, snapshot: a.isolation.snapshot, verify: a.isolation.verify, afterEachJob: a.afterEachJob}
	if a.session != nil { // Explain has none.
		if err := a.inspectForLargeWrites(ctx, c); err != nil {
			return err
		}
	}
	t.blocks = c.compile()
	return nil
}

func (t *stagedJob) sharesBlocksWith(other *stagedJob) bool {
	return t.Plan.DiffersOnlyInRows(other.Plan) && slices.EqualFunc(t.inputs, other.inputs, func(a, b *staged) bool {
		return a.table == b.table && a.limit() == b.limit()
	})
}

// finished is what the blocks that have run so far have reported.
type finished struct {
	blocks  int
	reports []writeReport
}

// queueBlocks queues one block for each run of jobs that share it. The result fills as the batch is read.
func (a *attempt) queueBlocks(batch *pgx.Batch) *finished {
	done := &finished{}
	for rest := a.jobs; len(rest) > 0; {
		// Sets of one job each would gain nothing over the jobs' own block.
		if sets := a.leadingSets(rest); len(sets.each) < sets.jobs {
			done.queue(batch, sets.block(a.infos, a.engine.expectsUpdates(rest[0].setWrite().Target.Table)), sets.json())
			rest = rest[sets.jobs:]
			continue
		}
		blocks, n := rest[0].blocks, 1
		for n < len(rest) && len(blocks) == 1 && len(rest[n].blocks) == 1 && rest[n].blocks[0].sql == blocks[0].sql {
			n++
		}
		for _, b := range blocks {
			done.queue(batch, b.sql, jobsJSON(rest[:n], b))
		}
		rest = rest[n:]
	}
	return done
}

// queue adds a block and its input to the batch.
func (done *finished) queue(batch *pgx.Batch, sql, input string) {
	batch.Queue("SELECT length(set_config('"+jobsSetting+"', $1, true))", input)
	batch.Queue(sql)
	batch.Queue("SELECT current_setting('" + countsSetting + "')").QueryRow(func(row pgx.Row) error {
		var text []byte
		var some []writeReport
		if err := row.Scan(&text); err != nil {
			return err
		}
		err := json.Unmarshal(text, &some)
		done.reports, done.blocks = append(done.reports, some...), done.blocks+1
		return dialect.Unreadable(err)
	})
}

// jobsJSON is the block's input.
func jobsJSON(jobs []*stagedJob, b block) string {
	out := []byte{'['}
	for n, t := range jobs {
		if n > 0 {
			out = append(out, ',')
		}
		out = append(out, '[')
		for _, input := range t.inputs[b.first:b.end] {
			out = append(input.appendJSON(out), ',')
		}
		out, _ = jsontext.AppendQuote(out, t.Entry.Result.ID) // The id came out of JSON, so it is UTF-8.
		out = append(out, ']')
	}
	return string(append(out, ']'))
}
