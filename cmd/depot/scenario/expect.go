package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/yamldoc"
)

// ExpectedCounts is what one action must count. A count that is left out is ignored.
type ExpectedCounts struct {
	Inserted  *int64 `json:"inserted,omitzero"`
	Updated   *int64 `json:"updated,omitzero"`
	Deleted   *int64 `json:"deleted,omitzero"`
	Unchanged *int64 `json:"unchanged,omitzero"`
	NotFound  *int64 `json:"notFound,omitzero"`
	Skipped   *int64 `json:"skipped,omitzero"`
	Rejected  *int64 `json:"rejected,omitzero"`
}

// ExpectedRow is a bad row that a failure must list. A field that is left out is ignored.
type ExpectedRow struct {
	Line   int64  `json:"line,omitzero"`
	Column string `json:"column,omitzero"`
	// Message is a part of the message.
	Message string `json:"message,omitzero"`
}

func checkCounts(expected []ExpectedCounts, actions []txn.ActionResult, at yamldoc.Place) error {
	var failures []error
	for i, want := range expected {
		got := actions[i].Counts
		if got == nil {
			if want != (ExpectedCounts{}) {
				failures = append(failures, at.Index(i).Errorf("%s has no counts: expect {}", actions[i].Operation))
			}
			continue
		}
		check := func(name txn.CountName, want *int64, got int64) {
			if want != nil && *want != got {
				failures = append(failures, at.Index(i).Errorf("action %d: expected %s %d, but got %d", i, name, *want, got))
			}
		}
		check(txn.Inserted, want.Inserted, got.Inserted)
		check(txn.Updated, want.Updated, got.Updated)
		check(txn.Deleted, want.Deleted, got.Deleted)
		check(txn.Unchanged, want.Unchanged, got.Unchanged)
		check(txn.NotFound, want.NotFound, got.NotFound)
		check(txn.SkippedRows, want.Skipped, got.Skipped)
		check(txn.RejectedRows, want.Rejected, got.Rejected)
	}
	return errors.Join(failures...)
}

func (s *sandbox) checkRejects(ctx context.Context, dataset *catalog.Dataset, id string, expected []ExpectedRow, at yamldoc.Place) error {
	if expected == nil {
		return nil
	}
	var stored []txn.RowError
	err := s.engine.Rejects(ctx, dataset, id, func(reject txn.Reject) error {
		stored = append(stored, txn.RowError{Line: reject.Line, Column: reject.Column, Message: reject.Message})
		return nil
	})
	if err != nil {
		return err
	}
	return checkRows("the list of rejects", expected, stored, at)
}

func checkRows(what string, expected []ExpectedRow, more []txn.RowError, at yamldoc.Place) error {
	if expected == nil || slices.EqualFunc(expected, more, ExpectedRow.matches) {
		return nil
	}
	text := fmt.Sprintf("%s differs: expected %d rows, and found these %d", what, len(expected), len(more))
	for _, row := range more[:min(len(more), longestDiff)] {
		text += fmt.Sprintf("\n{line: %d, column: %q, message: %q}", row.Line, row.Column, row.Message)
	}
	return at.Errorf("%s", text)
}

func (want ExpectedRow) matches(got txn.RowError) bool {
	return (want.Line == 0 || want.Line == got.Line) && (want.Column == "" || want.Column == got.Column) && strings.Contains(got.Message, want.Message)
}
