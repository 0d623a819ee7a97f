package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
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

var formatsByExtension = map[string]txn.Format{
	".json": txn.JSON, ".jsonl": txn.JSON, ".ndjson": txn.JSON, ".csv": txn.CSV, ".tsv": txn.CSV, ".parquet": txn.Parquet,
}

// ReadSample reads the whole file, so that what it finds holds for every row.
func ReadSample(ctx context.Context, store *storage.Store, uri string, given SampleOptions) (*Sample, error) {
	extension := path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(uri), ".gz"), ".zst"))
	s := &Sample{uri: uri, format: cmp.Or(given.Format, formatsByExtension[extension]), options: txn.FormatOptions{Encoding: given.Encoding}}
	object, exists, err := store.Stat(ctx, uri, "")
	switch {
	case err != nil:
		return nil, err
	case !exists:
		return nil, txn.Errorf(txn.NoInput, "There is no file %s: a sample is one file, not a folder", uri)
	case s.format == "":
		return nil, txn.Errorf(txn.InvalidRequest, "The name %s does not show the format: set --format to JSON, CSV or PARQUET", uri)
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
		column.settle(&s.options)
	}
	return s, nil
}

// datum is what a header would not hold, unless it is a year.
var datum = regexp.MustCompile(`^[-+$]?(\d{1,3}|\d{5,}|\d+[-./:,][-./:,\d TZ]+)$`)

func (s *Sample) findColumns(file *storage.File) error {
	survey, err := format.SurveyOf(file, s.format, s.options)
	if err != nil {
		return err
	}
	uses := map[string]int{}
	for _, column := range survey.Columns {
		uses[column.Name]++
	}
	for i, column := range survey.Columns {
		switch {
		case s.format == txn.CSV && i == 0 && datum.MatchString(column.Name):
			return txn.Errorf(txn.InvalidFile, "%s starts with the value %s: add a row that names the columns", s.uri, txn.Quote(column.Name))
		case folded(column.Name) == "" || uses[column.Name] > 1:
			s.unusable = append(s.unusable, column.Name)
		default:
			s.columns = append(s.columns, newGuess(column, s.format, survey.PointMayGroup))
		}
	}
	return nil
}

// find prefers the column that is spelled exactly so. It is -1 if there is none.
func (s *Sample) find(name string) int {
	if i := slices.IndexFunc(s.columns, func(g *guess) bool { return g.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.columns, func(g *guess) bool { return catalog.SameName(g.Name, name) })
}

// chooseKey guesses little: a customer id that happens to be unique here would make later orders replace each other.
func (s *Sample) chooseKey(names []string) error {
	for _, name := range names {
		i := s.find(name)
		if i < 0 {
			var known []string
			for _, column := range s.columns {
				known = append(known, column.Name)
			}
			return txn.Errorf(txn.ColumnNotFound, "--key names %s, which is not a column%s", txn.Quote(name), txn.Suggest(name, known))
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

func (s *Sample) action() txn.Action {
	return txn.Action{Operation: txn.Upsert, LocationURI: s.uri, Format: s.format, FormatOptions: s.options, ColumnMapping: map[string]string{}}
}

// point makes the action read a property from a column, if their names alone would not.
func (s *Sample) point(action *txn.Action, property, column string) {
	rivalled := func(g *guess) bool { return g.Name != column && catalog.SameName(g.Name, column) }
	if !catalog.SameName(property, column) || slices.ContainsFunc(s.columns, rivalled) {
		action.ColumnMapping[property] = column
	}
}

// FromSample drafts an object or, if nothing identifies the sample's rows, a record.
func FromSample(s *Sample) *Project {
	base, _, _ := strings.Cut(path.Base(strings.ReplaceAll(s.uri, `\`, "/")), ".")
	p := &Project{Schema: schemaName(base), kind: catalog.Object, action: s.action()}
	key := s.key
	if s.keyProblem != "" {
		p.kind, p.action.Operation, key = catalog.Record, txn.InsertRecord, nil
		p.note("The rows are records, which each run appends, because %s. To update rows in place, start again with --key.", s.keyProblem)
	} else {
		p.note("Rows are identified by %s. If that is wrong, start again with --key.", s.keyNames())
	}
	names := namer{taken: map[string]bool{}}
	properties := make([]string, len(s.columns))
	for i, column := range s.columns {
		switch {
		case len(key) == 1 && key[0] == i && catalog.SameName(column.Name, catalog.ID):
			s.point(&p.action, catalog.ID, column.Name)
			key = nil
		case p.kind == catalog.Object && catalog.SameName(column.Name, catalog.Deleted):
			p.action.Operation = txn.Merge
		default:
			properties[i] = names.name(column.Name)
			t, ambiguous := column.result(s.options)
			if ambiguous {
				p.note("%s is a string, because its values have two readings. To change that, give it a type, and set dateOrder or decimalSeparator in formatOptions.", properties[i])
			}
			p.properties = append(p.properties, value.Field{Name: properties[i], Type: t, Required: slices.Contains(key, i)})
			s.point(&p.action, properties[i], column.Name)
		}
	}
	for _, position := range key {
		p.key = append(p.key, properties[position])
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.unusable))) {
		p.note("The column %s is left out, because it has no name of its own.", txn.Quote(name))
	}
	return p
}
