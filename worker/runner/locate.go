package runner

import (
	"context"
	"errors"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// locateTimeout bounds the search, during which the transaction keeps its slot and its tables.
const locateTimeout = time.Minute

// locate gives a failure the file and line of a row that causes it. It bisects the input with dry runs, so it costs a
// transaction that succeeds nothing. If the search fails, or no row fails alone, the failure stays as it is.
func (t *transaction) locate(ctx context.Context, job *dialect.Job, refused *dialect.RowFailure) {
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	search := rowSearch{engine: t.engine, job: job, refused: refused}
	var row value.Row
	err := recovering(t.log, func() (err error) {
		row, err = search.bisect(ctx)
		return err
	})
	if err != nil {
		t.log.Debug("the failure's row was not found", "reason", txn.ReasonOf(err))
		return
	}
	refused.Failure.Line = row.Line
	if files := refused.Write.Input.Files; len(files) > 0 {
		refused.Failure.File = files[row.File]
	}
}

var (
	errNoSingleRow = errors.New("no row fails alone")
	errEndOfRange  = errors.New("the rest of the rows are not needed")
)

type rowSearch struct {
	engine  dialect.Applier
	job     *dialect.Job
	refused *dialect.RowFailure
}

// bisect gives the place of the first row that is refused.
func (s rowSearch) bisect(ctx context.Context) (place value.Row, err error) {
	plan := s.job.Plan.Probe(s.refused.Write)
	step, first, end := plan.Steps[len(plan.Steps)-1], 0, 0
	if err := s.job.Source.Rows(ctx, step)(func(*value.Row) error { end++; return nil }); err != nil {
		return place, err
	}
	for first < end {
		// The last round tries the one row that is left, unless it has just failed alone.
		part := &rowRange{RowSource: s.job.Source, first: first, end: first + max(1, (end-first)/2)}
		failure, err := s.try(ctx, part)
		switch {
		case err != nil:
			return place, err
		case failure == nil:
			first = part.end
		case part.end-part.first > 1:
			end = part.end
		default:
			// The message may quote the row, so it has to be this one's.
			s.refused.Failure.Message = failure.Message
			return part.place, nil
		}
	}
	return place, errNoSingleRow
}

// try gives the failure of a dry run of the rows, if it has the cause that is looked for.
func (s rowSearch) try(ctx context.Context, part *rowRange) (*txn.Error, error) {
	plan := s.job.Plan.Probe(s.refused.Write)
	part.write = plan.Steps[len(plan.Steps)-1].Write
	probe := &dialect.Job{
		Plan: plan, Entry: s.job.Entry, Cutoff: s.job.Cutoff, SkipReplayCheck: true, Pinned: true,
		Source: part, Locks: tablesHeld{}, Progress: s.job.Progress,
	}
	probe.Entry.Result.ActionResults, probe.Entry.Uploads, probe.Entry.PostCommit = plan.Results(), nil, nil
	_, err := s.engine.Apply(ctx, probe)
	if refused, ok := errors.AsType[*dialect.RowFailure](err); ok && refused.Write == part.write && refused.Cause == s.refused.Cause {
		return refused.Failure, nil
	} else if _, failed := errors.AsType[*txn.Error](err); failed {
		return nil, nil
	}
	return nil, err
}

// rowRange is a source that gives one write only its rows from first up to end.
type rowRange struct {
	dialect.RowSource
	write      *planner.Write
	first, end int
	// place is that of the last row given.
	place value.Row
}

// Rows implements dialect.RowSource.
func (r *rowRange) Rows(ctx context.Context, step planner.Step) value.Rows {
	rows := r.RowSource.Rows(ctx, step)
	if step.Write != r.write {
		return rows
	}
	return func(yield func(*value.Row) error) error {
		read := 0
		err := rows(func(row *value.Row) error {
			read++
			if read <= r.first {
				return nil
			} else if read > r.end {
				return errEndOfRange
			}
			r.place = value.Row{File: row.File, Line: row.Line}
			return yield(row)
		})
		if read > r.end {
			return nil
		}
		return err
	}
}

// tablesHeld is the dialect.TableLocker of work under a grant that has its tables already.
type tablesHeld struct{}

func (tablesHeld) LockTables(context.Context) error { return nil }
