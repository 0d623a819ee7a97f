package snowflake

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Apply implements dialect.Engine. Each job is a transaction of its own, because each has its own query tag.
func (e *Engine) Apply(ctx context.Context, jobs ...*dialect.Job) (entries []dialect.Entry, err error) {
	entries = make([]dialect.Entry, len(jobs))
	for i, job := range jobs {
		entries[i], err = e.apply(ctx, job)
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (e *Engine) apply(ctx context.Context, job *dialect.Job) (dialect.Entry, error) {
	b := blockFor(job)
	s, err := e.connect(ctx, b.dataset.SQLName, b.tag())
	if err != nil {
		return dialect.Entry{}, err
	}
	defer s.close()
	job.Progress.Reached(txn.PhaseStage, "")
	st := &staging{job: job, session: s, room: e.inlineBytes}
	b.inputs, err = st.inputs(ctx)
	if st.replayed != nil {
		return *st.replayed, nil
	} else if err != nil {
		return dialect.Entry{}, err
	}
	if err := job.Locks.LockTables(ctx); err != nil {
		return dialect.Entry{}, err
	}
	job.Progress.Reached(txn.PhaseExecute, "")
	return s.run(ctx, b, func(query string) { job.Progress.Reached(txn.PhaseExecute, query) })
}

func blockFor(job *dialect.Job) block {
	return block{dataset: job.Plan.Dataset, entry: job.Entry, cutoff: job.Cutoff, job: job}
}

func (b block) tag() string { return txn.QueryTag(b.entry.Result.ID, b.entry.Result.Tags) }

// outcome is what a block returns.
type outcome struct {
	Ending ending    `json:"ending"`
	Counts string    `json:"counts"`
	At     time.Time `json:"at"`
	// Step is the one that violated or failed, if it was one.
	Step   *int   `json:"step"`
	Detail string `json:"detail"`
	Code   int    `json:"code"`
	State  string `json:"state"`
}

// run sends the block, and gives the entry that stands.
func (s *session) run(ctx context.Context, b block, named func(query string)) (entry dialect.Entry, err error) {
	sql, err := b.sql()
	if err != nil {
		return entry, err
	}
	var query string
	reply, err := s.announced(ctx, sql, func(id string) {
		query = id
		named(id)
	})
	if err != nil {
		return entry, classify(err)
	}
	var o outcome
	if err := json.Unmarshal([]byte(reply), &o); err != nil {
		// The block may have committed, so this must not pass for a failure.
		return entry, txn.Transient(txn.Unknown, errors.New("the block's reply is not the JSON that it returns"))
	}
	//exhaustive:ignore // The gate's refusals are in refusal.
	switch o.Ending {
	case committed:
		entry = b.entry
		if b.job != nil {
			err = complete(&entry.Result, o.Counts, o.At)
		}
		return entry, err
	case replayed:
		entry, err = decodeEntry(o.Detail)
		entry.Result.Replayed = true
		return entry, err
	case violated:
		step := b.job.Plan.Steps[*o.Step]
		return entry, txn.InAction(step.Action, explainViolation(step, o.Detail))
	case failed:
		refusal := &gosnowflake.SnowflakeError{Number: o.Code, SQLState: o.State, Message: o.Detail, QueryID: query}
		if o.Step != nil {
			return entry, stepError(b.job.Plan.Steps[*o.Step], refusal)
		} else if o.Code == lockTimeout {
			return entry, txn.Transient(txn.Busy, errors.New("other transactions have the dataset's lock"))
		}
		return entry, ownTableError(b.dataset, refusal)
	}
	return entry, o.Ending.refusal(b.dataset)
}

func explainViolation(step planner.Step, detail string) error {
	switch {
	case step.Call != nil:
		return txn.Errorf(txn.SQLError, "The procedure %s ended the transaction, so earlier actions may have taken effect: "+
			"take the COMMIT, ROLLBACK or DDL out of it", step.Call.Procedure.Name)
	case step.Export != nil:
		field, _ := strconv.Atoi(detail)
		return step.Export.Input.CastFailure(field, "a row")
	}
	violation, err := sqlgen.ParseViolation(detail)
	if err != nil {
		return dialect.Unreadable(err)
	}
	return step.Failure(violation)
}

// Explain implements dialect.Engine. It does not connect, and reads only as many rows as decide how they would be staged.
func (e *Engine) Explain(ctx context.Context, job *dialect.Job) (_ string, err error) {
	b, st := blockFor(job), &staging{job: job, room: e.inlineBytes}
	b.inputs, err = st.inputs(ctx)
	if err != nil {
		return "", err
	}
	sql, err := b.sql()
	return strings.Join(append(st.explained, sql), "\n") + "\n", err
}
