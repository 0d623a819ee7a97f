package csv

import (
	"cmp"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/grid"
	"github.com/depot/depot/internal/value"
)

func inspect(in *codec.Input, spec codec.Spec) (codec.Outline, error) {
	r := NewReader(codec.NewEmitter(spec))
	if err := r.open(in); err != nil {
		return codec.Outline{}, err
	}
	layout := r.guessHeader()
	outline := codec.Outline{PointMayGroup: layout.pointMayGroup()}
	for _, name := range layout.names {
		outline.Columns = append(outline.Columns, value.Column{Name: name, Type: value.Of(value.String)})
	}
	return outline, nil
}

// guessHeader takes the delimiter and the width that most of the opening rows share and, since a title fills
// few fields, the first such row that is mostly filled.
func (r *Reader) guessHeader() (best fileLayout) {
	in := &r.input
	most := 0
	for _, delimiter := range r.delimiters() {
		var rows []fileLayout
		byWidth := map[int]int{}
		for start := 0; start < len(in.data) && len(rows) < grid.OpeningRows; {
			if end := nextLine(in.data, start); isBlankLine(in.data[start:end]) {
				start = end
			} else if row, ok := r.headerAt(start, delimiter); ok {
				rows, start = append(rows, row), row.end
				byWidth[len(row.names)]++
			} else {
				start = end
			}
		}
		for _, row := range rows {
			sharing := byWidth[len(row.names)]
			if len(row.names) == 1 {
				sharing = 1 // every delimiter that does not occur gives such rows
			}
			if grid.MayBeHeader(row.names) && cmp.Or(sharing-most, len(row.names)-len(best.names)) > 0 {
				best, most = row, sharing
			}
		}
	}
	return best
}
