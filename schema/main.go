// Command schema writes, in the current folder, JSON Schemas of the files that users write and of results.
// It derives them from the Go types that read those files.
package main

//go:generate go run .

import (
	"encoding/json" // the library's types marshal themselves for this package
	"log"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/depot/depot/cmd/depot/scenario"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// document is a kind of file.
type document struct {
	name string
	root any
	// yaml lets a number or a boolean stand for text, and variables lets ${NAME} stand for any scalar.
	yaml, variables bool
}

var documents = []document{
	{name: "config", root: catalog.Config{}, yaml: true, variables: true},
	{name: "package", root: catalog.Package{}, yaml: true},
	{name: "scenario", root: scenario.File{}, yaml: true},
	{name: "request", root: txn.Request{}},
	{name: "result", root: txn.Result{}},
}

func main() {
	for _, d := range documents {
		text, err := d.generate()
		if err == nil {
			err = os.WriteFile(d.file(), text, 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func (d document) file() string { return d.name + ".schema.json" }

func (d document) generate() ([]byte, error) {
	reflector := &jsonschema.Reflector{Anonymous: true, Mapper: d.scalar}
	reflector.LookupComment = func(t reflect.Type, field string) string { return description(reflector.CommentMap, t, field) }
	for _, pkg := range []string{"internal/catalog", "cmd/depot/scenario", "internal/txn"} {
		if err := reflector.AddGoComments("github.com/depot/depot/schema", "../"+pkg); err != nil {
			return nil, err
		}
	}
	schema := reflector.Reflect(d.root)
	schema.Title = "Depot " + d.name
	if _, isScenario := d.root.(scenario.File); isScenario {
		// A scenario's actions stay as JSON until they run.
		for name, definition := range reflector.Reflect(txn.Action{}).Definitions {
			schema.Definitions[name] = definition
		}
	}
	for name, adjust := range adjustments {
		if definition := schema.Definitions[name]; definition != nil {
			adjust(definition)
		}
	}
	delete(schema.Definitions, "NamedProperty")
	text, err := json.MarshalIndent(schema, "", "  ")
	return append(text, '\n'), err
}

var capitalised = regexp.MustCompile(`\b[A-Z]\w*`)

// description is a field's comment, with the names that users write in place of Go's.
func description(comments map[string]string, t reflect.Type, field string) string {
	if field == "" {
		return ""
	}
	comment := strings.ReplaceAll(comments[t.PkgPath()+"."+t.Name()+"."+field], "\n", " ")
	return capitalised.ReplaceAllStringFunc(comment, func(word string) string {
		named, _ := t.FieldByName(word)
		if key, _, _ := strings.Cut(named.Tag.Get("json"), ","); key != "" && (word == field || word != strings.ToUpper(word)) {
			return "`" + key + "`"
		}
		return word
	})
}
