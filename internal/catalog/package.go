package catalog

import (
	"cmp"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Package is a package file as it is written: schemas by qualified name.
type Package map[string]SchemaSpec

// SchemaSpec is a schema as it is written. Which keys apply depends on its type.
type SchemaSpec struct {
	// Type defaults to object.
	Type        Kind          `json:"type,omitzero"`
	Description string        `json:"description,omitzero"`
	Properties  PropertySpecs `json:"properties,omitempty"`
	// Queries are named filters on the schema's rows.
	Queries map[string]FilterSpec `json:"queries,omitempty"`

	// RenamedFrom is the schema's earlier name. Deploy renames its tables.
	RenamedFrom string `json:"renamedFrom,omitzero"`
	// Indexes are on the table that Depot makes.
	Indexes []IndexSpec `json:"indexes,omitempty"`

	// ID derives an object's id from its row, or makes one up.
	ID *IDSpec `json:"id,omitzero"`
	// Sequence is the sequence schema that numbers rows with no id.
	Sequence string `json:"sequence,omitzero"`
	// History is ENABLED, the default, or DISABLED, or a mapping that says how long it is kept.
	History HistorySpec `json:"history,omitzero"`
	// OrderBy is the properties whose highest values decide which of an id's rows wins.
	OrderBy []string `json:"orderBy,omitempty"`
	// Table and Key bind an object to a table that already exists.
	Table string   `json:"table,omitzero"`
	Key   []string `json:"key,omitempty"`

	// Values are an enum's.
	Values []string `json:"values,omitempty"`
	// Start and Increment are a sequence's. Both default to 1.
	Start     *int64 `json:"start,omitzero"`
	Increment *int64 `json:"increment,omitzero"`

	Arguments []ArgumentSpec `json:"arguments,omitempty"`
	// Using names the schemas that the SQL refers to as @{name}.
	Using map[string]UsingSpec `json:"using,omitempty"`
	// SQL refers to a schema as @{name} and to an argument as ${name}, outside quotes.
	SQL SQLSpec `json:"sql,omitzero"`
	// Materialized makes a view a table that REFRESH fills.
	Materialized bool `json:"materialized,omitzero"`
}

// IndexSpec is a list of properties, or a mapping.
type IndexSpec struct {
	Properties []string `json:"properties"`
	Unique     bool     `json:"unique,omitzero"`
}

// UnmarshalJSONFrom accepts both forms.
func (i *IndexSpec) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type mapping IndexSpec
	if dec.PeekKind() == '{' {
		return json.UnmarshalDecode(dec, (*mapping)(i))
	}
	return json.UnmarshalDecode(dec, &i.Properties)
}

// HistorySpec is a word, or a mapping.
type HistorySpec struct {
	Word string `json:"-"`
	// Retain is how long a version is kept once a later one has replaced it.
	Retain Duration `json:"retain"`
}

// UnmarshalJSONFrom accepts both forms.
func (h *HistorySpec) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type mapping HistorySpec
	isMapping := dec.PeekKind() == '{'
	err := textOrMapping(dec, &h.Word, (*mapping)(h))
	if err == nil && isMapping && h.Retain.Duration == 0 {
		return errors.New("retain needs a duration above zero, such as 2160h")
	}
	return err
}

// MarshalJSONTo keeps a word as it is, since it is part of a stored fingerprint.
func (h HistorySpec) MarshalJSONTo(enc *jsontext.Encoder) error {
	return enc.WriteToken(jsontext.String(cmp.Or(h.Word, h.Retain.String())))
}

// IDSpec derives an object's id.
type IDSpec struct {
	Expression string `json:"expression"`
}

// FilterSpec is a named query as it is written.
type FilterSpec struct {
	Arguments  []ArgumentSpec `json:"arguments,omitempty"`
	Expression string         `json:"expression"`
}

// ArgumentSpec is an argument of a query or a procedure.
type ArgumentSpec struct {
	Name string   `json:"name"`
	Type TypeSpec `json:"type"`
}

// PropertySpecs is a mapping of properties that keeps its order.
type PropertySpecs []NamedProperty

// NamedProperty is one member of PropertySpecs.
type NamedProperty struct {
	Name string       `json:"name"`
	Spec PropertySpec `json:"spec"`
}

// PropertySpec is a property as it is written: a type alone, or a mapping.
type PropertySpec struct {
	Type        TypeSpec `json:"type,omitzero"`
	Description string   `json:"description,omitzero"`
	Required    bool     `json:"required,omitzero"`
	// Default fills an absent JSON key.
	Default jsontext.Value `json:"default,omitzero"`
	// Expression supplies the property where the source has no value.
	Expression string `json:"expression,omitzero"`
	// Rest keeps, in a map of any, the source's columns that fill no other property.
	Rest bool `json:"rest,omitzero"`
	// RenamedFrom is the property's earlier name. Deploy renames its column.
	RenamedFrom string `json:"renamedFrom,omitzero"`
	// CompoundSpec may stand in place of Type.
	CompoundSpec
}

// TypeSpec is a type's name, with ! for required, or a mapping.
type TypeSpec struct {
	Name     string       `json:"name,omitzero"`
	Compound CompoundSpec `json:"compound,omitzero"`
}

// CompoundSpec is a type that has details. One of its fields is set.
type CompoundSpec struct {
	Decimal *DecimalSpec `json:"decimal,omitzero"`
	Array   *TypeSpec    `json:"array,omitzero"`
	Map     *TypeSpec    `json:"map,omitzero"`
}

// DecimalSpec bounds a decimal.
type DecimalSpec struct {
	Precision int `json:"precision"`
	Scale     int `json:"scale,omitzero"`
}

// UsingSpec is a schema's name, or a mapping that names its dataset too.
type UsingSpec struct {
	Dataset string `json:"dataset,omitzero"`
	Schema  string `json:"schema"`
}

// SQLSpec is one text for both engines, or a mapping with one for each.
type SQLSpec struct {
	Postgres  string `json:"postgres,omitzero"`
	Snowflake string `json:"snowflake,omitzero"`
}

// UnmarshalJSONFrom reads the members in order.
func (p *PropertySpecs) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return json.UnmarshalDecode(dec, new(struct{}))
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() != '}' {
		name, err := dec.ReadToken()
		if err != nil {
			return err
		}
		property := NamedProperty{Name: name.String()}
		if err := json.UnmarshalDecode(dec, &property.Spec); err != nil {
			return err
		}
		*p = append(*p, property)
	}
	_, err := dec.ReadToken()
	return err
}

// UnmarshalJSONFrom accepts both forms.
func (p *PropertySpec) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type mapping PropertySpec
	return textOrMapping(dec, &p.Type.Name, (*mapping)(p))
}

// UnmarshalJSONFrom accepts both forms.
func (t *TypeSpec) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return textOrMapping(dec, &t.Name, &t.Compound)
}

// UnmarshalJSONFrom accepts both forms.
func (u *UsingSpec) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type mapping UsingSpec
	return textOrMapping(dec, &u.Schema, (*mapping)(u))
}

// UnmarshalJSONFrom accepts both forms.
func (s *SQLSpec) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type mapping SQLSpec
	var both string
	err := textOrMapping(dec, &both, (*mapping)(s))
	if both != "" {
		*s = SQLSpec{both, both}
	}
	return err
}

func textOrMapping[T any](dec *jsontext.Decoder, text *string, mapping *T) error {
	if dec.PeekKind() == '{' {
		return json.UnmarshalDecode(dec, mapping)
	}
	return json.UnmarshalDecode(dec, text)
}
