package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// A temporary table costs several times what a small write does, and churns the catalogs.
// So an input up to this size travels with the block, as JSON.
const (
	mostInlineRows  = 1000
	mostInlineBytes = 256 << 10
	// All of a plan's steps share this many.
	mostInlineBytesInAll = 8 << 20
	// The planner takes a JSON array to have 100 elements. Told that it has this few, it uses the index of a small table too.
	fewRows = 16
)

const inputTablePrefix = "depot_input_"

// staged is where one step's streamed rows wait for the block.
type staged struct {
	write   *planner.Write
	columns []value.Column
	// table is a temporary table. Without one, the rows are here.
	table string
	kept  value.RowBuffer
	count int64
	// hasDistinctIDs is true if each copied row is known to have an id of its own.
	hasDistinctIDs bool
	// isNormalized is as in sqlgen.Options.
	isNormalized bool
	// outlivesCommit is for an attempt that commits its staging before it takes a snapshot.
	outlivesCommit bool
	// spareRows and spareBytes are how much more may be kept here.
	spareRows, spareBytes int
}

// keep holds a copy of the row, unless that would make too many.
func (st *staged) keep(row *value.Row) bool {
	for i := range row.Values {
		st.spareBytes -= 8 + len(row.Values[i].Bytes)
	}
	st.spareRows--
	if st.spareRows < 0 || st.spareBytes < 0 {
		return false
	}
	st.kept.Add(row)
	return true
}

// stage reads rows into st, and switches to the named temporary table once they prove to be many.
func (s *session) stage(ctx context.Context, st *staged, rows value.Rows, table string) (err error) {
	var copying *copier
	var ids distinctIDs
	defer func() {
		if copying != nil {
			st.hasDistinctIDs, st.isNormalized = ids.proven(), copying.layout.id >= 0 && !copying.sawEmptyID
			err = copying.finish(err)
		}
	}()
	return rows(func(row *value.Row) error {
		st.count++
		if copying != nil {
			ids.add(row)
			return copying.add(row)
		} else if st.keep(row) {
			return nil
		}
		st.table = table
		if st.outlivesCommit {
			s.inputTables = append(s.inputTables, table)
		}
		var batch pgx.Batch
		batch.Queue(st.create())
		ids.queueStart(&batch, st.write)
		if err := s.send(ctx, &batch); err != nil {
			return classify(err)
		}
		copying = s.startCopy(ctx, st)
		for _, early := range append(st.kept.Rows, *row) {
			ids.add(&early)
			if err := copying.add(&early); err != nil {
				return err
			}
		}
		st.kept = value.RowBuffer{}
		return nil
	})
}

func (st *staged) create() string {
	sql := fmt.Sprintf("CREATE TEMPORARY TABLE %s (%s)", st.table, st.layout().definitions())
	if st.outlivesCommit {
		return sql
	}
	return sql + " ON COMMIT DROP"
}

// selection reads the rows, in the block, for the step at the index.
func (st *staged) selection(step int) string {
	if st.table != "" {
		return fmt.Sprintf("  SELECT %s\n  FROM pg_temp.%s", st.layout().selectList(), st.table)
	}
	columns := []string{"(r->>0)::integer AS _file", "(r->>1)::bigint AS _line"}
	for i, column := range st.columns {
		sql := fmt.Sprintf("(r->>%d)", i+2)
		if !column.Type.Kind.Textual() {
			sql = cast(sql, column.Type.Kind)
		}
		columns = append(columns, sql+" AS "+sqlgen.Name(column.Name))
	}
	return fmt.Sprintf("  SELECT\n    %s\n  FROM jsonb_array_elements(_job->%d) AS element (r)\n  LIMIT %d", strings.Join(columns, ",\n    "), step, st.limit())
}

// sortedSelection is selection for a statement that wants the rows in the order of their keys, which are quickest to sort as they are stored.
// Where a key may be made up, they are left for the statement to sort.
func (st *staged) sortedSelection(step int) (sql string, isSorted bool) {
	if !st.isNormalized || !st.write.TakesIDsAsGiven() {
		return st.selection(step), false
	}
	l := st.layout()
	// OFFSET keeps conditions above the sort. Below it, they would leave _place unused, and each row would be rebuilt without it.
	return fmt.Sprintf("  SELECT %s\n  FROM (SELECT * FROM pg_temp.%s ORDER BY %s OFFSET 0) AS sorted",
		l.selectList(), st.table, sqlgen.Name(st.columns[l.id].Name)), true
}

func (st *staged) limit() int {
	if len(st.kept.Rows) <= fewRows {
		return fewRows
	}
	return mostInlineRows
}

// appendJSON appends the rows as arrays of the file, the line and each value's text, or their number if they are in a table.
func (st *staged) appendJSON(out []byte) []byte {
	if st == nil {
		return append(out, "[]"...)
	} else if st.table != "" {
		return strconv.AppendInt(out, st.count, 10)
	}
	out = append(out, '[')
	var text []byte
	for n, row := range st.kept.Rows {
		if n > 0 {
			out = append(out, ',')
		}
		out = strconv.AppendInt(append(out, '['), int64(row.File), 10)
		out = strconv.AppendInt(append(out, ','), row.Line, 10)
		for i, v := range row.Values {
			out = append(out, ',')
			if v.State != value.Present {
				out = append(out, "null"...)
				continue
			}
			text = value.AppendText(text[:0], st.columns[i].Type, v)
			out, _ = jsontext.AppendQuote(out, text) // Only text that is not UTF-8 fails, and a Value's is.
		}
		out = append(out, ']')
	}
	return append(out, ']')
}
