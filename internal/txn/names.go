package txn

import (
	"fmt"
	"strings"
)

// Operation is what an action does.
type Operation string

// The operations.
const (
	Upsert       Operation = "UPSERT"
	InsertIgnore Operation = "INSERT_IGNORE"
	Patch        Operation = "PATCH"
	Delete       Operation = "DELETE"
	InsertRecord Operation = "INSERT_RECORD"
	Merge        Operation = "MERGE"
	Rollup       Operation = "ROLLUP"
	Refresh      Operation = "REFRESH"
	Call         Operation = "CALL"
	Export       Operation = "EXPORT"
	Assert       Operation = "ASSERT"
	Revert       Operation = "REVERT"
	Erase        Operation = "ERASE"
)

// Format is how a file encodes its rows.
type Format string

// The formats.
const (
	JSON    Format = "JSON"
	CSV     Format = "CSV"
	Parquet Format = "PARQUET"
	Avro    Format = "AVRO"
	XLSX    Format = "XLSX"
	DMS     Format = "DMS"
)

// PathFormat is how files lie under a location URI.
type PathFormat string

// The layouts.
const (
	PathExplicit      PathFormat = "EXPLICIT"
	PathDirect        PathFormat = "DIRECT"
	PathSchema        PathFormat = "SCHEMA"
	PathDatasetSchema PathFormat = "DATASET_SCHEMA"
)

// DateOrder says whether 03/04/2024 is in April or in March.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "DMY"
	MonthFirst DateOrder = "MDY"
)

// Duplicates says what becomes of rows that have one id.
type Duplicates string

// The choices.
const (
	FailDuplicates Duplicates = "FAIL"
	LastDuplicate  Duplicates = "LAST"
)

// Compression is the codec of exported files.
type Compression string

// The codecs.
const (
	Uncompressed Compression = "NONE"
	Gzip         Compression = "GZIP"
	Zstd         Compression = "ZSTD"
)

// The values of each closed set of names.
var (
	Operations        = []Operation{Upsert, InsertIgnore, Patch, Delete, InsertRecord, Merge, Rollup, Refresh, Call, Export, Assert, Revert, Erase}
	Formats           = []Format{JSON, CSV, Parquet, Avro, XLSX, DMS}
	PathFormats       = []PathFormat{PathExplicit, PathDirect, PathSchema, PathDatasetSchema}
	DateOrders        = []DateOrder{DayFirst, MonthFirst}
	DuplicatesChoices = []Duplicates{FailDuplicates, LastDuplicate}
	Compressions      = []Compression{Uncompressed, Gzip, Zstd}
)

// UnmarshalText ignores case.
func (o *Operation) UnmarshalText(text []byte) error { return OneOf(o, string(text), Operations) }

// UnmarshalText ignores case.
func (f *Format) UnmarshalText(text []byte) error { return OneOf(f, string(text), Formats) }

// UnmarshalText ignores case.
func (p *PathFormat) UnmarshalText(text []byte) error { return OneOf(p, string(text), PathFormats) }

// UnmarshalText ignores case.
func (d *DateOrder) UnmarshalText(text []byte) error { return OneOf(d, string(text), DateOrders) }

// UnmarshalText ignores case.
func (c *Compression) UnmarshalText(text []byte) error { return OneOf(c, string(text), Compressions) }

// UnmarshalText ignores case.
func (d *Duplicates) UnmarshalText(text []byte) error {
	return OneOf(d, string(text), DuplicatesChoices)
}

// OneOf sets into to the choice that text names, in any case.
func OneOf[T ~string](into *T, text string, choices []T) error {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if strings.EqualFold(text, string(choice)) {
			*into = choice
			return nil
		}
		names[i] = string(choice)
	}
	return fmt.Errorf("%s is not one of %s", Quote(text), strings.Join(names, ", "))
}
