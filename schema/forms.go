package main

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

type schema = jsonschema.Schema

func anyOf(forms ...*schema) *schema { return &schema{AnyOf: forms} }

func ref(name string) *schema { return &schema{Ref: "#/$defs/" + name} }

func matching(pattern string) *schema { return &schema{Type: "string", Pattern: pattern} }

func exactly[T ~string](names ...T) *schema {
	s := &schema{Type: "string"}
	for _, name := range names {
		s.Enum = append(s.Enum, name)
	}
	return s
}

// inAnyCase keeps the list for an editor to offer. JSON Schema's patterns have no flag for case.
func inAnyCase[T ~string](names ...T) *schema {
	patterns := make([]string, len(names))
	for i, name := range names {
		for _, letter := range strings.Split(string(name), "") {
			patterns[i] += fmt.Sprintf("[%s%s]", strings.ToUpper(letter), strings.ToLower(letter))
		}
	}
	return anyOf(exactly(names...), matching("^("+strings.Join(patterns, "|")+")$"))
}

// scalar is the schema of a type that reflection would get wrong, or nil.
func (d document) scalar(t reflect.Type) *schema {
	var form *schema
	switch reflect.Zero(t).Interface().(type) {
	case jsontext.Value:
		return &schema{}
	case string, catalog.Secret:
		if !d.yaml {
			return nil
		}
		return &schema{Extras: map[string]any{"type": []string{"string", "number", "boolean"}}}
	case int, int64:
		form = &schema{Type: "integer"}
	case float64:
		form = &schema{Type: "number"}
	case bool:
		form = &schema{Type: "boolean"}
	case catalog.Duration:
		form = matching(`^([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+$`)
	case catalog.Engine:
		form = inAnyCase(catalog.Postgres, "aurora", catalog.Snowflake, catalog.Composite)
	case catalog.Naming:
		form = inAnyCase(catalog.Namings...)
	case catalog.Order:
		form = inAnyCase(catalog.Orders...)
	case catalog.Purpose:
		form = inAnyCase(catalog.Purposes...)
	case catalog.Kind:
		form = inAnyCase(catalog.Kinds...)
	case txn.Operation:
		form = inAnyCase(txn.Operations...)
	case txn.Format:
		form = inAnyCase(txn.Formats...)
	case txn.PathFormat:
		form = inAnyCase(txn.PathFormats...)
	case txn.DateOrder:
		form = inAnyCase(txn.DateOrders...)
	case txn.Compression:
		form = inAnyCase(txn.Compressions...)
	case txn.Quoting:
		form = inAnyCase(txn.Quotings...)
	case txn.BinaryEncoding:
		form = inAnyCase(txn.BinaryEncodings...)
	case txn.EpochUnit:
		form = inAnyCase(txn.EpochUnits...)
	case txn.ExtraColumns:
		form = inAnyCase(txn.ExtraColumnsChoices...)
	case txn.Duplicates:
		form = inAnyCase(txn.DuplicatesChoices...)
	case txn.Code:
		form = exactly(txn.Codes...)
	case txn.Status:
		form = exactly(txn.Statuses...)
	}
	if form != nil && d.variables {
		return anyOf(form, matching(`\$\{.+\}`))
	}
	return form
}

func typeName() *schema {
	var names []string
	for _, kind := range []value.Kind{value.String, value.Integer, value.Number, value.Decimal, value.Boolean, value.Date, value.Datetime, value.Binary, value.Any} {
		names = append(names, kind.String(), kind.String()+"!")
	}
	// An enum or a struct may have any name.
	return anyOf(exactly(names...), matching(`^[^ !(){}\[\]]+!?$`))
}

func orText(s *schema) { *s = *anyOf(&schema{Type: "string"}, new(*s)) }

func property(of *schema, name string) *schema { return of.Properties.Value(name) }

// adjustments add to a type's definition what its own unmarshalling accepts or refuses.
var adjustments = map[string]func(*schema){
	"DatasetRef":    orText,
	"Texts":         orText,
	"UsingSpec":     orText,
	"SQLSpec":       orText,
	"PropertySpec":  func(s *schema) { *s = *anyOf(typeName(), new(*s)) },
	"PropertySpecs": func(s *schema) { *s = schema{Type: "object", AdditionalProperties: ref("PropertySpec")} },
	"TypeSpec":      func(s *schema) { *s = *anyOf(typeName(), ref("CompoundSpec")) },
	"CompoundSpec":  func(s *schema) { s.MinProperties, s.MaxProperties = new(uint64(1)), new(uint64(1)) },
	"HistorySpec":   func(s *schema) { *s = *anyOf(inAnyCase("ENABLED", "DISABLED"), new(*s)) },
	"IndexSpec":     func(s *schema) { *s = *anyOf(property(s, "properties"), new(*s)) },
	"Step":          func(s *schema) { property(s, "transaction").Items = ref("Action") },
	"Action": func(s *schema) {
		data := property(s, "data")
		data.Type, data.Items = "array", &schema{Type: "object"}
	},
	"DeletedWhen": func(s *schema) {
		property(s, "in").Items = anyOf(&schema{Type: "string"}, &schema{Type: "number"}, &schema{Type: "boolean"})
	},
	"RejectLimits": func(s *schema) { s.MinProperties = new(uint64(1)) },
	"Request": func(s *schema) {
		property(s, "id").MaxLength = new(uint64(txn.MaxIDLength))
		actions := property(s, "actions")
		actions.MinItems, actions.MaxItems = new(uint64(1)), new(uint64(txn.MaxActions))
	},
	"ActionResult": func(s *schema) {
		for _, name := range []string{"target", "rowsAffected", "counts"} {
			s.Properties.Set(name, anyOf(property(s, name), &schema{Type: "null"}))
		}
	},
}
