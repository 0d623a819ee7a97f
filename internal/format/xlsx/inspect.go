package xlsx

import (
	"slices"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/value"
)

func inspect(in *codec.Input, spec codec.Spec) (outline codec.Outline, err error) {
	err = withSheet(in, spec.Options.Sheet, func(s *sheet) error {
		opening, err := openingRows(s)
		for _, name := range guessHeader(opening) {
			outline.Columns = append(outline.Columns, value.Column{Name: name, Type: value.Of(value.String)})
		}
		return err
	})
	return outline, err
}

// guessHeader takes the first row that fills more than half as many cells as the fullest, since a title fills few.
func guessHeader(opening []*row) []string {
	filled, most := make([][]string, len(opening)), 0
	for i, r := range opening {
		filled[i] = slices.DeleteFunc(r.names(), func(name string) bool { return name == "" })
		most = max(most, len(filled[i]))
	}
	for _, names := range filled {
		if 2*len(names) > most {
			return names
		}
	}
	return nil
}
