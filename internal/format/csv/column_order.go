package csv

import (
	"bytes"
	"slices"

	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/txn"
)

// fitColumnOrder finds the delimiter that gives the opening rows as many fields as columnOrder has.
func (r *Reader) fitColumnOrder() (fileLayout, error) {
	orders := [][]string{r.rows.Spec.ColumnOrder}
	if r.op != nil && orders[0][0] != r.op.Name {
		withOp := slices.Concat([]string{r.op.Name}, orders[0])
		if r.op.Optional {
			orders = [][]string{withOp, orders[0]}
		} else {
			orders = [][]string{withOp}
		}
	}
	best, most, rival := fileLayout{delimiter: r.delimiters()[0], names: orders[0]}, 0, ""
	for _, delimiter := range r.delimiters() {
		for _, names := range orders {
			layout := fileLayout{delimiter: delimiter, names: names}
			fit := r.measureFit(&layout)
			switch {
			case fit > 0 && (layout.end > 0 || r.op != nil || len(names) == 1):
				return layout, nil
			case fit > most:
				best, most, rival = layout, fit, ""
			case fit == most && fit > 0:
				rival = delimiter
			}
		}
		if len(orders[0]) == 1 {
			break // every delimiter that does not occur would fit
		}
	}
	if rival != "" {
		return best, txn.Errorf(txn.InvalidFile, "The rows fit columnOrder with %s between their fields and with %s; set formatOptions.delimiter",
			txn.Quote(best.delimiter), txn.Quote(rival))
	}
	return best, nil
}

// measureFit scores the opening rows up to the first that does not fit the layout. A row counts for less
// if its quotes are not around fields. If the first row repeats the layout's names, in any order, it
// becomes the header.
func (r *Reader) measureFit(layout *fileLayout) (fit int) {
	if header, ok := r.headerAt(r.firstRow(layout.delimiter).start, layout.delimiter); ok && grid.SameNames(header.names, layout.names) {
		*layout = header
		return 1
	}
	rows := 0
	r.eachBufferedRow(layout.delimiter, func(_, _ int) bool {
		if r.splitter.count != len(layout.names) {
			return false
		}
		fit++
		if !slices.ContainsFunc(r.splitter.fields, hasStrayQuote) {
			fit++
		}
		rows++
		return rows < grid.OpeningRows
	})
	return fit
}

func hasStrayQuote(f rawField) bool { return !f.quoted && bytes.Contains(f.text, []byte(`"`)) }
