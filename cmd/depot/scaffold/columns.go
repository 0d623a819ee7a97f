package scaffold

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// maxMembers is the most keys of an object that is flattened. One with more is likely a map, whose keys are data.
const maxMembers = 200

// datum is what a header would not hold, unless it is a year.
var datum = regexp.MustCompile(`^[-+$]?(\d{1,3}|\d{5,}|\d+[-./:,][-./:,\d TZ]+)$`)

// findColumns gathers those of every file, and then those that only folders supply.
func (s *Sample) findColumns(ctx context.Context, store *storage.Store) error {
	all, err := s.inspect(ctx, store)
	if err == nil && all.Rows != "" && !s.given.RowsGiven {
		s.options.Rows = all.Rows
		s.note("The rows are in the array %s. --rows names another, and --rows '' takes the document as one row.", txn.Quote(all.Rows))
		all, err = s.inspect(ctx, store)
	}
	if err != nil {
		return err
	}
	for _, column := range all.Columns {
		if !slices.Contains(s.unreadable, column.Name) {
			s.addColumn(column, all)
		}
	}
	for _, file := range s.files {
		for _, folder := range binding.Partitions(file.URI) {
			if binding.Fold(folder.Name) != "" && s.find(folder.Name) < 0 {
				column := newGuess(value.Column{Name: folder.Name, Type: value.Of(value.String)}, codec.TextValues, false)
				column.inFolder = true
				s.columns = append(s.columns, column)
			}
		}
	}
	return nil
}

func (s *Sample) inspect(ctx context.Context, store *storage.Store) (codec.Outline, error) {
	all, seen := codec.Outline{Members: map[string][]string{}}, map[string]bool{}
	err := store.Each(ctx, s.files, func(index int, file *storage.File) error {
		outline, err := format.Inspect(file, s.format, s.options)
		if err != nil {
			return err
		}
		if index == 0 {
			all.Rows, all.PointMayGroup = outline.Rows, outline.PointMayGroup
		}
		uses := map[string]int{}
		for _, column := range outline.Columns {
			uses[column.Name]++
		}
		for i, column := range outline.Columns {
			switch {
			case format.Lookup(s.format).Values == codec.TextValues && i == 0 && datum.MatchString(column.Name):
				return txn.Errorf(txn.InvalidFile, "%s starts with the value %s: add a row that names the columns", file.URI(), txn.Quote(column.Name))
			case binding.Fold(column.Name) == "" || uses[column.Name] > 1:
				s.unusable = append(s.unusable, column.Name)
			case !seen[column.Name]:
				seen[column.Name], all.Columns = true, append(all.Columns, column)
			}
		}
		for path, keys := range outline.Members {
			for _, key := range keys {
				if !slices.Contains(all.Members[path], key) {
					all.Members[path] = append(all.Members[path], key)
				}
			}
		}
		return nil
	})
	return all, err
}

// leaveOutNested reports whether err is about a nested Parquet or Avro column, such as a list of bytes, and if so drops it.
func (s *Sample) leaveOutNested(err error) bool {
	failure, ok := errors.AsType[*txn.Error](err)
	if !ok || failure.Code != txn.InvalidValue {
		return false
	}
	isNested := func(g *guess) bool {
		return g.Name == failure.Column && g.values == codec.TypedValues && g.Type.Kind == value.Any
	}
	if !slices.ContainsFunc(s.columns, isNested) {
		return false
	}
	s.unreadable = append(s.unreadable, failure.Column)
	s.note("The column %s is left out, and needs a type written by hand. %s.", txn.Quote(failure.Column), failure.Message)
	return true
}

// addColumn adds an object's members in its place.
func (s *Sample) addColumn(column value.Column, outline codec.Outline) {
	members := outline.Members[column.Name]
	if !s.flattens(column.Name, members) {
		if !slices.Contains(s.columnNames(), column.Name) { // a key may be named as a path is
			s.columns = append(s.columns, newGuess(column, format.Lookup(s.format).Values, outline.PointMayGroup))
		}
		return
	}
	s.flattened = append(s.flattened, column.Name)
	for _, member := range members {
		s.addColumn(value.Column{Name: column.Name + "." + member, Type: column.Type}, outline)
	}
}

func (s *Sample) flattens(path string, members []string) bool {
	isGeometry := slices.Contains(members, "type") && (slices.Contains(members, "coordinates") || slices.Contains(members, "geometries"))
	isData := func(key string) bool { return len(words(key)) == 0 || !startsWithLetter(words(key)[0]) }
	return !s.given.NoFlatten && len(members) > 0 && len(members) <= maxMembers && !isGeometry &&
		!slices.ContainsFunc(members, isData) && binding.Index(s.given.whole, undotted(path)) < 0
}

func undotted(path string) string { return strings.ReplaceAll(path, ".", "_") }

// shortName is a column's name without the "properties." that GeoJSON gives nearly all.
func (s *Sample) shortName(column string) string {
	short, ok := strings.CutPrefix(column, "properties.")
	if ok && strings.HasSuffix(s.options.Rows, "features") && binding.Index(s.columnNames(), short) < 0 {
		return short
	}
	return column
}

// find prefers the column with exactly that name. address_city finds the path address.city. It is -1 if there is none.
func (s *Sample) find(name string) int {
	names := s.columnNames()
	if i := binding.Index(names, name); i >= 0 {
		return i
	}
	for i := range names {
		names[i] = undotted(s.shortName(names[i]))
	}
	return binding.Index(names, name)
}

func (s *Sample) columnNames() []string {
	names := make([]string, len(s.columns))
	for i, column := range s.columns {
		names[i] = column.Name
	}
	return names
}

// columnNotes says where columns came from, and which were left out.
func (s *Sample) columnNotes() (said notes) {
	if len(s.flattened) > 0 {
		said.note("The members of %s are columns of their own. --no-flatten keeps such objects whole.", binding.List(s.flattened))
	}
	for _, column := range s.columns {
		if column.inFolder {
			said.note("%s comes from the folders' names.", txn.Quote(column.Name))
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.unusable))) {
		said.note("The column %s is left out, because it has no name of its own.", txn.Quote(name))
	}
	return said
}
