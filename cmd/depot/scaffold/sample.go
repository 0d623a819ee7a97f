package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"regexp"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// keySeparator joins the parts of an id.
const keySeparator = "|"

// Sample is a file that has been read to its end.
type Sample struct {
	uri     string
	format  txn.Format
	options txn.FormatOptions
	columns []*guess
	// unusable is the names of columns that no property could be told to read.
	unusable []string
	// key is the positions of the columns that may identify a row, and keyProblem why they do not.
	key        []int
	keyProblem string
}

// SampleOptions are what a file may not show. Any may be empty.
type SampleOptions struct {
	Format   txn.Format
	Encoding string
	// Key names the columns that identify a row.
	Key []string
}

// ReadSample reads the whole file, so that what it finds holds for every row.
func ReadSample(ctx context.Context, store *storage.Store, uri string, given SampleOptions) (*Sample, error) {
	s := &Sample{uri: uri, format: cmp.Or(given.Format, format.FromName(uri)), options: txn.FormatOptions{Encoding: given.Encoding}}
	object, exists, err := store.Stat(ctx, uri, "")
	switch {
	case err != nil:
		return nil, err
	case !exists:
		return nil, txn.Errorf(txn.NoInput, "There is no file %s: a sample is one file, not a folder", uri)
	case s.format == "":
		return nil, txn.Errorf(txn.InvalidRequest, "The name %s does not show the format: set --format to %s", uri, format.List(format.Inspectable(), "or"))
	}
	for _, pass := range []func(*storage.File) error{s.findColumns, func(file *storage.File) error { return s.readRows(file, given.Key) }} {
		if err := store.Each(ctx, []storage.Object{object}, func(_ int, file *storage.File) error { return pass(file) }); err != nil {
			return nil, err
		}
	}
	switch {
	case len(s.columns) == 0:
		return nil, txn.Errorf(txn.InvalidFile, "%s shows no columns", uri)
	case len(given.Key) > 0 && s.keyProblem != "":
		return nil, txn.Errorf(txn.InvalidRequest, "--key does not identify the rows: %s", s.keyProblem)
	}
	for _, column := range s.columns {
		column.inferOptions(&s.options)
	}
	return s, nil
}

// datum is what a header would not hold, unless it is a year.
var datum = regexp.MustCompile(`^[-+$]?(\d{1,3}|\d{5,}|\d+[-./:,][-./:,\d TZ]+)$`)

func (s *Sample) findColumns(file *storage.File) error {
	outline, err := format.Inspect(file, s.format, s.options)
	if err != nil {
		return err
	}
	values := format.Lookup(s.format).Values
	uses := map[string]int{}
	for _, column := range outline.Columns {
		uses[column.Name]++
	}
	for i, column := range outline.Columns {
		switch {
		case values == codec.TextValues && i == 0 && datum.MatchString(column.Name):
			return txn.Errorf(txn.InvalidFile, "%s starts with the value %s: add a row that names the columns", s.uri, txn.Quote(column.Name))
		case folded(column.Name) == "" || uses[column.Name] > 1:
			s.unusable = append(s.unusable, column.Name)
		default:
			s.columns = append(s.columns, newGuess(column, values, outline.PointMayGroup))
		}
	}
	return nil
}

// find prefers the column with exactly that name. It is -1 if there is none.
func (s *Sample) find(name string) int {
	return binding.Index(s.columnNames(), name)
}

func (s *Sample) columnNames() []string {
	names := make([]string, len(s.columns))
	for i, column := range s.columns {
		names[i] = column.Name
	}
	return names
}

// chooseKey guesses little: a customer id that happens to be unique here would make later orders replace each other.
func (s *Sample) chooseKey(names []string) error {
	for _, name := range names {
		i := s.find(name)
		if i < 0 {
			return txn.Errorf(txn.ColumnNotFound, "--key names %s, which is not a column%s", txn.Quote(name), txn.Suggest(name, s.columnNames()))
		}
		s.key = append(s.key, i)
	}
	switch id := s.find(catalog.ID); {
	case len(s.key) > 0:
	case id >= 0:
		s.key = []int{id}
	case len(s.columns) > 0 && isIdentifier(s.columns[0].Name):
		s.key = []int{0}
	default:
		s.keyProblem = "no column is named as an id"
	}
	return nil
}

func (s *Sample) readRows(file *storage.File, key []string) error {
	if err := s.chooseKey(key); err != nil {
		return err
	}
	spec := format.Spec{Format: s.format, Options: s.options}
	for _, column := range s.columns {
		spec.Fields = append(spec.Fields, format.Field{Name: column.Name, Source: column.Name, Mapped: true, Type: declarable(column.Type)})
	}
	reader, err := format.NewReader(spec)
	if err != nil {
		return err
	}
	seed, ids := maphash.MakeSeed(), map[uint64]bool{}
	return reader.Read(file, 0, func(row *value.Row) error {
		for i, column := range s.columns {
			column.see(row.Values[i])
		}
		if s.keyProblem == "" {
			id := maphash.String(seed, s.idOf(row))
			if ids[id] {
				s.keyProblem = fmt.Sprintf("line %d repeats an earlier row's %s", row.Line, s.keyNames())
			}
			ids[id] = true
		}
		return nil
	})
}

func (s *Sample) idOf(row *value.Row) string {
	parts := make([]string, len(s.key))
	for i, position := range s.key {
		column, v := s.columns[position], row.Values[position]
		if v.State == value.Present {
			parts[i] = strings.Trim(string(value.AppendText(nil, column.Type, v)), `"`)
		}
		if t, _ := column.result(s.options); parts[i] == "" || t.Kind.Structured() || t.Kind == value.Binary {
			s.keyProblem = fmt.Sprintf("line %d has no plain value for %s", row.Line, txn.Quote(column.Name))
		}
	}
	return strings.Join(parts, keySeparator)
}

func (s *Sample) keyNames() string {
	var names []string
	for _, position := range s.key {
		names = append(names, txn.Quote(s.columns[position].Name))
	}
	return strings.Join(names, " and ")
}
