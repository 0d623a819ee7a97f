package snowflake

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// outcome is what a block returns.
type outcome struct {
	Ending ending    `json:"ending"`
	Counts string    `json:"counts"`
	Notes  string    `json:"notes"`
	At     time.Time `json:"at"`
	// Step is the one that violated or failed, if it was one.
	Step   *int   `json:"step"`
	Detail string `json:"detail"`
	Code   int    `json:"code"`
	State  string `json:"state"`

	query string
}

// run sends the block once.
func (s *session) run(ctx context.Context, b block, named func(query string)) (o outcome, err error) {
	sql, err := b.sql()
	if err != nil {
		return o, err
	}
	reply, err := s.textWithQueryID(ctx, sql, func(id string) {
		o.query = id
		named(id)
	})
	if err != nil {
		return o, classify(err)
	}
	if err := json.Unmarshal([]byte(reply), &o); err != nil {
		// The block may have committed, so this must not pass for a failure.
		return o, txn.Transient(txn.Unknown, errors.New("the block's reply is not the JSON that it returns"))
	}
	return o, nil
}

// complete puts in entries what a block that committed has stored.
func (o outcome) complete(b block, entries map[*member]dialect.Entry) error {
	rest := o.Counts
	for _, m := range b.members {
		var counts string
		counts, rest, _ = strings.Cut(rest, countsSeparator)
		entry := m.Entry
		if m.Plan != nil {
			if err := complete(&entry.Result, counts, o.At); err != nil {
				return err
			}
		}
		if o.Notes != "" {
			if err := readNotes(&entry.Result, m.Plan, o.Notes); err != nil {
				return err
			}
		}
		entries[m] = entry
	}
	return nil
}

// failure is the error of a block that rolled back.
func (o outcome) failure(b block) error {
	refusal := &gosnowflake.SnowflakeError{Number: o.Code, SQLState: o.State, Message: o.Detail, QueryID: o.query}
	switch {
	case o.Ending == violated:
		step := b.step(*o.Step)
		return txn.InAction(step.Action, violationError(step, o.Detail))
	case o.Ending == failed && o.Step != nil:
		return stepError(b.step(*o.Step), refusal)
	case o.Ending == failed:
		return ownTableError(b.dataset, refusal)
	}
	return cmp.Or(o.Ending.refusal(b.dataset), txn.Transient(txn.Unknown, errors.New("the block's reply has no known ending")))
}

func violationError(step planner.Step, detail string) error {
	switch {
	case step.Call != nil:
		return txn.Errorf(txn.SQLError, "The procedure %s ended the transaction, so earlier actions may have taken effect: "+
			"take the COMMIT, ROLLBACK or DDL out of it", step.Call.Procedure.Name)
	case step.Export != nil:
		return exportViolation(step.Export, detail)
	}
	return sqlgen.Failure(step, detail)
}
