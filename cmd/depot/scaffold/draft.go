package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// draft is one schema, and an action that loads it.
type draft struct {
	name string
	// extends is the schema if the package has it. properties are then those to add to it.
	extends    *catalog.Schema
	kind       catalog.Kind
	table      string // for a bound object
	key        []string
	properties []value.Field
	action     txn.Action
	// query selects a bound object's columns.
	query string
}

func (d *draft) yaml() string {
	lines := []string{scalar(d.name) + ":"}
	parts := slices.Clone(d.key)
	switch {
	case d.kind == catalog.Record:
		lines = append(lines, "  type: record")
	case d.table != "":
		for i, name := range d.key {
			parts[i] = scalar(name)
		}
		lines = append(lines, "  table: "+scalar(d.table), "  key: ["+strings.Join(parts, ", ")+"]")
	case len(d.key) > 0:
		for i, name := range d.key {
			parts[i] = "this." + name
		}
		lines = append(lines, "  id: {expression: "+scalar(strings.Join(parts, " + '"+keySeparator+"' + "))+"}")
	}
	if len(d.properties) == 0 {
		return strings.Join(append(lines, "  properties: {}\n"), "\n")
	}
	lines = append(lines, "  properties:")
	for _, property := range d.properties {
		lines = append(lines, "    "+renderProperty(property))
	}
	return strings.Join(lines, "\n") + "\n"
}

// The two decimals that init chooses where nothing declares one.
var (
	usualDecimal = value.Type{Kind: value.Decimal, Precision: 30, Scale: 6}
	fineDecimal  = value.Type{Kind: value.Decimal, Precision: 38, Scale: 18}
)

// declarable is the nearest type that a package can have.
func declarable(t value.Type) value.Type {
	if t.Kind == value.Decimal && (t.Precision < 1 || t.Precision > 38 || t.Scale < 0 || t.Scale > min(t.Precision, 37)) {
		return fineDecimal
	}
	return t
}

func renderProperty(f value.Field) string { return scalar(f.Name) + ": " + renderType(f) }

func renderType(f value.Field) string {
	var details string
	switch t := f.Type; {
	case t.Kind == value.Array && t.Element != nil && t.Element.Kind == value.String:
		details = "array: string"
	case t.Kind == value.Array:
		details = "array: any"
	case t.Kind == value.Decimal && t.String() != usualDecimal.String():
		details = fmt.Sprintf("decimal: {precision: %d, scale: %d}", t.Precision, t.Scale)
	case f.Required:
		return t.Kind.String() + "!"
	default:
		return t.Kind.String()
	}
	if f.Required {
		details += ", required: true"
	}
	return "{" + details + "}"
}

var (
	plainScalar = regexp.MustCompile(`^\pL[\pL\pN_.]*$`)
	yamlKeyword = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off)$`)
)

// scalar is text as YAML, which takes JSON's quoting.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !yamlKeyword.MatchString(text) {
		return text
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // it replaces what is not UTF-8
	return string(quoted)
}
