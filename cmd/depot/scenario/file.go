// Package scenario runs scenario files: a package's transactions, in throwaway datasets, through the
// runner that production uses.
package scenario

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/yamldoc"
)

// File is a scenario file as it is written.
type File struct {
	// Package is a YAML file or a folder of them, relative to this file.
	Package string `json:"package,omitzero"`
	// Datasets stands in place of Package where names matter, or where there are several.
	Datasets  []Dataset  `json:"datasets,omitempty"`
	Scenarios []Scenario `json:"scenarios"`

	path  string
	place yamldoc.Place
}

// Dataset is a package under the name by which actions and other packages know it.
type Dataset struct {
	ID      string         `json:"id,omitzero"`
	Name    string         `json:"name"`
	Package string         `json:"package"`
	Naming  catalog.Naming `json:"naming,omitzero"`
}

// Scenario is steps that start from empty tables.
type Scenario struct {
	Name string `json:"name"`
	// Files gives, for an S3 URI, the local file or folder that stands in for it.
	Files map[string]string `json:"files,omitempty"`
	Steps []Step            `json:"steps"`
}

// Step is one of SetContent, Transaction and Check.
type Step struct {
	// Dataset defaults to the file's first.
	Dataset    string  `json:"dataset,omitzero"`
	SetContent Content `json:"setContent,omitzero"`
	// Transaction is actions. They are parsed when they run, as a message's are, so a refusal can be expected.
	Transaction []jsontext.Value `json:"transaction,omitzero"`
	// ID names Transaction, so that a later REVERT can.
	ID string `json:"id,omitzero"`
	// ExpectError is the code with which Transaction must fail.
	ExpectError txn.Code `json:"expectError,omitzero"`
	// ExpectMore is the bad rows that the failure must list after its first, in order.
	ExpectMore []ExpectedRow `json:"expectMore,omitzero"`
	// ExpectCounts has an entry for each action of Transaction.
	ExpectCounts []ExpectedCounts `json:"expectCounts,omitzero"`
	// ExpectRejects is the rows that Transaction must store as rejects, in order.
	ExpectRejects []ExpectedRow `json:"expectRejects,omitzero"`
	// DryRun rolls Transaction back.
	DryRun bool    `json:"dryRun,omitzero"`
	Check  Content `json:"check,omitzero"`
}

// Content is the rows of whole tables, by schema name.
type Content map[string][]Row

// Row is values by property name.
type Row map[string]jsontext.Value

var scenariosKey = regexp.MustCompile(`(?m)^["']?scenarios["']?\s*:`)

// Load reads scenario files. From a folder it takes, at any depth, the YAML files that have scenarios.
// A mistake in a file is a *yamldoc.Error.
func Load(paths []string) ([]*File, error) {
	var files []*File
	for _, path := range paths {
		found, err := search(path)
		if err != nil {
			return nil, &yamldoc.Error{Message: err.Error()}
		}
		for _, path := range found {
			file := &File{path: path}
			if file.place, err = yamldoc.Read(path, file, nil); err != nil {
				return nil, err
			}
			if err := file.validate(); err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

func search(path string) (found []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	folder := os.DirFS(path)
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch extension := filepath.Ext(name); {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.IsDir() || extension != ".yaml" && extension != ".yml":
			return nil
		}
		text, err := fs.ReadFile(folder, name)
		if scenariosKey.MatchString(strings.TrimPrefix(string(text), "\uFEFF")) {
			found = append(found, filepath.Join(path, name))
		}
		return err
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("no YAML file in %s has scenarios", path)
	}
	return found, err
}

func (f *File) validate() error {
	switch {
	case (f.Package == "") == (len(f.Datasets) == 0):
		return f.place.Errorf("a scenario file needs a package, or else a list of datasets")
	case len(f.Scenarios) == 0:
		return f.place.Key("scenarios").Errorf("the file has no scenarios")
	}
	for i, dataset := range f.Datasets {
		if dataset.Name == "" || dataset.Package == "" {
			return f.place.Key("datasets").Index(i).Errorf("a dataset needs a name and a package")
		}
	}
	for i, scenario := range f.Scenarios {
		if err := f.validateScenario(scenario, f.placeOf(i)); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) validateScenario(scenario Scenario, at yamldoc.Place) error {
	if scenario.Name == "" || len(scenario.Steps) == 0 {
		return at.Errorf("a scenario needs a name and steps")
	}
	for _, uri := range slices.Sorted(maps.Keys(scenario.Files)) {
		if key, ok := strings.CutPrefix(uri, "s3://"); !ok || !filepath.IsLocal(key) {
			return at.Key("files").Key(uri).Errorf("%q is not an S3 URI such as s3://bucket/path", uri)
		}
		if _, err := os.Stat(f.resolve(scenario.Files[uri])); err != nil {
			return at.Key("files").Key(uri).Errorf("%v", err)
		}
	}
	for i := range scenario.Steps {
		if err := scenario.Steps[i].validate(at.Key("steps").Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Step) validate(at yamldoc.Place) error {
	switch {
	case min(len(s.SetContent), 1)+min(len(s.Transaction), 1)+min(len(s.Check), 1) != 1:
		return at.Errorf("a step has exactly one of setContent, transaction and check, and it is not empty")
	case s.DryRun && len(s.Transaction) == 0:
		return at.Key("dryRun").Errorf("dryRun belongs beside a transaction")
	case s.ExpectCounts != nil && (len(s.ExpectCounts) != len(s.Transaction) || s.ExpectError != ""):
		return at.Key("expectCounts").Errorf("expectCounts has one entry for each action of a transaction that succeeds; {} expects nothing")
	case s.ID != "" && len(s.Transaction) == 0:
		return at.Key("id").Errorf("id belongs beside a transaction")
	case s.ExpectRejects != nil && (len(s.Transaction) == 0 || s.ExpectError != "" || s.DryRun):
		return at.Key("expectRejects").Errorf("expectRejects belongs beside a transaction that commits")
	case s.ExpectMore != nil && s.ExpectError == "":
		return at.Key("expectMore").Errorf("expectMore belongs beside expectError")
	case s.ExpectError == "":
		return nil
	case len(s.Transaction) == 0:
		return at.Key("expectError").Errorf("expectError belongs beside a transaction")
	}
	if err := txn.OneOf(&s.ExpectError, string(s.ExpectError), txn.Codes); err != nil {
		return at.Key("expectError").Errorf("%v", err)
	}
	return nil
}

func (f *File) placeOf(scenario int) yamldoc.Place { return f.place.Key("scenarios").Index(scenario) }

func (f *File) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}
