package csv

import (
	"cmp"
	"slices"

	"github.com/depot/depot/internal/format/codec"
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
	split, in := &r.splitter, &r.input
	most := 0
	for _, delimiter := range r.delimiters() {
		split.setDialect(delimiter, true)
		var rows [][]string
		byWidth := map[int]int{}
		for start := 0; start < len(in.data) && len(rows) < openingRows; {
			size, err := split.split(in.data[start:], in.final)
			if err != nil {
				start = nextLine(in.data, start)
				continue
			}
			start += size
			if !split.blank() {
				rows = append(rows, split.names())
				byWidth[len(rows[len(rows)-1])]++
			}
		}
		for _, names := range rows {
			filled := len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" }))
			sharing := byWidth[len(names)]
			if len(names) == 1 {
				sharing = 1 // every delimiter that does not occur gives such rows
			}
			if (filled > 1 && 2*filled >= len(names) || len(names) <= 2) && cmp.Or(sharing-most, len(names)-len(best.names)) > 0 {
				best, most = fileLayout{delimiter: delimiter, names: names}, sharing
			}
		}
	}
	return best
}
