// Package value holds the types that a property can have, and the one set of rules by which a
// value from any file becomes such a type.
package value

import (
	"fmt"
	"slices"
)

// Kind is the family of a type.
type Kind uint8

// The kinds. The exhaustive linter shows each switch that a new one must join.
const (
	String Kind = iota + 1
	Enum
	Integer
	Number
	Decimal
	Boolean
	Date
	Datetime
	Binary
	Array
	Map
	Struct
	Any
)

var kindNames = [...]string{
	String: "string", Enum: "enum", Integer: "integer", Number: "number", Decimal: "decimal", Boolean: "boolean",
	Date: "date", Datetime: "datetime", Binary: "binary", Array: "array", Map: "map", Struct: "struct", Any: "any",
}

// Kinds lists every kind.
func Kinds() []Kind {
	var kinds []Kind
	for k := String; int(k) < len(kindNames); k++ {
		kinds = append(kinds, k)
	}
	return kinds
}

func (k Kind) String() string { return kindNames[k] }

// MarshalText stores a kind by its name, which outlives its number.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (k *Kind) UnmarshalText(name []byte) error {
	i := slices.Index(kindNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("no kind of value is named %q", name)
	}
	*k = Kind(i)
	return nil
}

// Textual reports whether values of the kind are text.
func (k Kind) Textual() bool { return k.class() == textual }

// Numeric reports whether values of the kind are numbers.
func (k Kind) Numeric() bool { return k.class() == numeric }

// Structured reports whether values of the kind are held as JSON.
func (k Kind) Structured() bool { return k.class() == structured }

// class groups the kinds that most code treats alike.
type class uint8

const (
	other class = iota
	textual
	numeric
	structured
)

func (k Kind) class() class {
	switch k {
	case String, Enum:
		return textual
	case Integer, Number, Decimal:
		return numeric
	case Array, Map, Struct, Any:
		return structured
	case Boolean, Date, Datetime, Binary:
	}
	return other
}

// Type is a property's type.
type Type struct {
	Kind Kind
	// Name is the schema that declares an Enum or a Struct.
	Name string
	// Precision and Scale bound a Decimal. A property's always has them; a Precision of 0 is the
	// unbounded decimal of an expression or of someone else's column.
	Precision, Scale int
	Values           []string // of an Enum
	Element          *Type    // of an Array or a Map
	Fields           []Field  // of a Struct
}

// Field is a member of a struct.
type Field struct {
	Name     string
	Type     Type
	Required bool
	// Default fills the member where its key is absent. It is the zero Value if there is none.
	Default Value
}

// Of is the type of a kind that needs no details.
func Of(kind Kind) Type { return Type{Kind: kind} }

// String names the type as a package does.
func (t Type) String() string {
	switch {
	case t.Name != "":
		return t.Name
	case t.Kind == Decimal && t.Precision > 0:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case t.Element != nil:
		return fmt.Sprintf("%s of %s", t.Kind, t.Element)
	default:
		return t.Kind.String()
	}
}
