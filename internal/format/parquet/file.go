package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const (
	// tailSize is read first. It nearly always holds the footer, and all of a small file.
	tailSize      = 128 << 10
	maxFooterSize = 64 << 20
	trailerSize   = 8
)

// errNoFooter means that a file does not end as Parquet does.
var errNoFooter = errors.New("the file has no Parquet footer")

// Wanted is a column to read.
type Wanted struct {
	Position int
	// Type is what the values are to become, which says whether plain bytes are text.
	Type value.Type
}

// Cell is a column's value in one row. A list, a map or a group is of the kind Any.
type Cell struct {
	Kind  value.Kind
	Value value.Value
	// Err is why the value cannot be given. The rest of the row is sound.
	Err error
}

// fileReader reads one file at a time. Its zero value is ready to use.
type fileReader struct {
	ranges   ranges
	metadata footer
	columns  []*element
	codecs   codecs
	frugal   bool
}

// Open reads a file's footer, and returns the names of its columns.
func (r *fileReader) Open(file io.ReaderAt, size int64) ([]string, error) {
	if size < trailerSize {
		return nil, errNoFooter
	}
	if err := r.ranges.open(file, size); err != nil {
		return nil, err
	}
	tail := r.ranges.tail.data
	trailer := tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch magic := string(trailer[4:]); {
	case magic == "PARE":
		return nil, unsupported("is encrypted; leave encryption to S3")
	case magic != "PAR1":
		return nil, errNoFooter
	case length > size-trailerSize:
		return nil, damaged("its footer is larger than the file")
	case length > maxFooterSize:
		return nil, txn.Errorf(txn.LimitExceeded, "The Parquet footer is larger than %d MiB; write smaller files, or larger row groups", maxFooterSize>>20)
	}
	encoded, err := r.ranges.read(size-trailerSize-length, length)
	if err != nil {
		return nil, err
	}
	r.metadata = footer{}
	if _, err := decodeThrift(encoded, &r.metadata); err != nil {
		return nil, damaged("its footer cannot be read")
	}
	r.columns, err = parseSchema(&r.metadata)
	if err != nil {
		return nil, err
	}
	markDurations(&r.metadata, r.columns)
	names := make([]string, len(r.columns))
	for i, column := range r.columns {
		names[i] = column.Name
	}
	return names, nil
}

// Scan calls yield for each row of the open file, with its number from 1 and a cell for each wanted
// column. The cells are valid until yield returns.
func (r *fileReader) Scan(wanted []Wanted, zoneGiven bool, yield func(number int64, cells []Cell) error) error {
	rows := scan{cells: make([]Cell, len(wanted)), trees: make([]tree, len(wanted)), maxRow: txn.MaxRowBytes}
	shared := &scanState{codecs: &r.codecs, zoneGiven: zoneGiven, maxHeld: maxPageBytes}
	if r.frugal {
		rows.maxRow, shared.maxHeld = codec.FrugalRow, codec.FrugalBuffer
	}
	for i := range wanted {
		root, err := newNode(r.columns[wanted[i].Position], &wanted[i].Type, shared)
		if err != nil {
			return err
		}
		rows.trees[i].root, rows.leaves = root, append(rows.leaves, root.leaves...)
	}
	for g := range r.metadata.RowGroups {
		count := r.metadata.RowGroups[g].NumRows
		if count == 0 {
			continue
		}
		if err := r.ranges.attach(r.metadata.RowGroups[g:], rows.leaves); err != nil {
			return err
		}
		for range count {
			if err := rows.next(); err != nil {
				if failure, ok := errors.AsType[*txn.Error](err); ok {
					failure.Line = rows.number
				}
				return err
			}
			if err := yield(rows.number, rows.cells); err != nil {
				return err
			}
		}
		for _, leaf := range rows.leaves {
			if !leaf.exhausted() {
				return damaged("the column %s has more values than its row group has rows", txn.Quote(leaf.element.Name))
			}
		}
	}
	return nil
}

// scan is the state of a Scan.
type scan struct {
	trees  []tree
	leaves []*column
	cells  []Cell
	number int64
	maxRow int
}

func (s *scan) next() error {
	s.number++
	room := s.maxRow
	for i := range s.trees {
		if err := s.trees[i].read(&s.cells[i], room); err != nil {
			return err
		}
		room -= len(s.cells[i].Value.Bytes)
		if room < 0 {
			return rowTooLarge()
		}
	}
	return nil
}

func damaged(reason string, args ...any) error {
	return txn.Errorf(txn.InvalidFile, "The Parquet file is damaged: %s; write it again", fmt.Sprintf(reason, args...))
}

func unsupported(what string, args ...any) error {
	return txn.Errorf(txn.InvalidFile, "The Parquet file %s", fmt.Sprintf(what, args...))
}

func rowTooLarge() error {
	return txn.Errorf(txn.LimitExceeded, "A row is larger than %d MiB; split the value", txn.MaxRowBytes>>20)
}
