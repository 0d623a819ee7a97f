package postgres

import (
	"bytes"
	"slices"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// A set is consecutive jobs of a batch that make the same write to disjoint keys. One statement applies it.

// setWrite is the job's write if the job may be part of a set, and otherwise nil. The job must be one write of inline rows or of one small file
// to Depot's own table, in which what becomes of a row depends on nothing but the rows that have its key.
func (t *stagedJob) setWrite() *planner.Write {
	if len(t.Plan.Steps) != 1 || t.Plan.DryRun {
		return nil
	}
	w := t.Plan.Steps[0].Write
	if w == nil || w.Input.Data == nil && len(w.Input.Files) != 1 || !w.Target.Schema.Versioned() || !w.IsPerKey() || t.inputs[0].table != "" {
		return nil
	}
	return w
}

// sets is consecutive sets of one write, which are to be applied in order.
type sets struct {
	each [][]*stagedJob
	// jobs counts those of all the sets.
	jobs int
	// hasDistinctIDs is true if no two rows of one set can have the same id.
	hasDistinctIDs bool
}

// leadingSets takes as many of the first jobs as it can. A job that has a key of the set so far starts the next one.
func (a *attempt) leadingSets(jobs []*stagedJob) (s sets) {
	w := jobs[0].setWrite()
	if w == nil || !a.infos.of(w.Target.Table).isPlain {
		return s
	}
	s.hasDistinctIDs = w.TakesIDsAsGiven()
	// lastJob has the index of the last job with each key.
	lastJob, start := make(map[string]int, len(jobs)*len(jobs[0].inputs[0].kept.Rows)), 0
	for ; s.jobs < len(jobs) && jobs[s.jobs].setWrite() != nil && jobs[s.jobs].writesAs(jobs[0]); s.jobs++ {
		for _, key := range jobs[s.jobs].inputs[0].keys(w) {
			if last, found := lastJob[key]; found && last == s.jobs {
				s.hasDistinctIDs = false
			} else if found && last >= start {
				s.each, start = append(s.each, jobs[start:s.jobs]), s.jobs
			}
			lastJob[key] = s.jobs
		}
	}
	s.each = append(s.each, jobs[start:s.jobs])
	return s
}

func (t *stagedJob) writesAs(other *stagedJob) bool {
	return t.blocks[0].sql == other.blocks[0].sql || t.Plan.DiffersOnlyInRows(other.Plan)
}

// keys has, for each row, the values from which its id is made. An expression can make one id of different values,
// so the statement checks again that its jobs' ids are disjoint.
func (st *staged) keys(w *planner.Write) []string {
	var parts []int
	for i, field := range w.Input.Fields {
		if w.Key[0].Value.Reads(field.Name) {
			parts = append(parts, i)
		}
	}
	var key []byte
	return sqlgen.Each(st.kept.Rows, func(row value.Row) string {
		key = key[:0]
		for _, i := range parts {
			if v := row.Values[i]; v.State == value.Present {
				key = value.AppendText(key, st.columns[i].Type, v)
			}
			key = append(key, 0)
		}
		return string(key)
	})
}

// json is the block's input. A set is a list of Postgres arrays, which the server reads much faster than rows of JSON:
// the transactions' ids, each row's job and line, and then each staged column. Lines only rank the rows of one id.
func (s sets) json() string {
	out := append(make([]byte, 0, 256*s.jobs), '[')
	var array arrayLiteral
	for _, jobs := range s.each {
		out = append(out, '[')
		for _, t := range jobs {
			array.addText(t.Entry.Result.ID)
		}
		out = array.flush(out)
		rows := s.rowsOf(jobs)
		for _, row := range rows {
			array.addInt(row.job)
		}
		out = array.flush(out)
		for _, row := range rows {
			if !s.hasDistinctIDs {
				array.addInt(row.Line)
			}
		}
		out = array.flush(out)
		for i, column := range jobs[0].inputs[0].columns {
			for _, row := range rows {
				array.addValue(column.Type, row.Values[i])
			}
			out = array.flush(out)
		}
		out = append(out[:len(out)-1], "],"...)
	}
	return string(append(out[:len(out)-1], ']'))
}

// setRow has the number of its job in the set, from 1.
type setRow struct {
	*value.Row
	job int64
}

// rowsOf sorts the rows by id, unless the statement will as it ranks them. Rows are then locked in that order, which spares other writers a deadlock.
func (s sets) rowsOf(jobs []*stagedJob) []setRow {
	rows := make([]setRow, 0, len(jobs)*len(jobs[0].inputs[0].kept.Rows))
	for n, t := range jobs {
		for i := range t.inputs[0].kept.Rows {
			rows = append(rows, setRow{&t.inputs[0].kept.Rows[i], int64(n + 1)})
		}
	}
	if id, _ := jobs[0].inputs[0].write.IDField(); s.hasDistinctIDs {
		slices.SortFunc(rows, func(a, b setRow) int { return bytes.Compare(a.Values[id].Bytes, b.Values[id].Bytes) })
	}
	return rows
}
