package codec

import (
	"io"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Field is one value that is wanted from each row.
type Field struct {
	// Name is the property, "id", "version" or "_deleted". Errors give it as their column.
	Name string
	// Source is the column to look for: Name, or what columnMapping gave. Fields may share one.
	Source string
	// Mapped says that columnMapping gave Source, even if it equals Name. Of two columns that match, the
	// one with exactly this name is then taken.
	Mapped bool
	Type   value.Type
	// Optional lets a CSV or Parquet file lack the column. Its values are then Absent.
	Optional bool
	// Nullable lets a change log lack the column, as one from before the column was added does.
	Nullable bool
	// MakesID overrules Optional in a file that lacks the first field, which is then the id.
	MakesID bool
	// Default fills an absent JSON key.
	Default value.Value
	// Identifies marks a field that is read even in a row that deletes. The others are Null there.
	Identifies bool
	// Orders marks another field that is read in such a row. It does not identify it.
	Orders bool
	// DeletesIf, unless it is nil, marks a String that is read first, in every row. The row deletes, and its Marker is
	// set to true, if the text is one of these or, if there are none, is not null.
	DeletesIf []string
	// Property marks one of the target's properties. A JSON file that has unknown keys and none of these
	// is the wrong file.
	Property bool
	// Marker marks the Boolean that says that a row deletes. In DMS files it is set from Op.
	Marker bool
	// Rest marks the map that keeps the columns that fill no other field.
	Rest bool
}

func (f *Field) binding() binding.Field {
	mapped := f.Mapped || f.Source != f.Name
	return binding.Field{
		Name: f.Name, Source: f.Source, Mapped: mapped,
		Optional: f.Optional && !mapped, MakesID: f.MakesID, Property: f.Property,
		MarksDeletions: f.DeletesIf != nil, InEveryRow: len(f.DeletesIf) > 0,
	}
}

// Spec says what to read from an action's files.
type Spec struct {
	Format txn.Format
	Fields []Field
	// NeedsProperty requires a CSV or Parquet file to have at least one Property field.
	NeedsProperty bool
	// ColumnOrder names the columns of a CSV file that has no header.
	ColumnOrder []string
	Options     txn.FormatOptions

	// Applied marks, by position, the files that are read only for their ids. They may lack any other column.
	Applied []bool

	// YieldFaults yields a bad row with its Fault, and goes on. Otherwise the first one is the error.
	YieldFaults bool

	ExtraColumns txn.ExtraColumns
	// Unread is the target's properties that are not among the fields. Their columns are not unknown.
	Unread []string
	// Values and Nested are the codec's.
	Values Values
	Nested bool
	// Frugal lowers the limits on memory to FrugalBuffer and FrugalRow. A sound file may then fail.
	Frugal bool
}

// The limits of a Frugal reader: on a decompressor's window or the pages that are held at once, and on what is read for one row.
const (
	FrugalBuffer = 8 << 20
	FrugalRow    = 2 << 20
)

// File is one file to read. Read streams it from the start. ReadAt is costly, and is called for few
// and large ranges. It may also have a method Modified() time.Time.
type File interface {
	io.Reader
	io.ReaderAt
	URI() string
	Size() int64
}
