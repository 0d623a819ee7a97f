package snowflake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// errEnough ends an upload that is only being explained.
var errEnough = errors.New("no more rows are needed")

// statements runs what comes before a block.
type statements struct {
	// session is nil if the block is only being explained. The statements then go to explained.
	session   *session
	explained []string
}

// send runs a statement, or notes it. Its error is not yet classified.
func (s *statements) send(ctx context.Context, sql string, bound ...string) ([][]string, error) {
	if s.session == nil {
		s.explained = append(s.explained, sql+";")
		return nil, nil
	}
	return s.session.texts(ctx, sql, bound...)
}

// staging puts the rows and the entries of a block's jobs where it can select them.
type staging struct {
	*statements
	dataset *catalog.Dataset
	bound   boundRows
	// inlineBytes is the size above which an input is uploaded.
	inlineBytes int
	hasStage    bool

	// job is the one being staged, and firstStep the block's number for its first step.
	job       *dialect.Job
	firstStep int
}

// stage gives the block for the jobs.
func (e *Engine) stage(ctx context.Context, s *statements, dataset *catalog.Dataset, jobs []*dialect.Job) (block, error) {
	st := &staging{statements: s, dataset: dataset, bound: boundRows{statements: s, table: own(dataset, "BOUND")}, inlineBytes: e.inlineBytes}
	b := block{dataset: dataset, bound: &st.bound}
	for _, job := range jobs {
		m, err := st.member(ctx, job)
		if err != nil {
			return b, err
		}
		b.members = append(b.members, m)
		st.firstStep += len(m.steps())
	}
	return b, ownTableError(dataset, st.bound.flush(ctx))
}

func (st *staging) member(ctx context.Context, job *dialect.Job) (_ *member, err error) {
	st.job = job
	m := &member{Job: job}
	for i, step := range m.steps() {
		var input string
		source, isExternal := st.externalSource(i)
		isExternal = isExternal && !job.Plan.FailsBefore(step)
		if isExternal {
			input, err = source.stage(ctx)
		}
		if errors.Is(err, errNeedsWorker) || !isExternal && step.Write != nil && step.Write.Input.Streamed() {
			input, err = st.stream(ctx, i, step.Write)
		}
		if err != nil {
			return nil, txn.InAction(step.Action, err)
		}
		files, err := st.bound.bindFiles(ctx, step.Write)
		if err != nil {
			return nil, classify(err)
		}
		m.inputs, m.files = append(m.inputs, input), append(m.files, files)
	}
	var facts tableFacts
	if job.Plan != nil && st.session != nil {
		facts, err = st.session.inspectTables(ctx, job.Plan)
		if err != nil {
			return nil, err
		}
	}
	if job.Plan != nil {
		m.isolation = newIsolation(job.Plan, facts)
	}
	m.uploads, err = st.bound.bindUploads(ctx, st.dataset, job.Entry)
	if err != nil {
		return nil, classify(err)
	}
	row, err := entryRow(job.Entry, job.Plan != nil)
	if err != nil {
		return nil, err
	}
	m.entry, err = st.bound.add(ctx, entryColumns, []*value.Row{row})
	return m, classify(err)
}

func (st *staging) table(kind string, step int) string {
	return own(st.job.Plan.Dataset, fmt.Sprintf("%s_%d", kind, st.firstStep+step))
}

// stream keeps rows to bind until there are too many, and then uploads them all.
func (st *staging) stream(ctx context.Context, step int, w *planner.Write) (string, error) {
	columns := sqlgen.StagedColumns(w)
	var kept []*value.Row
	var size int
	var parts *upload
	defer func() { _ = parts.wait() }()
	err := sqlgen.StagedRows(w, finite(&w.Input, st.job.Source.Rows(ctx, st.job.Plan.Steps[step])))(func(row *value.Row) (err error) {
		if parts != nil {
			return parts.write(row)
		}
		kept = append(kept, cloneRow(row))
		size += boundSize(row)
		if size <= st.inlineBytes {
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
	input, err := st.bound.add(ctx, columns, kept)
	return st.bound.selectInputs(columns, input), classify(err)
}

func cloneRow(row *value.Row) *value.Row {
	return &value.Row{File: row.File, Line: row.Line, Values: sqlgen.Each(row.Values, func(v value.Value) value.Value {
		v.Bytes = bytes.Clone(v.Bytes)
		return v
	})}
}

func boundSize(row *value.Row) int {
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
