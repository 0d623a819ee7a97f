package scenario

import (
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/internal/yamldoc"
)

// cells is a row whose values are spelled so that equal values are equal text, by property name.
type cells map[string]string

// cellsOf reads rows of a scenario as the schema's types. Unlike a load it refuses an unknown field,
// which in a test is a slip.
func cellsOf(schema *catalog.Schema, rows []Row, at yamldoc.Place) ([]cells, error) {
	columns := schema.Columns()
	all := make([]cells, len(rows))
	for i, row := range rows {
		all[i] = cells{}
		for _, name := range slices.Sorted(maps.Keys(row)) {
			found := slices.IndexFunc(columns, func(p *catalog.Property) bool { return catalog.SameName(p.Name, name) })
			if found < 0 {
				return nil, at.Index(i).Key(name).Errorf("%s has no property %q%s", schema.Name, name, txn.Suggest(name, namesOf(columns)))
			}
			column := columns[found]
			typed, err := value.FromJSON(column.Type, row[name])
			if err != nil {
				return nil, at.Index(i).Key(name).Errorf("%s: %v", name, err)
			}
			all[i][column.Name] = render(column.Type, typed)
		}
	}
	return all, nil
}

func namesOf(properties []*catalog.Property) []string {
	names := make([]string, len(properties))
	for i, property := range properties {
		names[i] = property.Name
	}
	return names
}

func render(t value.Type, v value.Value) string { return canonical(value.AppendJSON(nil, t.Kind, v)) }

// canonical sorts keys and drops trailing zeros. jsontext's own Canonicalize would round through a float.
func canonical(text jsontext.Value) string {
	var parts []string
	//exhaustive:ignore // Other values are compared as text.
	switch text.Kind() {
	case '{':
		var members map[string]jsontext.Value
		_ = json.Unmarshal(text, &members, jsontext.AllowDuplicateNames(true)) // it is valid
		for _, name := range slices.Sorted(maps.Keys(members)) {
			quoted, _ := jsontext.AppendQuote(nil, name)
			parts = append(parts, string(quoted)+": "+canonical(members[name]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case '[':
		var items []jsontext.Value
		_ = json.Unmarshal(text, &items, jsontext.AllowDuplicateNames(true))
		for _, item := range items {
			parts = append(parts, canonical(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case '0':
		if number, _, err := apd.NewFromString(string(text)); err == nil {
			number.Reduce(number)
			if max(number.Exponent, -number.Exponent) > 40 {
				return number.Text('e')
			}
			return number.Text('f')
		}
	default:
		_ = text.Canonicalize() // for a string's escapes
	}
	return string(text)
}
