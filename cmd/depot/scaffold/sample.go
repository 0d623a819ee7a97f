package scaffold

import (
	"context"
	"strings"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Sample is a file, or a folder of them, that has been read to its end.
type Sample struct {
	given   SampleOptions
	uri     string
	files   []storage.Object
	format  txn.Format
	options txn.FormatOptions
	columns []*guess
	rows    int
	// unusable is the names of columns that no property could be told to read.
	unusable []string
	// unreadable is the nested columns whose values do not fit any.
	unreadable []string
	// flattened is the columns whose members became columns.
	flattened []string
	// key is the positions of the columns that may identify a row, and keyProblem why they do not.
	key        []int
	keyProblem string
	notes
}

// SampleOptions are what a file may not show. Any may be empty.
type SampleOptions struct {
	Format        txn.Format
	FormatOptions txn.FormatOptions
	InputSuffix   string
	// NullGiven and RowsGiven say that the option is not to be guessed, even if it is empty.
	NullGiven, RowsGiven bool
	NoFlatten            bool
	// Key names the columns that identify a row.
	Key []string

	// whole is the target's columns. An object that one of them takes is not flattened.
	whole []string
}

// readSample reads every file whole, so that what it finds holds for every row.
func readSample(ctx context.Context, store *storage.Store, uri string, given SampleOptions) (*Sample, error) {
	s := &Sample{given: given, uri: uri, format: given.Format, options: given.FormatOptions}
	if err := s.findFiles(ctx, store); err != nil {
		return nil, err
	}
	err := s.scanWithNulls(ctx, store)
	for s.leaveOutNested(err) {
		err = s.scanWithNulls(ctx, store)
	}
	if err != nil {
		return nil, err
	}
	if len(given.Key) > 0 && s.keyProblem != "" {
		return nil, txn.Errorf(txn.InvalidRequest, "--key does not identify the rows: %s", s.keyProblem)
	}
	return s, nil
}

func (s *Sample) findFiles(ctx context.Context, store *storage.Store) error {
	sets, err := store.Find(ctx, storage.Search{URI: s.uri, Suffix: s.given.InputSuffix, Target: "Sample"})
	if err != nil {
		return err
	}
	if len(sets) == 0 {
		return txn.Errorf(txn.NoInput, "There is no file %s, and no folder of that name with files to read", s.uri)
	}
	s.files = sets[0].Objects
	if len(s.files) > 1 || strings.HasPrefix(s.files[0].URI, storage.Folder(s.uri)) {
		s.uri = storage.Folder(s.uri)
	}
	if s.format != "" {
		return nil
	}
	s.format = format.FromName(s.files[0].URI)
	for _, file := range s.files {
		if format.FromName(file.URI) != s.format {
			return txn.Errorf(txn.InvalidRequest, "%s and %s differ in format: choose the files with --input-suffix, or set --format", s.files[0].URI, file.URI)
		}
	}
	if s.format == "" {
		return txn.Errorf(txn.InvalidRequest, "The name %s does not show the format: set --format to %s", s.files[0].URI, format.List(format.Inspectable(), "or"))
	}
	return nil
}

// scan finds the columns and their types afresh. With setAside, texts such as NA do not count.
func (s *Sample) scan(ctx context.Context, store *storage.Store, setAside bool) error {
	s.columns, s.rows, s.unusable, s.flattened, s.key, s.keyProblem = nil, 0, nil, nil, nil, ""
	s.options.DateOrder, s.options.DecimalSeparator = s.given.FormatOptions.DateOrder, s.given.FormatOptions.DecimalSeparator
	if err := s.findColumns(ctx, store); err != nil {
		return err
	}
	if err := s.chooseKey(s.given.Key); err != nil {
		return err
	}
	if err := s.readRows(ctx, store, setAside); err != nil {
		return err
	}
	if len(s.columns) == 0 {
		return txn.Errorf(txn.InvalidFile, "%s shows no columns", s.uri)
	}
	for _, column := range s.columns {
		column.inferOptions(&s.options)
	}
	return nil
}

func (s *Sample) readRows(ctx context.Context, store *storage.Store, setAside bool) error {
	spec := format.Spec{Format: s.format, Options: s.options}
	for _, column := range s.columns {
		spec.Fields = append(spec.Fields, format.Field{Name: column.Name, Source: column.Name, Mapped: true, Type: declarable(column.Type)})
	}
	reader, err := format.NewReader(spec)
	if err != nil {
		return err
	}
	keys := newKeyChecker(s)
	return store.Each(ctx, s.files, func(index int, file *storage.File) error {
		return reader.Read(file, index, func(row *value.Row) error {
			s.rows++
			for i, column := range s.columns {
				if !setAside || !column.setAside(row.Values[i]) {
					column.see(row.Values[i])
				}
			}
			keys.see(row)
			return nil
		})
	})
}
