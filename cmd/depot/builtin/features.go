package builtin

import (
	"bytes"
	"crypto/rand"
	"embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/depot/depot/cmd/depot/scenario"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

//go:embed scenarios
var embedded embed.FS

// largeRows is enough to pass both engines' limits for rows that travel with the block.
const largeRows = 3000

// The statements that show which way rows went. A block reads an INPUT table only if a stage filled it.
var (
	readsCopiedRows = regexp.MustCompile(`FROM pg_temp\.depot_input_`)
	readsStagedRows = regexp.MustCompile(`(?s)BEGIN TRANSACTION.*INPUT_\d`)
)

// loader writes the embedded files to a folder, since scenarios and packages are read from disk.
type loader struct {
	folder    string
	templates *template.Template
	features  []feature
	// err is the first failure. Nothing is done after it.
	err error
}

// load gives the features that the target's engine has, in the order of the report.
func load(folder string, options Options) ([]feature, error) {
	templates, err := template.New("").Delims("<<", ">>").ParseFS(embedded, "scenarios/*")
	l := &loader{folder: folder, templates: templates, err: err}
	for _, name := range []string{"items.yaml", "sales.yaml"} {
		l.render(name, name, nil)
	}
	l.add(feature{}, "operations.yaml", "operations.yaml", nil)
	l.add(feature{}, "sql_operations.yaml", "sql_operations.yaml", nil)
	for _, sample := range samples {
		l.render("columns.yaml", sample.Kind.String()+"_package.yaml", []typeSample{sample})
		l.add(feature{}, "type.yaml", sample.Kind.String()+".yaml", sample)
	}
	l.addStaging(options)
	l.add(feature{}, "behaviour.yaml", "behaviour.yaml", nil)
	return l.features, l.err
}

// stagingData fills staging.yaml and external.yaml.
type stagingData struct {
	Name, URI string
	Format    txn.Format
	Rows      int
	Samples   []typeSample
}

func (l *loader) addStaging(options Options) {
	l.render("columns.yaml", "all_types.yaml", samples)
	small, large, sends := "inline", "COPY", readsCopiedRows
	onSnowflake := options.Target.Executor.Type == catalog.Snowflake
	if onSnowflake {
		small, large, sends = "bound values", "internal stage", readsStagedRows
	}
	l.addRows(small, "small", 2, nil)
	l.addRows(large, "large", largeRows, sends)
	l.add(feature{}, "table.yaml", "table.yaml", stagingData{Samples: samples})
	if !onSnowflake {
		return
	}
	for _, format := range []txn.Format{txn.JSON, txn.Parquet} {
		name := "staging: external stage, " + string(format)
		if len(options.Stages) == 0 {
			l.features = append(l.features, feature{name: name, skip: "no location of this executor has `stages`"})
		}
		for i, root := range slices.Sorted(maps.Keys(options.Stages)) {
			// The underscore hides the folder from loads of the folders above it.
			stage := &externalStage{name: options.Stages[root], root: root, scratch: storage.Folder(root) + "_depot_test_" + strings.ToLower(rand.Text()[:16]) + "/"}
			data := stagingData{Name: name + ", " + stage.name, URI: stage.scratch + "rows", Format: format, Samples: samples}
			l.add(feature{sends: readsStagedRows, stage: stage}, "external.yaml", fmt.Sprintf("external_%s_%d.yaml", format, i), data)
		}
	}
}

func (l *loader) addRows(way, file string, rows int, sends *regexp.Regexp) {
	data := stagingData{Name: "staging: " + way, URI: file + ".json", Rows: rows, Samples: samples}
	l.render("rows.json", data.URI, data)
	l.add(feature{sends: sends}, "staging.yaml", file+".yaml", data)
}

func (l *loader) render(source, name string, data any) {
	var text bytes.Buffer
	if l.err == nil {
		l.err = l.templates.ExecuteTemplate(&text, source, data)
	}
	if l.err == nil {
		l.err = os.WriteFile(filepath.Join(l.folder, name), text.Bytes(), 0o600)
	}
}

// add renders a scenario file, and adds a copy of f for each scenario in it.
func (l *loader) add(f feature, source, name string, data any) {
	l.render(source, name, data)
	if l.err != nil {
		return
	}
	var files []*scenario.File
	files, l.err = scenario.Load([]string{filepath.Join(l.folder, name)})
	for _, file := range files {
		for i, s := range file.Scenarios {
			f.name, f.file, f.index = s.Name, file, i
			l.features = append(l.features, f)
		}
	}
}
