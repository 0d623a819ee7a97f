package api

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
)

// spec is openapi.yaml.
type spec struct {
	root     any
	compiler *jsonschema.Compiler
}

func loadSpec(t *testing.T) spec {
	t.Helper()
	text, err := os.ReadFile("openapi.yaml")
	must(t, err)
	text, err = yaml.YAMLToJSON(text)
	must(t, err)
	s := spec{compiler: jsonschema.NewCompiler()}
	s.root, err = jsonschema.UnmarshalJSON(bytes.NewReader(text))
	must(t, err)
	must(t, s.compiler.AddResource("openapi.json", s.root))
	return s
}

// at is the object at a path, or nil.
func (s spec) at(path ...string) map[string]any {
	object, _ := s.root.(map[string]any)
	for _, name := range path {
		object, _ = object[name].(map[string]any)
	}
	return object
}

// paths finds the documented path of a request.
func (s spec) paths() *http.ServeMux {
	mux := http.NewServeMux()
	for path := range s.at("paths") {
		mux.Handle(path, http.NotFoundHandler())
	}
	return mux
}

// checkBody holds a body against the JSON content of the request or response at the path.
func (s spec) checkBody(t *testing.T, body string, path ...string) {
	t.Helper()
	if s.at(path...) == nil {
		t.Fatalf("the document has no %v, for %s", path, body)
	}
	pointer, shared := s.at(path...)["$ref"].(string)
	if !shared {
		pointer = "#"
		for _, name := range path {
			pointer += "/" + strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(name)
		}
	}
	schema, err := s.compiler.Compile("openapi.json" + pointer + "/content/application~1json/schema")
	must(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
	must(t, err)
	must(t, schema.Validate(value))
}

func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	s := loadSpec(t)
	var documented, served []string
	for path := range s.at("paths") {
		for method := range s.at("paths", path) {
			for status := range s.at("paths", path, method, "responses") {
				if status[0] == '2' {
					documented = append(documented, strings.ToUpper(method)+" "+path+" "+status)
				}
			}
		}
	}
	for _, route := range new(API).routes() {
		served = append(served, fmt.Sprint(route.pattern, " ", route.status))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(served)), slices.Sorted(slices.Values(documented))); diff != "" {
		t.Errorf("-served +documented:\n%s", diff)
	}
}

func TestOpenAPIHasEveryField(t *testing.T) {
	s := loadSpec(t)
	for _, value := range []any{
		txn.Request{}, txn.Action{}, txn.FormatOptions{}, txn.ExportOptions{}, txn.Result{}, txn.ActionResult{}, txn.Counts{}, txn.Error{}, control.Receipt{},
		txn.RejectLimits{}, txn.Expect{}, txn.Range{}, txn.Reject{}, txn.RowError{}, txn.RowChange{}, control.Table{},
	} {
		of := reflect.TypeOf(value)
		var fields []string
		for _, field := range reflect.VisibleFields(of) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				fields = append(fields, name)
			}
		}
		slices.Sort(fields)
		if diff := cmp.Diff(fields, slices.Sorted(maps.Keys(s.at("components", "schemas", of.Name(), "properties")))); diff != "" {
			t.Errorf("%s, -Go +documented:\n%s", of.Name(), diff)
		}
	}
	if got, want := fmt.Sprint(s.at("components", "schemas", "Operation")["enum"]), fmt.Sprint(txn.Operations); got != want {
		t.Errorf("the operations are %s, and documented as %s", want, got)
	}
}
