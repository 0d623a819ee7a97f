// Package scaffold drafts a first config, package and request from a sample file or an existing table.
package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// DSNVariable is where the config looks for its connection string, so that no password is written down.
const DSNVariable = "DATABASE_URL"

// Project is one schema, and an action that loads it.
type Project struct {
	Dataset string
	Schema  string
	// Notes are the choices that the user should know of.
	Notes []string

	naming     catalog.Naming
	kind       catalog.Kind
	table      string // for a bound object
	key        []string
	properties []value.Field
	action     txn.Action
}

func (p *Project) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Files are the paths that Write wrote.
type Files struct {
	Config  string `json:"config"`
	Package string `json:"package"`
	Request string `json:"request"`
}

// Write writes the config, and the package and the request beside it: all three or none, and over no file.
func (p *Project) Write(configPath string) (files Files, err error) {
	folder, pkg := filepath.Dir(configPath), "schemas/"+catalog.LowerSnake.Render(p.Schema)+".yaml"
	files = Files{configPath, filepath.Join(folder, pkg), filepath.Join(folder, "request.json")}
	p.action.Target = p.Schema
	request, err := json.Marshal(txn.Request{Dataset: txn.DatasetRef{ID: p.Dataset}, Actions: []txn.Action{p.action}, IncludeActionResults: true},
		jsontext.WithIndent("  "), json.Deterministic(true))
	if err != nil {
		return files, err
	}
	var written []string
	defer func() {
		if err != nil {
			for _, path := range written {
				_ = os.Remove(path) // the first error is the one to report
			}
		}
	}()
	for _, file := range [][2]string{{files.Config, p.config(pkg)}, {files.Request, string(request) + "\n"}, {files.Package, p.pkg()}} {
		if err := create(file[0], file[1]); errors.Is(err, fs.ErrExist) {
			return files, fmt.Errorf("%s already exists, and init replaces nothing: move it, or name a new folder with --config FOLDER/depot.yaml", file[0])
		} else if err != nil {
			return files, err
		}
		written = append(written, file[0])
	}
	return files, p.check(files.Package)
}

func create(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// check loads the package, since its names may come from flags.
func (p *Project) check(pkg string) error {
	_, err := catalog.New(catalog.Config{
		Locations: map[string]catalog.LocationConfig{"main": {Type: catalog.Postgres}},
		Datasets:  []catalog.DatasetConfig{{Name: p.Dataset, Location: "main", Package: pkg, Naming: p.naming}},
	}, ".")
	return err
}

func (p *Project) config(pkg string) string {
	readable := "# dataLocations: [s3://bucket/folder/]"
	if uri := p.action.LocationURI; strings.HasPrefix(uri, "s3://") {
		readable = "dataLocations: [" + scalar(uri[:strings.LastIndexByte(uri, '/')+1]) + "]"
	}
	return fmt.Sprintf(`executors:
  main:
    type: postgres
    dsn: ${%s}

locations:
  main:
    type: postgres
    executor: main
    # The only S3 folders that actions may read. depot run also reads local files.
    %s

datasets:
  - name: %s
    location: main
    package: ./%s # a file, or a folder of them
    naming: %s

# depot worker takes requests from here.
# queue:
#   url: ${QUEUE_URL}
#   resultsUrl: ${RESULTS_URL}
`, DSNVariable, readable, scalar(p.Dataset), pkg, cmp.Or(p.naming, catalog.LowerSnake))
}

func (p *Project) pkg() string {
	lines := []string{scalar(p.Schema) + ":"}
	parts := slices.Clone(p.key)
	switch {
	case p.kind == catalog.Record:
		lines = append(lines, "  type: record")
	case p.table != "":
		for i, name := range p.key {
			parts[i] = scalar(name)
		}
		lines = append(lines, "  table: "+scalar(p.table), "  key: ["+strings.Join(parts, ", ")+"]")
	case len(p.key) > 0:
		for i, name := range p.key {
			parts[i] = "this." + name
		}
		lines = append(lines, "  id: {expression: "+scalar(strings.Join(parts, " + '"+keySeparator+"' + "))+"}")
	}
	if len(p.properties) == 0 {
		return strings.Join(append(lines, "  properties: {}\n"), "\n")
	}
	lines = append(lines, "  properties:")
	for _, property := range p.properties {
		lines = append(lines, "    "+scalar(property.Name)+": "+renderType(property))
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

func renderType(f value.Field) string {
	var details string
	switch t := f.Type; {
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
