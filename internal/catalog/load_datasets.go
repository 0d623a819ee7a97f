package catalog

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/depot/depot/internal/yamldoc"
)

// loadDatasets declares every dataset's schemas before it links any, since one may use another's.
func (l loader) loadDatasets() error {
	section := l.root.Key("datasets")
	if len(l.config.Datasets) == 0 {
		return section.Errorf("the config has no datasets")
	}
	var compilers []*compiler
	for i, given := range l.config.Datasets {
		c, err := l.declareDataset(given, section.Index(i))
		if err != nil {
			return err
		}
		compilers = append(compilers, c)
		l.catalog.Datasets = append(l.catalog.Datasets, c.dataset)
		l.catalog.byName[c.dataset.ID], l.catalog.byName[c.dataset.Name] = c.dataset, c.dataset
	}
	for _, c := range compilers {
		if err := c.link(l.catalog); err != nil {
			return err
		}
	}
	ordered, cycle := topologicalSort(l.catalog.Datasets, (*Dataset).uses)
	if cycle != nil {
		at := section.Index(slices.Index(l.catalog.Datasets, cycle[0]))
		return at.Errorf("datasets use each other in a cycle: %s", chain(cycle, func(d *Dataset) string { return d.Name }))
	}
	l.catalog.Datasets = ordered
	return nil
}

func (l loader) declareDataset(given DatasetConfig, at yamldoc.Place) (*compiler, error) {
	location, known := l.config.Locations[given.Location]
	switch {
	case given.Name == "" || given.Package == "" || given.Location == "":
		return nil, at.Errorf("a dataset needs a name, a location and a package")
	case strings.ContainsFunc(given.ID+given.Name+given.SQLName, func(r rune) bool { return r == '/' || unicode.IsControl(r) }):
		return nil, at.Errorf("a dataset's id and names cannot hold a slash or a control character")
	case !known:
		return nil, at.Key("location").Errorf("no location is named %q%s", given.Location, suggestKey(given.Location, l.config.Locations))
	}
	dataset, err := l.placeDataset(given, cmp.Or(location.Primary, given.Location), at)
	if err != nil {
		return nil, err
	}
	if err := l.chooseExecutors(dataset, given.Executors, at.Key("executors")); err != nil {
		return nil, err
	}
	if location.Type == Composite {
		dataset.Secondary, err = l.placeDataset(given, location.Secondary, at)
		if err != nil {
			return nil, err
		}
	}
	dataset.PackagePath = l.path(given.Package)
	pkg, err := readPackage(dataset.PackagePath, at.Key("package"))
	if err != nil {
		return nil, err
	}
	dataset.Fingerprint, err = pkg.fingerprint(dataset)
	if err != nil {
		return nil, at.Key("package").Errorf("%v", err)
	}
	c := &compiler{source: pkg, dataset: dataset, structs: map[string]structure{}}
	return c, c.declare()
}

// home is where a dataset keeps its tables.
type home struct {
	location *Location
	sqlName  string
}

// placeDataset names a dataset on one location, and makes sure that no other has those names.
func (l loader) placeDataset(given DatasetConfig, location string, at yamldoc.Place) (*Dataset, error) {
	d := &Dataset{ID: cmp.Or(given.ID, given.Name), Name: given.Name, Location: l.locations[location], byName: map[string]*Schema{}}
	engine := d.Location.Engine
	d.Naming = cmp.Or(given.Naming, engine.defaultNaming())
	d.SQLName = cmp.Or(given.SQLName, d.Naming.qualified(given.Name))
	if engine == Snowflake && d.Naming == UpperSnake {
		d.SQLName = engine.Fold(d.SQLName)
	}
	if len(d.SQLName) > engine.longestName() {
		return nil, at.Errorf("%s is longer than the %d bytes that %s allows: set a shorter sqlName", d.SQLName, engine.longestName(), engine)
	}
	other := cmp.Or(l.catalog.byName[d.ID], l.catalog.byName[d.Name])
	if other != nil {
		return nil, at.Errorf("datasets %s and %s share an id or a name", other.Name, d.Name)
	}
	own := home{d.Location, d.SQLName}
	if other, taken := l.homes[own]; taken {
		return nil, at.Errorf("datasets %s and %s would both be %s in the database: give one a sqlName", other.Name, d.Name, d.SQLName)
	}
	l.homes[own] = d
	return d, nil
}

func (l loader) chooseExecutors(d *Dataset, choices []ExecutorChoice, at yamldoc.Place) error {
	d.executors = map[Purpose]*Executor{}
	for i, choice := range choices {
		executor, err := l.executor(choice.Executor, d.Location.Engine, at.Index(i).Key("executor"))
		if err != nil {
			return err
		}
		if len(choice.Purposes) == 0 {
			return at.Index(i).Errorf("say which purposes executor %s is for: API, ROLLUP or DEPLOYMENT", executor.Name)
		}
		for _, purpose := range choice.Purposes {
			if d.executors[purpose] != nil {
				return at.Index(i).Errorf("the purpose %s has two executors", purpose)
			}
			d.executors[purpose] = executor
		}
	}
	return nil
}

func (d *Dataset) uses() []*Dataset {
	var others []*Dataset
	for _, schema := range d.Schemas {
		for _, used := range schema.Uses {
			if used.Dataset != d {
				others = append(others, used.Dataset)
			}
		}
	}
	return others
}

// topologicalSort puts each item after those that it uses. Where it cannot, it gives the cycle, first item repeated last.
func topologicalSort[T comparable](items []T, uses func(T) []T) (ordered, cycle []T) {
	var path []T
	done := map[T]bool{} // false while the item is on the path
	var visit func(item T)
	visit = func(item T) {
		finished, seen := done[item]
		if cycle != nil || finished {
			return
		} else if seen {
			cycle = append(slices.Clone(path[slices.Index(path, item):]), item)
			return
		}
		path, done[item] = append(path, item), false
		for _, used := range uses(item) {
			visit(used)
		}
		path, done[item], ordered = path[:len(path)-1], true, append(ordered, item)
	}
	for _, item := range items {
		visit(item)
	}
	return ordered, cycle
}

func chain[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return strings.Join(names, " -> ")
}
