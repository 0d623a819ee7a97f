package planner

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Input is where a step's rows come from, and what it reads of each.
type Input struct {
	Fields []Field

	// Relation is a table, a view or a query. Without it, the rows are in Data or in Files.
	Relation *Relation
	// Remote reads Relation, if it is on another location. Its rows then pass through the worker.
	Remote *catalog.Executor

	Data        jsontext.Value
	Files       []string // URIs, in the order in which they are read
	Format      txn.Format
	ColumnOrder []string
	Options     txn.FormatOptions
	// NeedsProperty is true if a source must have at least one Property field, though each is optional.
	NeedsProperty bool

	// YieldsFaults has a stream give a bad row with its Fault, and go on.
	YieldsFaults bool

	ExtraColumns txn.ExtraColumns
	// Unread is the target's properties that are not among the fields.
	Unread []string
	// Ignored is the relation's columns that fill no field.
	Ignored []string
}

// Streamed reports whether the rows pass through the worker, and so arrive with the fields' own types.
func (in *Input) Streamed() bool { return in.Relation == nil || in.Remote != nil }

// Has reports whether the input has the named field.
func (in *Input) Has(name string) bool {
	return slices.ContainsFunc(in.Fields, func(f Field) bool { return f.Name == name })
}

// Columns names and types the fields.
func (in *Input) Columns() []value.Column {
	columns := make([]value.Column, len(in.Fields))
	for i, field := range in.Fields {
		columns[i] = value.Column{Name: field.Name, Type: field.Type}
	}
	return columns
}

// Field is one value that is read of each source row.
type Field struct {
	// Name is a property's, or id, version or _deleted.
	Name string
	Type value.Type
	// Source is the name to look for in the source: Name, unless columnMapping gives another.
	Source string
	Mapped bool
	// From is the relation's column. It is nil for files, and where the relation lacks an optional field.
	From *Column

	Optional   bool
	Nullable   bool // a DMS file from before its column was added may lack it
	Default    value.Value
	Identifies bool // it is read even of a row that deletes
	Orders     bool // so is this, which is one of the target's orderBy
	// DeletesIf, unless it is nil, makes the row a deletion if the field's text is one of these or, with none, is not null or blank.
	DeletesIf []string
	MakesID   bool // a source that has no id column must have it, for the id expression
	Rest      bool // it keeps the columns that fill no other field
	Property  bool // finding it shows that the source is meant for this target
}

// IsMarker is true of the _deleted that says that a row deletes. Null there means false.
func (f Field) IsMarker() bool { return f.Name == catalog.Deleted && !f.Property }

// IsImpliedMarker is true of the marker that every object's source may have, and few do. A reject does not show it.
func (f Field) IsImpliedMarker() bool { return f.IsMarker() && !f.Mapped }

// IsReadInDeletions reports whether the field counts in a row that deletes.
func (f Field) IsReadInDeletions() bool { return f.Identifies || f.Orders || f.DeletesIf != nil }

// Relation is something that a database can select from.
type Relation struct {
	RelationID
	// Arguments are the literals for a query's SQL.
	Arguments map[string]*expr.Node
	// Filter is a condition on the schema's properties, or nil.
	Filter *expr.Node
	// FromHistory, if set, says how the rows are worked out from the schema's history.
	FromHistory *HistoryRead
	// Columns holds, by property name, the real column of each of the schema's properties and system columns.
	Columns map[string]Column
}

// RelationID is a table or a view or, if Table is zero, the SQL of Schema. Schema is nil for a table URI.
type RelationID struct {
	Schema *catalog.Schema
	Table  catalog.TableName
}

// IsQuery reports whether the rows come from the schema's SQL.
func (id RelationID) IsQuery() bool { return id.Table == catalog.TableName{} }

func (id RelationID) String() string {
	if id.Schema != nil {
		return id.Schema.Name
	}
	return id.Table.String()
}

// Column is a column as a database has it.
type Column struct {
	Name string
	// Type is the nearest of Depot's types: string for a uuid, any for JSON.
	Type value.Type
	// Native is the engine's name for the type, without its size. It is empty for a column that Depot made.
	Native string
	// Size is the length, or the digits of a second, to which the native type is limited. It is -1 for no limit.
	Size int
	// Sized is the native type with its size, where the engine names one, as in character varying(3)[].
	Sized string
	// Constrained is true if the type refuses values for reasons of its own, as a domain does.
	Constrained bool
	NotNull     bool
	// IgnoresCase is true if texts that differ only in case are equal.
	IgnoresCase bool
	// Nondeterministic is true of a collation under which different texts can be equal.
	Nondeterministic bool
}

// Facts is what the caller found out for an Intent.
type Facts struct {
	// Files holds, for each action that has a Search, what was found.
	Files map[int][]FileSet
	// Columns holds the columns of each relation that Intent.RelationsToDescribe lists.
	Columns map[RelationID][]Column
	// Cursors and Reverts hold what was found for each action that has a HistoryCursor, or is a REVERT.
	Cursors map[int]CursorFacts
	Reverts map[int]RevertFacts
}

// FileSet is the files for one schema.
type FileSet struct {
	Schema string
	URIs   []string
	// Applied, unless it is nil, is parallel to URIs and makes them a sequence: they are in the order in which they count,
	// and earlier transactions have written those that are true. See Write.Applied.
	Applied []bool
	// Later is as in Write. Only an INSERT_IGNORE into an object with history takes notice of it.
	Later []string
}
