package planner

import (
	"fmt"

	"github.com/depot/depot/internal/txn"
)

// guardAction gives the last of an action's writes the guards on the counts of them all.
func guardAction(a Action, writes []Step) error {
	var guards []Guard
	if a.Rejects != nil && a.Rejects.Max != nil && len(writes) > 1 {
		guards = append(guards, Guard{Check: TooManyRejects, Range: &txn.CountRange{Count: txn.RejectedRows, Range: txn.Range{Max: a.Rejects.Max}}})
	}
	for _, r := range expectedRanges(a.Action) {
		if len(writes) == 0 && r.Min != nil && *r.Min > 0 {
			return unexpectedCount(r, "0")
		}
		guards = append(guards, Guard{Check: UnexpectedCount, Range: &r})
	}
	if len(guards) > 0 && len(writes) > 0 {
		last := writes[len(writes)-1].Write
		last.Guards, last.ActionWrites = append(last.Guards, guards...), len(writes)
	}
	return nil
}

func expectedRanges(a txn.Action) []txn.CountRange {
	if a.Expect == nil {
		return nil
	}
	return a.Expect.Ranges()
}

func checkExpect(a txn.Action) error {
	if a.Expect != nil && len(a.Expect.Ranges()) == 0 {
		return invalid(`expect needs a range for a count, as in {"inserted": {"min": 1}}`)
	}
	for _, r := range expectedRanges(a) {
		switch {
		case r.Min != nil && *r.Min < 0, r.Max != nil && *r.Max < 0:
			return invalid("expect.%s cannot be negative", r.Count)
		case r.Min != nil && r.Max != nil && *r.Min > *r.Max:
			return invalid("expect.%s has a min above its max", r.Count)
		}
	}
	return nil
}

func unexpectedCount(r txn.CountRange, count string) *txn.Error {
	var wanted string
	switch {
	case r.Min == nil:
		wanted = fmt.Sprint("at most ", *r.Max)
	case r.Max == nil:
		wanted = fmt.Sprint("at least ", *r.Min)
	case *r.Min == *r.Max:
		wanted = fmt.Sprint("exactly ", *r.Min)
	default:
		wanted = fmt.Sprintf("from %d to %d", *r.Min, *r.Max)
	}
	return txn.Errorf(txn.CheckFailed, "The count of %s rows is %s, and expect wants %s", r.Count, count, wanted)
}
