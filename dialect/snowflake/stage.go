package snowflake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// errEnough ends staging early: the job is a replay, or is only being explained.
var errEnough = errors.New("no more rows are needed")

// staging puts a job's streamed inputs where its block can select them.
type staging struct {
	job *dialect.Job
	// session is nil if the job is only being explained. The statements then go to explained.
	session   *session
	explained []string

	// room is how many more bytes of rows the block can take.
	room              int
	hasStage, checked bool
	// replayed is the stored entry, if it turned out that nothing is to run.
	replayed *dialect.Entry
}

// inputs gives, for each step that has a streamed input, the query that selects it.
func (st *staging) inputs(ctx context.Context) (inputs []string, err error) {
	inputs = make([]string, len(st.job.Plan.Steps))
	for i, step := range st.job.Plan.Steps {
		if step.Write == nil || !step.Write.Input.Streamed() {
			continue
		}
		if source, ok := st.externalSource(i); ok {
			inputs[i], err = source.stage(ctx)
		} else {
			inputs[i], err = st.stream(ctx, i, step.Write)
		}
		if err != nil {
			// A replay needs no rows, so trouble with them must not stand in its way.
			_ = st.lookAhead(ctx)
			return nil, txn.InAction(step.Action, err)
		}
	}
	return inputs, nil
}

// lookAhead spares a replay or a cancelled job the cost of staging. The gate has the last word.
func (st *staging) lookAhead(ctx context.Context) error {
	if st.checked || st.session == nil {
		return nil
	}
	st.checked = true
	dataset, id := st.job.Plan.Dataset, st.job.Entry.Result.ID
	rows, err := st.session.texts(ctx, selectStates(dataset, []string{id}))
	if err != nil {
		return ownTableError(dataset, err)
	}
	found, err := decodeStates(rows)
	switch s := found[id]; {
	case st.job.IsReplayOf(s.Entry):
		st.replayed, s.Entry.Result.Replayed = s.Entry, true
		return errEnough
	case s.stored.Cancel:
		return dialect.ErrCancelled
	}
	return err
}

// send runs a statement, or notes it. Its error is not yet classified.
func (st *staging) send(ctx context.Context, sql string) ([][]string, error) {
	if st.session == nil {
		st.explained = append(st.explained, sql+";")
		return nil, nil
	}
	return st.session.texts(ctx, sql)
}

func (st *staging) table(kind string, step int) string {
	return own(st.job.Plan.Dataset, fmt.Sprintf("%s_%d", kind, step))
}

// stream keeps rows for the block itself until there are too many, and then uploads them all.
func (st *staging) stream(ctx context.Context, step int, w *planner.Write) (string, error) {
	columns := sqlgen.StagedColumns(w)
	var kept []*value.Row
	var size int
	var parts *upload
	defer func() { _ = parts.wait() }()
	err := sqlgen.StagedRows(w, st.job.Source.Rows(ctx, st.job.Plan.Steps[step]))(func(row *value.Row) (err error) {
		if parts != nil {
			return parts.write(row)
		}
		kept = append(kept, cloneRow(row))
		size += literalSize(row)
		if size <= st.room {
			return nil
		}
		parts, err = st.startUpload(ctx, step, columns, kept)
		return err
	})
	switch {
	case parts != nil && (err == nil || st.session == nil && errors.Is(err, errEnough)):
		return parts.finish()
	case err != nil:
		return "", err
	}
	st.room -= size
	return selectLiterals(columns, kept), nil
}

func cloneRow(row *value.Row) *value.Row {
	return &value.Row{File: row.File, Line: row.Line, Values: sqlgen.Each(row.Values, func(v value.Value) value.Value {
		v.Bytes = bytes.Clone(v.Bytes)
		return v
	})}
}

func literalSize(row *value.Row) int {
	const perValue = 16
	size := perValue
	for _, v := range row.Values {
		size += perValue + len(v.Bytes)
	}
	return size
}

// selectStaged names the columns C0, C1 and so on of a relation v, each passed through read.
func selectStaged(columns []value.Column, read func(sql string, t value.Type) string, from string) string {
	var list []string
	for i, column := range columns {
		list = append(list, read(fmt.Sprint("v.C", i), column.Type)+" AS "+sqlgen.Name(column.Name))
	}
	return "  SELECT " + strings.Join(append(list, "v._file", "v._line"), ", ") + "\n  FROM " + from
}

// selectLiterals sends every value as text. VALUES takes no PARSE_JSON, and would give a column's numbers one scale.
func selectLiterals(columns []value.Column, rows []*value.Row) string {
	var names []string
	for i := range columns {
		names = append(names, fmt.Sprint("C", i))
	}
	tuples := sqlgen.Each(rows, func(row *value.Row) string {
		var tuple strings.Builder
		for i, v := range row.Values {
			if v.State == value.Present {
				tuple.WriteString(quote(plainText(columns[i].Type, v)) + ", ")
			} else {
				tuple.WriteString("NULL, ")
			}
		}
		return fmt.Sprintf("(%s%d, %d)", tuple.String(), row.File, row.Line)
	})
	var none string
	if len(rows) == 0 {
		tuples, none = []string{"(" + strings.Repeat("NULL, ", len(columns)) + "0, 0)"}, " WHERE FALSE"
	}
	from := "(VALUES\n    " + strings.Join(tuples, ",\n    ") + "\n  ) AS v (" + strings.Join(append(names, "_file", "_line"), ", ") + ")" + none
	// A column of nothing but nulls has no type.
	return selectStaged(columns, func(sql string, t value.Type) string { return fromPlainText(cast(sql, "VARCHAR"), t) }, from)
}
