// Package grid holds the rules for tables as people lay them out, which CSV files and worksheets share:
// which row is the header, and which of the rows below it are data.
package grid

import (
	"slices"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

// OpeningRows is how many rows, blank ones aside, may hold the header.
const OpeningRows = 100

// Score is how well a row would do as the header.
type Score struct {
	// Named is how many fields it has a column for.
	Named int
	// Complete says that they are all that is needed.
	Complete bool
}

// Rate scores a row's texts as the names of the columns.
func Rate(rows *codec.Emitter, names []string) (score Score) {
	named := make([]bool, len(rows.Spec.Fields))
	var matches []binding.Match
	for _, name := range names {
		matches = rows.Matcher.AppendMatches(matches[:0], []byte(name))
		for _, found := range matches {
			named[found.Field] = true
		}
	}
	needed, missing := false, false
	for i, field := range rows.Fields {
		if named[i] {
			score.Named++
		}
		if !field.Optional {
			needed, missing = true, missing || !named[i]
		}
	}
	score.Complete = needed && !missing && (!rows.Spec.NeedsProperty || rows.Fields.FoundProperty(named))
	return score
}

// Search takes the first row that names all the needed columns, else the one that names most.
type Search[Candidate any] struct {
	Best Candidate

	score   Score
	offered bool
}

// Offer considers the next row, and reports whether the search is over.
func (s *Search[Candidate]) Offer(row Candidate, score Score) (done bool) {
	if !s.offered || score.Complete || score.Named > s.score.Named {
		s.Best, s.score, s.offered = row, score, true
	}
	return score.Complete
}

// MayBeHeader tells a header from a title, which fills few cells, where no schema says what to look for.
func MayBeHeader(names []string) bool {
	filled := len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" }))
	return filled > 1 && 2*filled >= len(names) || len(names) <= 2
}

// SameNames reports whether a row repeats columnOrder, in any order, and so is a header.
func SameNames(row, columnOrder []string) bool {
	return slices.Equal(FoldedSet(row), FoldedSet(columnOrder))
}

// FoldedSet is the names as they are compared, sorted.
func FoldedSet(names []string) []string {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = binding.Fold(name)
	}
	slices.Sort(folded)
	return folded
}

// Unbound places a failure to bind the columns, and advises on a file that seems to have no header.
func Unbound(rows *codec.Emitter, columns codec.Columns, failure *txn.Error) error {
	if len(rows.Spec.ColumnOrder) == 0 && columns.Matched == 0 {
		failure.Message += ". If the file has no header, set columnOrder"
	}
	return rows.AtLine(failure)
}
