package scaffold

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// notAvailable is the error that a spreadsheet shows for a missing value.
const notAvailable = "#N/A"

// setAside keeps a text such as NA, and reports whether the value was one.
func (g *guess) setAside(v value.Value) bool {
	if g.values != codec.TextValues || g.inFolder || v.State != value.Present || !grid.LooksNull(v.Bytes) {
		return false
	}
	if marker := string(bytes.TrimSpace(v.Bytes)); !slices.Contains(g.markers, marker) {
		g.markers = append(g.markers, marker)
	}
	return true
}

// scanWithNulls takes texts such as NA as null, if they alone would make a column a string.
func (s *Sample) scanWithNulls(ctx context.Context, store *storage.Store) error {
	guessing := !s.given.NullGiven
	err := s.scan(ctx, store, guessing)
	if guessing && s.format == txn.XLSX && err != nil && strings.Contains(err.Error(), txn.Quote(notAvailable)) {
		s.options.Null = txn.Texts{notAvailable}
		s.note("Cells with the error %s are null.", notAvailable)
		err = s.scan(ctx, store, guessing)
	}
	marked := slices.DeleteFunc(slices.Clone(s.columns), func(g *guess) bool { return len(g.markers) == 0 })
	if err != nil || len(marked) == 0 {
		return err
	}
	// The second scan reads as a load will: there a quoted NA is still text.
	before, nulls := s.options.Null, s.chooseNulls(marked)
	s.options.Null = slices.Concat(before, nulls)
	if err := s.scan(ctx, store, false); err != nil || len(nulls) == 0 {
		return err
	}
	var typed, texts []string
	for _, old := range marked {
		switch {
		case !slices.ContainsFunc(old.markers, func(marker string) bool { return slices.Contains(nulls, marker) }):
		case s.isText(s.columns[s.find(old.Name)]):
			texts = append(texts, old.Name)
		default:
			typed = append(typed, old.Name)
		}
	}
	if len(typed) == 0 {
		s.options.Null = before
		return s.scan(ctx, store, false)
	}
	s.note("%s is read as null, so that %s need not be text. --null names other markers, and --null '' none.", binding.List(nulls), binding.List(typed))
	if len(texts) > 0 {
		s.note("That holds for the whole file, so it is null in the text of %s too. Check that it is no real value there.", binding.List(texts))
	}
	return nil
}

// chooseNulls leaves out a marker that the key has, such as Namibia's NA, since the option holds for every column.
func (s *Sample) chooseNulls(marked []*guess) (nulls []string) {
	for _, column := range marked {
		for _, marker := range column.markers {
			inKey := slices.ContainsFunc(s.key, func(i int) bool { return slices.Contains(s.columns[i].markers, marker) })
			if !s.isText(column) && !inKey && !slices.Contains(nulls, marker) {
				nulls = append(nulls, marker)
			}
		}
	}
	return nulls
}

func (s *Sample) isText(column *guess) bool {
	t, _ := column.result(s.options)
	return t.Kind == value.String
}
