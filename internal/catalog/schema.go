package catalog

import (
	"slices"
	"time"

	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Kind is what a schema declares.
type Kind string

// The kinds.
const (
	Object    Kind = "object"
	Record    Kind = "record"
	Enum      Kind = "enum"
	Struct    Kind = "struct"
	Sequence  Kind = "sequence"
	Query     Kind = "query"
	View      Kind = "view"
	Procedure Kind = "procedure"
)

// Kinds lists them.
var Kinds = []Kind{Object, Record, Enum, Struct, Sequence, Query, View, Procedure}

// UnmarshalText ignores case.
func (k *Kind) UnmarshalText(text []byte) error { return txn.OneOf(k, string(text), Kinds) }

// The names of the system columns, before the naming strategy is applied.
const (
	ID          = "id"
	Version     = "version"
	Created     = "created"
	Updated     = "updated"
	Deleted     = "_deleted"     // in history, and the marker in a source
	Transaction = "_transaction" // in history
)

// Schema is one entry of a package, on one dataset.
type Schema struct {
	Name    string
	Kind    Kind
	Dataset *Dataset
	// File is the one of the package's that declares it.
	File string
	// RenamedFrom is its earlier name, if the package gives one.
	RenamedFrom string
	// Table is the table, view or sequence in the database.
	Table TableName
	// History is the table that holds every version, or nil.
	History *TableName
	// Retain is how long history keeps a version that has been replaced. Zero is for ever.
	Retain time.Duration
	// Bound is true for an object whose table someone else made.
	Bound        bool
	Materialized bool

	// System is the columns that Depot keeps.
	System []*Property
	// Properties is the declared ones, in their order.
	Properties []*Property
	// Key is the id, or a bound object's key properties.
	Key []*Property
	// OrderBy is the properties whose highest values decide which of an id's rows wins. It is usually empty.
	OrderBy []*Property
	Indexes []Index

	// IDExpression and Sequence supply ids.
	IDExpression *expr.Node
	Sequence     *Schema
	Filters      map[string]Filter

	// Arguments and SQL belong to a query, a view or a procedure.
	Arguments []value.Column
	SQL       Template
	// Uses is the schemas under `using`, and the sequence.
	Uses []*Schema

	// Start and Increment belong to a sequence.
	Start, Increment int64
}

// Property is a column of a schema.
type Property struct {
	value.Field
	// Column is the name in the database.
	Column string
	// Expression supplies the property where the source has no value.
	Expression *expr.Node
	// Fill is what stored rows get when the column is added: a required property's default.
	Fill value.Value
	// Rest keeps the source's columns that fill no other property.
	Rest bool
	// RenamedFrom is the column's earlier name, if the package gives one.
	RenamedFrom string
}

// Index is one that a package declares.
type Index struct {
	Properties []*Property
	Unique     bool
}

// Filter is a named query.
type Filter struct {
	Arguments []value.Column
	Condition *expr.Node
}

// Owned reports whether Depot makes and migrates the schema's table, and so knows its columns.
func (s *Schema) Owned() bool {
	return s.Kind == Object && !s.Bound || s.Kind == Record || s.Materialized
}

// HasTable reports whether the schema's rows are stored in a table, be it Depot's own or a bound one.
func (s *Schema) HasTable() bool { return s.Owned() || s.Bound }

// Versioned reports whether the schema's rows have an id and a version.
func (s *Schema) Versioned() bool { return s.Kind == Object && !s.Bound }

// HasRows reports whether the schema can be a source.
func (s *Schema) HasRows() bool {
	return s.Kind == Object || s.Kind == Record || s.Kind == View || s.Kind == Query
}

// Columns is the system columns and the properties.
func (s *Schema) Columns() []*Property { return slices.Concat(s.System, s.Properties) }

// HistoryName is where an object's history is, or would be if it had one.
func (s *Schema) HistoryName() TableName {
	_, history := s.Dataset.TableNames(s.Name)
	return history
}

// HistoryColumns is the columns of the history table.
func (s *Schema) HistoryColumns() []*Property {
	return append(s.Columns(), s.systemColumn(Deleted, value.Boolean), s.systemColumn(Transaction, value.String))
}

// Content is the columns that hold a user's data: the id, if there is one, and the properties.
func (s *Schema) Content() []*Property {
	if s.Versioned() {
		return slices.Concat(s.Key, s.Properties)
	}
	return s.Properties
}

func (s *Schema) systemColumn(name string, kind value.Kind) *Property {
	return &Property{Field: value.Field{Name: name, Type: value.Of(kind), Required: true}, Column: s.Dataset.Naming.Render(name)}
}
