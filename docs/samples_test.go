package docs_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/cmd/depot/scenario"
	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/engines"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/yamldoc"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/schematest"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

var (
	// fileName is the first line of a package that its page's config uses, and that loads only with that.
	fileName = regexp.MustCompile(`^# (\S+\.yaml)\n`)
	variable = regexp.MustCompile(`\$\{(\w+)\}`)
)

// TestSamples loads each block that is tagged, as in ```yaml config, and checks it against its JSON Schema.
func TestSamples(t *testing.T) {
	for _, page := range pages() {
		blocks := fence.FindAllStringSubmatch(read(page), -1)
		hasConfig := slices.ContainsFunc(blocks, func(block []string) bool { return block[2] == "config" })
		for _, block := range blocks {
			kind, text := block[2], block[3]
			if kind == "" {
				continue
			}
			t.Run(filepath.Base(page)+"/"+kind, func(t *testing.T) {
				if kind == "action" {
					kind, text = "request", requestOf(text)
				}
				path := write(t, filepath.Join(t.TempDir(), "sample.yaml"), text)
				if err := schematest.Validate(t, "../schema", kind, path); err != nil {
					t.Error(err)
				}
				var err error
				switch {
				case kind == "config":
					err = loadConfig(t, path, blocks)
				case kind == "package" && !(hasConfig && fileName.MatchString(text)):
					err = deployPackage(t, path)
				case kind == "scenario":
					err = os.CopyFS(filepath.Dir(path), os.DirFS("../examples/petstore"))
					if err == nil {
						_, err = scenario.Load([]string{path})
					}
				case kind == "request":
					err = resolve(t, text)
				case kind == "result":
					err = json.Unmarshal([]byte(text), new(txn.Result), json.RejectUnknownMembers(true))
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func requestOf(action string) string {
	return `{"dataset": "sample.source", "includeActionResults": true, "actions": [` + action + `]}`
}

// loadConfig gives the config the packages that its page names and, for the others, one with its triggers' targets.
func loadConfig(t *testing.T, path string, blocks [][]string) error {
	for _, found := range variable.FindAllStringSubmatch(read(path), -1) {
		t.Setenv(found[1], "1")
	}
	var text jsontext.Value
	var config struct {
		Datasets []struct{ Package string }
		Triggers []struct{ Actions []struct{ Target string } }
	}
	if _, err := yamldoc.Read(path, &text, nil); err != nil {
		return err
	} else if err := json.Unmarshal(text, &config, json.MatchCaseInsensitiveNames(true)); err != nil {
		return err
	}
	standIn := map[string]struct{}{"petstore.Dog": {}}
	for _, trigger := range config.Triggers {
		for _, action := range trigger.Actions {
			standIn[action.Target] = struct{}{}
		}
	}
	delete(standIn, "")
	for _, dataset := range config.Datasets {
		if !filepath.IsLocal(dataset.Package) {
			return fmt.Errorf("the package %s is not beside the config", dataset.Package)
		}
		file := filepath.Join(filepath.Dir(path), dataset.Package)
		if filepath.Ext(file) != ".yaml" {
			file = filepath.Join(file, "placeholder.yaml")
		}
		write(t, file, string(must(json.Marshal(standIn))))
	}
	for _, block := range blocks {
		if name := fileName.FindStringSubmatch(block[3]); name != nil && block[2] == "package" {
			write(t, filepath.Join(filepath.Dir(path), name[1]), block[3])
		}
	}
	_, err := catalog.Load(path)
	return err
}

// catalogOf puts a package on Postgres as the dataset sample.source.
func catalogOf(t *testing.T, pkg, dsn string) *catalog.Catalog {
	t.Helper()
	c, err := catalog.New(catalog.Config{
		Executors: map[string]*catalog.Executor{"main": {Type: catalog.Postgres, DSN: catalog.Secret(dsn)}},
		Locations: map[string]catalog.LocationConfig{"shop": {Type: catalog.Postgres, Executor: "main", ExportLocations: []string{"s3://out/"}}},
		Datasets:  []catalog.DatasetConfig{{Name: "sample.source", Location: "shop", Package: pkg}},
	}, ".")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func runnerOf(t *testing.T, c *catalog.Catalog, buckets string) *runner.Runner {
	r := runner.New(c, runner.Options{Store: storage.Local(buckets), Connect: engines.Connector(1, nil)})
	t.Cleanup(r.Close)
	return r
}

// deployPackage has Postgres parse the package's SQL, unless it needs a table that the page does not make.
func deployPackage(t *testing.T, path string) error {
	c := catalogOf(t, path, harness.Postgres(t))
	if slices.ContainsFunc(c.Datasets[0].Schemas, func(s *catalog.Schema) bool { return s.Bound }) {
		return nil
	}
	_, err := control.New(runnerOf(t, c, t.TempDir())).Deploy(t.Context(), dialect.DeployOptions{})
	return err
}

// resolve takes each action as far as the petstore example allows. Samples may name other schemas and buckets.
func resolve(t *testing.T, text string) error {
	request, err := txn.Parse([]byte(text))
	petstore := catalogOf(t, "../examples/petstore/schemas", "unused")
	for _, action := range request.Actions {
		_, refusal := planner.Resolve(petstore, txn.Request{Dataset: txn.DatasetRef{ID: "sample.source"}, Actions: []txn.Action{action}}, planner.LocalFilesToo)
		if strings.HasPrefix(fmt.Sprint(refusal), string(txn.InvalidRequest)) {
			err = errors.Join(err, refusal)
		}
	}
	return err
}
