package sqlgen

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/value"
)

// A block tells the worker of rows in reports: texts in which each record ends with a separator.
const (
	separator    = "\x1e"
	separatorSQL = "CHR(30)"
)

// Record is SQL for one record of a report. The text must not have a separator in it.
func Record(text string) string { return text + " || " + separatorSQL }

// Records splits a report.
func Records(report string) []string {
	if report == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(report, separator), separator)
}

// keyText names a row by the parts of its key, in a text that can be part of a record.
func keyText(syntax Syntax, parts []string) string {
	if len(parts) == 0 {
		return "''"
	}
	parts = Each(parts, func(part string) string { return "COALESCE(CAST(" + part + " AS VARCHAR), '')" })
	// REPLACE refuses some collations.
	return fmt.Sprintf("REPLACE(%s, %s, ' ')", syntax.Bytewise("LEFT("+strings.Join(parts, " || ', ' || ")+", 250)"), separatorSQL)
}

func textLiteral(syntax Syntax, text string) string {
	return syntax.Literal(value.Of(value.String), value.Value{State: value.Present, Bytes: []byte(text)})
}

// AsText renders a value as the text that Depot writes for it.
func AsText(syntax Syntax, sql string, t value.Type) string {
	return syntax.Apply(expr.Apply(expr.Text, value.Of(value.String), expr.Read("", t)), []string{sql})
}

// member is a key of a JSON object, and SQL for its text.
type member struct{ name, text string }

// jsonObject is SQL for the text of an object whose values are strings or null. A name counts once.
func jsonObject(syntax Syntax, members []member) string {
	const longestText = 4096
	var parts []string
	seen, before := map[string]bool{}, "{"
	for _, m := range members {
		if seen[m.name] {
			continue
		}
		key, _ := jsontext.AppendQuote([]byte(before), m.name) // Names come from JSON or YAML, and so are UTF-8.
		parts = append(parts, textLiteral(syntax, string(key)+":")+" || "+syntax.JSONString(fmt.Sprintf("LEFT(%s, %d)", m.text, longestText)))
		seen[m.name], before = true, ","
	}
	return joinEvenly(append(parts, "'}'"))
}
