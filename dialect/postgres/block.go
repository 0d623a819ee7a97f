package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/planner"
)

// A DO block takes no parameters and returns nothing, so its input and its counts go through these settings.
const (
	jobsSetting   = "depot.jobs"
	countsSetting = "depot.counts"
	// nowSetting takes the transaction's time from one of its blocks to the next.
	nowSetting = "depot.now"
)

// maxBlockBytes is the length at which a plan goes on in another block. Postgres keeps every statement's
// query plan until its block ends, and those take some 70 times the room of the text.
const maxBlockBytes = 512 << 10

// block is a DO block. It runs its steps once for each job in jobsSetting: an array of each
// step's inline rows or the number of its copied ones, and then the transaction's id. Transactions that differ only in those share
// a block, and Postgres plans its statements once for all of them.
type block struct {
	sql string
	// It has the plan's steps from first up to end.
	first, end int
	// firstLines holds the line of the block's body on which each step starts.
	firstLines []int
}

const blockHead = `
#variable_conflict use_column
DECLARE
  _job jsonb;
  _now timestamptz;
  _outcome record;
  _loaded bigint;
  _estimate json;
  _furthest numeric[];
  _cursor refcursor;
  _counts json[] := '{}';
  _zone text := current_setting('TimeZone');
  _nested_loops text := current_setting('enable_nestloop');
  _hash_joins text := current_setting('enable_hashjoin');
BEGIN
FOR _job IN SELECT jsonb_array_elements(current_setting('` + jobsSetting + `')::jsonb) LOOP
`

// compiler renders a plan whose streamed inputs are staged as given.
type compiler struct {
	plan   *planner.Plan
	inputs []*staged
	infos  tableInfos
	// snapshot and verify are as in isolation.
	snapshot, verify bool
	// afterEachJob is statements that follow a job's last step.
	afterEachJob string

	// block is the one being written, and body is its text so far, of so many lines.
	block block
	body  strings.Builder
	lines int
	// bypassed is the sequences that have yet to be advanced. The block keeps how far in _furthest, in this order.
	bypassed []columnSequence
}

// compile gives one block, unless the plan is very long.
func (c *compiler) compile() (blocks []block) {
	for next := 0; next < len(c.plan.Steps) || len(blocks) == 0; next = c.block.end {
		c.block, c.lines = block{first: next, end: next}, 1
		c.body.Reset()
		if next == 0 {
			c.write(blockHead + "_now := clock_timestamp();\n")
		} else {
			c.write(blockHead + "_now := current_setting('" + nowSetting + "');\n")
		}
		if c.plan.DryRun {
			c.write(c.copySequences())
		}
		for c.block.end < len(c.plan.Steps) && c.body.Len() < maxBlockBytes {
			c.nextAction()
		}
		if c.block.end == len(c.plan.Steps) {
			c.write(c.afterEachJob)
		}
		c.write("\nEND LOOP;\n" + c.advanceSequences() + "PERFORM set_config('" + countsSetting + "', array_to_json(_counts)::text, true);\n")
		if c.block.end < len(c.plan.Steps) {
			c.write("PERFORM set_config('" + nowSetting + "', _now::text, true);\n")
		}
		c.block.sql = "DO " + dollarQuote(c.body.String()+"END\n")
		blocks = append(blocks, c.block)
	}
	return blocks
}

func (c *compiler) write(sql string) {
	c.body.WriteString(sql)
	c.lines += strings.Count(sql, "\n")
}

func (c *compiler) syntax() syntax {
	return syntax{dataset: c.plan.Dataset, inBlock: true, dryRun: c.plan.DryRun}
}

// beginStep starts the text of the plan's next step, and gives its index.
func (c *compiler) beginStep() int {
	index := c.block.end
	c.block.end++
	c.block.firstLines = append(c.block.firstLines, c.lines)
	c.write("\n" + sqlgen.Heading(c.plan.Steps[index]) + "\n")
	if cursor := c.plan.Steps[index].Cursor; cursor != nil {
		c.write(advanceCursor(cursor))
	}
	return index
}

// nextAction renders all of the next action's steps.
func (c *compiler) nextAction() {
	steps := c.plan.Steps[c.block.end:]
	count := 1
	for count < len(steps) && steps[count].Action == steps[0].Action {
		count++
	}
	switch step := steps[0]; {
	case step.Call != nil:
		c.write(c.advanceSequences()) // The procedure may insert.
		c.beginStep()
		c.write(renderCall(c.syntax(), step.Call))
	case step.Export != nil:
		if sql, streamed := streamedQuery(c.plan, c.block.end); streamed {
			c.beginStep()
			c.write(describeStreamed(sql))
			return
		}
		// A cursor keeps seeing the rows as they are now, whatever later actions do.
		c.write(fmt.Sprintf("_cursor := '%s';\nPERFORM %s;\nOPEN _cursor NO SCROLL FOR\n%s;\nPERFORM %s;\n",
			exportCursor(c.beginStep()), useUTC, sqlgen.Sorted(c.syntax(), &step.Export.Input, step.OrderBy()), useDatabaseZone))
	case step.Assert != nil:
		c.beginStep()
		c.write(fmt.Sprintf("PERFORM %s;\nSELECT (%s) AS violation INTO _outcome;\nPERFORM %s;\n%s", useUTC,
			sqlgen.Assert(c.syntax(), step.Assert, sqlgen.Source(c.syntax(), step.Assert.Input.Relation)), useDatabaseZone, raiseIfViolated("_outcome")))
	default:
		c.writes(steps[:count])
	}
}

// writes renders an action's steps one by one or, if their tables have foreign keys to each other, as one.
func (c *compiler) writes(steps []planner.Step) {
	if c.haveForeignKeys(steps) {
		c.bufferedWrites(len(steps))
	} else {
		for range steps {
			c.nextWrite()
		}
	}
	if last := c.writeAt(c.block.end - 1); last.ActionWrites > 0 {
		c.write(last.guardAction())
	}
}

func (c *compiler) nextWrite() {
	if next := c.writeAt(c.block.end); next.Erasure != nil || c.verify && next.info.intercepts() || len(next.cascadesFrom(next)) > 0 {
		c.bufferedWrites(1)
		return
	}
	w := c.writeAt(c.beginStep())
	c.write(w.orReplay(w.direct()) + c.noteSequenceValues(w, "_outcome"))
}

func exportCursor(step int) string { return fmt.Sprintf("depot_export_%d", step) }

// In every language, the last line of an error's context names the block and a line of it.
var blockLine = regexp.MustCompile(`inline_code_block[^\n\d]*(\d+)[^\n]*$|(\d+)[^\n\d]*inline_code_block[^\n]*$`)

// stepOf is the index of the step that an error of the block came from. It is false if the error does not say.
func (b block) stepOf(err error) (int, bool) {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return 0, false
	}
	var line int
	if match := blockLine.FindStringSubmatch(refusal.Where); match != nil {
		line, _ = strconv.Atoi(match[1] + match[2])
	}
	for i := len(b.firstLines) - 1; i >= 0; i-- {
		if line > b.firstLines[i] {
			return b.first + i, true
		}
	}
	return 0, false
}
