package scaffold

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

const (
	packageFolder = "schemas"
	// DataFolder is where the export script writes, and the request for several tables reads.
	DataFolder = "data"
)

// Files are the paths that Write made or added to.
type Files struct {
	Config string `json:"config,omitzero"`
	// Package is one file, or the folder if several in it were written.
	Package string `json:"package,omitzero"`
	Request string `json:"request,omitzero"`
	// Export is a psql script that writes the files that the request reads.
	Export string `json:"export,omitzero"`
}

// Write saves the drafts and a request: all of them or nothing, and over no file.
func (p *Project) Write() (files Files, err error) {
	if len(p.drafts) == 0 {
		return files, nil
	}
	var changes changeSet
	defer func() {
		if err != nil {
			changes.undo()
		}
	}()
	folder := filepath.Dir(p.configPath)
	files.Request = filepath.Join(folder, "request.json")
	if p.existing == nil {
		files.Config = p.configPath
		if err := changes.create(files.Config, p.config()); err != nil {
			return files, err
		}
	} else {
		files.Request = freePath(folder, p.requestName(), ".request.json")
	}
	request, err := p.request()
	if err != nil {
		return files, err
	}
	if err := changes.create(files.Request, string(request)+"\n"); err != nil {
		return files, err
	}
	if p.bulk {
		files.Export = freePath(folder, "export", ".sql")
		if err := changes.create(files.Export, p.exportScript()); err != nil {
			return files, err
		}
	}
	for _, d := range p.drafts {
		if files.Package, err = p.writeSchema(&changes, d); err != nil {
			return files, err
		}
	}
	if len(p.drafts) > 1 {
		files.Package = p.packagePath
	}
	if len(changes.edited) == 0 {
		p.Created = changes.files
	}
	return files, p.check()
}

func (p *Project) writeSchema(changes *changeSet, d *draft) (path string, err error) {
	name := catalog.LowerSnake.Render(d.name)
	info, err := os.Stat(p.packagePath)
	switch {
	case p.existing == nil:
		path = filepath.Join(p.packagePath, name+".yaml")
	case err != nil:
		return "", err
	case d.extends != nil:
		path = d.extends.File
		return path, changes.edit(path, func(text string) (string, error) { return addProperties(text, d.name, d.properties) })
	case info.IsDir():
		path = freePath(p.packagePath, name, ".yaml")
	default:
		return p.packagePath, changes.edit(p.packagePath, func(text string) (string, error) { return addSchema(text, d.yaml()), nil })
	}
	return path, changes.create(path, d.yaml())
}

// check loads the package, since its names may come from flags.
func (p *Project) check() (err error) {
	if p.existing != nil {
		_, err = catalog.Load(p.configPath)
		return err
	}
	_, err = catalog.New(catalog.Config{
		Locations: map[string]catalog.LocationConfig{"main": {Type: catalog.Postgres}},
		Datasets:  []catalog.DatasetConfig{{Name: p.dataset, Location: "main", Package: p.packagePath, Naming: p.naming}},
	}, ".")
	return err
}

func (p *Project) requestName() string {
	if p.bulk {
		return "tables"
	}
	return catalog.LowerSnake.Render(p.drafts[0].name)
}

func (p *Project) request() ([]byte, error) {
	action := p.drafts[0].action
	action.Target = p.drafts[0].name
	if p.bulk {
		// In one action the foreign keys are checked at the end, so even a cycle of them loads.
		action = txn.Action{Operation: txn.Upsert, LocationURI: DataFolder, Format: txn.CSV, PathFormat: txn.PathSchema}
		// Postgres writes no totals, so a last row that looks like one is data.
		action.FormatOptions.FooterRows = new(0)
	}
	return json.Marshal(txn.Request{Dataset: txn.DatasetRef{ID: p.dataset}, Actions: []txn.Action{action}, IncludeActionResults: true},
		jsontext.WithIndent("  "), json.Deterministic(true))
}

func (p *Project) exportScript() string {
	lines := []string{
		"-- For psql. Writes each table as CSV, all from one snapshot.",
		`\set ON_ERROR_STOP on`,
		`\encoding UTF8`,
		"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;",
		"SET LOCAL DateStyle = ISO;",
	}
	for _, d := range p.drafts {
		folder := DataFolder + "/" + strings.ReplaceAll(d.name, ".", "/")
		lines = append(lines, `\! mkdir -p `+folder, "COPY ("+d.query+`) TO STDOUT CSV HEADER \g `+folder+"/rows.csv")
	}
	return strings.Join(lines, "\n") + "\nCOMMIT;\n"
}

func (p *Project) config() string {
	readable := "# dataLocations: [s3://bucket/folder/]"
	if uri := p.drafts[0].action.LocationURI; strings.HasPrefix(uri, "s3://") {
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
    package: ./%s # a folder of files, or one file
    naming: %s

# depot worker takes requests from here.
# queue:
#   url: ${QUEUE_URL}
#   resultsUrl: ${RESULTS_URL}
`, DSNVariable, readable, scalar(p.dataset), packageFolder, cmp.Or(p.naming, catalog.LowerSnake))
}
