// Package schematest checks files against the JSON Schemas that the project ships, as an editor would.
package schematest

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/depot/depot/internal/yamldoc"
)

// Validate checks a YAML or JSON file against the schema of a kind, such as config, in the folder.
// It returns what the schema objects to, and fails the test for any other trouble.
func Validate(t testing.TB, folder, kind, path string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(folder, kind+".schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	var text jsontext.Value
	if _, err := yamldoc.Read(path, &text, nil); err != nil {
		t.Fatal(err)
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(instance)
}
