package xlsx

import (
	"slices"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/txn"
)

type reader struct {
	rows *codec.Emitter

	// Of the current file.
	hasHeader bool
	named     []int // the sheet's columns that have a name, which the positions of columns count
	columns   codec.Columns
}

func (r *reader) Read(in *codec.Input) error {
	return withSheet(in, r.rows.Spec.Options.Sheet, r.readSheet)
}

func (r *reader) readSheet(s *sheet) error {
	opening, err := openingRows(s)
	if err != nil || len(opening) == 0 {
		return err
	}
	header, opening := r.findHeader(opening)
	if err := r.bind(header); err != nil {
		return err
	}
	body := grid.NewBody(header, r.rows.Spec.Options)
	add := func(next *row) error {
		next.reader = r
		if r.hasHeader { // what stands to the right of the table is no part of it
			next.cells = next.cells[:min(len(next.cells), len(header.Names))]
		}
		if next.blank() {
			return nil
		}
		return body.Add(next)
	}
	for _, next := range opening {
		if err := add(next); err != nil {
			return err
		}
	}
	for next := new(row); ; {
		if found, err := s.next(next); err != nil {
			return err
		} else if !found {
			return body.End()
		}
		if err := add(next); err != nil {
			return err
		}
	}
}

// openingRows reads those that may hold the header.
func openingRows(s *sheet) (rows []*row, err error) {
	for size := 0; len(rows) < grid.OpeningRows && size < txn.MaxRowBytes; {
		next := new(row)
		if found, err := s.next(next); !found {
			return rows, err
		}
		rows, size = append(rows, next), size+next.size()
	}
	return rows, nil
}

// findHeader also returns the opening rows that are below it.
func (r *reader) findHeader(opening []*row) (grid.Header, []*row) {
	var search grid.Search[int]
	if order := r.rows.Spec.ColumnOrder; len(order) == 0 {
		for i, candidate := range opening {
			if search.Offer(i, grid.Rate(r.rows, candidate.names())) {
				break
			}
		}
	} else if !grid.SameNames(opening[0].names(), order) {
		return grid.Header{Names: order}, opening
	}
	found := opening[search.Best]
	r.rows.Row.Line = found.line
	return grid.HeaderOf(found, found.names()), opening[search.Best+1:]
}

func (r *reader) bind(header grid.Header) error {
	r.hasHeader, r.named = header.Quoted != nil, r.named[:0]
	for i, name := range header.Names {
		if name != "" {
			r.named = append(r.named, i)
		}
	}
	names := slices.DeleteFunc(slices.Clone(header.Names), func(name string) bool { return name == "" })
	columns, failure := r.rows.Bind(names, nil)
	if failure != nil {
		if columns.Matched == 0 && r.rows.Spec.Options.Sheet == "" {
			failure.Message += ". If the rows are on another sheet, set formatOptions.sheet"
		}
		return grid.Unbound(r.rows, columns, failure)
	}
	r.columns = columns
	r.rows.ResetConverters(false)
	return nil
}
