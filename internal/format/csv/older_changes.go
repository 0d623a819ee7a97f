package csv

import (
	"bytes"
	"slices"

	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/txn"
)

// fitOlderChanges allows for a change log from before the last columns of columnOrder were added.
// Its first row gives its width. Any other file keeps the layout that was fitted.
func (r *Reader) fitOlderChanges(fitted fileLayout) (fileLayout, error) {
	order := r.rows.Spec.ColumnOrder
	withOp := order
	if order[0] != r.op.Name {
		withOp = slices.Concat([]string{r.op.Name}, order)
	}
	first := r.firstRow(fitted.delimiter)
	if r.measureFit(&fitted) == 0 {
		for _, delimiter := range r.delimiters() {
			if row := r.firstRow(delimiter); len(row.names) > len(first.names) {
				first = row
			}
		}
	}
	width, known := len(first.names), grid.FoldedSet(withOp)
	layout := fileLayout{delimiter: first.delimiter, names: withOp}
	switch {
	case width == 0:
		return fitted, nil
	case width >= len(withOp):
		return layout, nil
	case !slices.ContainsFunc(grid.FoldedSet(first.names), func(name string) bool { return !slices.Contains(known, name) }):
		header, _ := r.headerAt(first.start, first.delimiter)
		return header, nil
	case r.op.Optional && len(withOp) > len(order):
		if hasOp, err := r.loadHasOp(first.delimiter); err != nil {
			return layout, err
		} else if !hasOp {
			layout.names = order
		}
	default:
		if _, err := r.op.Deletes([]byte(first.names[0])); err != nil {
			return layout, nil //nolint:nilerr // The row fails for its width, which says that Op is expected.
		}
	}
	layout.lacking = len(layout.names) - width
	return layout, nil
}

// loadHasOp tells Op from the first column of columnOrder, in a full load whose width would fit either.
// There Op is I or empty in every row. If the column could be so too, a guess might shift every value.
func (r *Reader) loadHasOp(delimiter string) (bool, error) {
	var inserts, blanks, others int
	r.eachBufferedRow(delimiter, func(_, _ int) bool {
		switch string(bytes.TrimSpace(r.splitter.fields[0].text)) {
		case "I":
			inserts++
		case "":
			blanks++
		default:
			others++
		}
		return others == 0
	})
	if others > 0 {
		return false, nil
	}
	column := r.rows.Spec.ColumnOrder[0]
	for _, match := range r.rows.Matcher.AppendMatches(nil, []byte(column)) {
		field := r.rows.Spec.Fields[match.Field]
		if inserts > 0 && !field.Type.Kind.Textual() || field.Identifies && (blanks > 0 || inserts > 1 && r.keyColumns() == 1) {
			return true, nil
		}
	}
	return false, txn.Errorf(txn.InvalidFile, "The rows start with I or with nothing, which may be %[1]s, or be Op in a file from before a column was added. "+
		"If it is Op, put Op first in columnOrder; if it is %[1]s, give the file a header", txn.Quote(column))
}

// keyColumns counts those of columnOrder that identify a row.
func (r *Reader) keyColumns() (count int) {
	for _, column := range r.rows.Spec.ColumnOrder {
		for _, match := range r.rows.Matcher.AppendMatches(nil, []byte(column)) {
			if field := r.rows.Spec.Fields[match.Field]; field.Identifies && !field.Marker {
				count++
				break
			}
		}
	}
	return count
}
