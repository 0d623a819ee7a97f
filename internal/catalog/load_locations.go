package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/depot/depot/internal/yamldoc"
)

func (l loader) loadLocations() error {
	names, section := slices.Sorted(maps.Keys(l.config.Locations)), l.root.Key("locations")
	for _, name := range names {
		given := l.config.Locations[name]
		if given.Type != Composite {
			if err := l.loadLocation(name, given, section.Key(name)); err != nil {
				return err
			}
		}
	}
	for _, name := range names {
		given, at := l.config.Locations[name], section.Key(name)
		switch {
		case given.Type != Composite:
		case l.locations[given.Primary] == nil || l.locations[given.Secondary] == nil || given.Primary == given.Secondary:
			return at.Errorf("location %s needs a primary and a secondary: two different locations that are not composite", name)
		case given.Executor != "" || len(given.DataLocations)+len(given.ExportLocations)+len(given.Stages) > 0:
			return at.Errorf("location %s takes its executor and S3 places from its primary: set them on %s", name, given.Primary)
		}
	}
	return nil
}

func (l loader) loadLocation(name string, given LocationConfig, at yamldoc.Place) (err error) {
	switch {
	case given.Type == "":
		return at.Errorf("location %s needs a type: postgres, aurora, snowflake or composite", name)
	case given.Primary != "" || given.Secondary != "":
		return at.Errorf("only a composite location has a primary and a secondary")
	case len(given.Stages) > 0 && given.Type != Snowflake:
		return at.Key("stages").Errorf("only a Snowflake location has stages")
	}
	if err := cmp.Or(
		checkFolders(given.DataLocations, at.Key("dataLocations")),
		checkFolders(given.ExportLocations, at.Key("exportLocations")),
		checkFolders(slices.Sorted(maps.Keys(given.Stages)), at.Key("stages")),
	); err != nil {
		return err
	}
	location := &Location{Name: name, Engine: given.Type, DataLocations: given.DataLocations, ExportLocations: given.ExportLocations, Stages: given.Stages}
	if given.Executor != "" {
		location.Executor, err = l.executor(given.Executor, given.Type, at.Key("executor"))
	}
	l.locations[name] = location
	l.catalog.Locations = append(l.catalog.Locations, location)
	return err
}

func checkFolders(folders []string, at yamldoc.Place) error {
	for i, folder := range folders {
		path, ok := strings.CutPrefix(folder, "s3://")
		if !ok || path == "" || path[0] == '/' || strings.HasSuffix(path, "*") {
			return at.Index(i).Errorf("%q is not an S3 folder such as s3://bucket/path/", folder)
		}
	}
	return nil
}
