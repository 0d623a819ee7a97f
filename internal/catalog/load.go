package catalog

import (
	"cmp"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/yamldoc"
)

// Load reads a config and its packages. A mistake in them is a *yamldoc.Error, with the file and line.
func Load(path string) (*Catalog, error) {
	var config Config
	root, err := yamldoc.Read(path, &config, expandEnvironment)
	if err != nil {
		return nil, err
	}
	return build(config, filepath.Dir(path), root)
}

// New is Load for a config that a program made. Its paths are relative to folder.
func New(config Config, folder string) (*Catalog, error) {
	return build(config, folder, yamldoc.Place{})
}

// loader checks a Config, section by section, into a Catalog.
type loader struct {
	config    Config
	folder    string
	root      yamldoc.Place
	catalog   *Catalog
	executors map[string]*Executor
	locations map[string]*Location
	homes     map[home]*Dataset
}

func build(config Config, folder string, root yamldoc.Place) (*Catalog, error) {
	l := loader{
		config: config, folder: folder, root: root, catalog: &Catalog{Queue: config.Queue, byName: map[string]*Dataset{}},
		executors: map[string]*Executor{}, locations: map[string]*Location{}, homes: map[home]*Dataset{},
	}
	for _, section := range []func() error{l.loadWorker, l.loadAPI, l.loadExecutors, l.loadLocations, l.loadDatasets, l.loadTriggers} {
		if err := section(); err != nil {
			return nil, err
		}
	}
	return l.catalog, nil
}

func (l loader) path(relative string) string {
	if relative == "" || filepath.IsAbs(relative) {
		return relative
	}
	return filepath.Join(l.folder, relative)
}

func (l loader) loadWorker() error {
	given, at := l.config.Worker, l.root.Key("worker")
	l.catalog.Worker = Worker{
		Concurrency:   cmp.Or(given.Concurrency, 8),
		Listen:        cmp.Or(given.Listen, "127.0.0.1:9464"),
		ShutdownGrace: cmp.Or(given.ShutdownGrace, Duration{25 * time.Second}),
		Timeout:       cmp.Or(given.Timeout, Duration{6 * time.Hour}),
		Retention:     cmp.Or(given.Retention, Duration{720 * time.Hour}),
	}
	if given.Concurrency < 0 || given.Concurrency == 0 && at.Key("concurrency").Exists() {
		return at.Key("concurrency").Errorf("concurrency must be at least 1")
	}
	return checkAddress(l.catalog.Worker.Listen, at)
}

func (l loader) loadAPI() error {
	given, at := l.config.API, l.root.Key("api")
	if given == nil {
		return nil
	}
	if given.Token == "" {
		return at.Key("token").Errorf("the API needs a token")
	}
	l.catalog.API = &API{Listen: cmp.Or(given.Listen, "127.0.0.1:8080"), Token: given.Token}
	return checkAddress(l.catalog.API.Listen, at)
}

func checkAddress(address string, section yamldoc.Place) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return section.Key("listen").Errorf("listen must be host:port, such as 127.0.0.1:9464")
	}
	return nil
}

func (l loader) loadExecutors() error {
	for _, name := range slices.Sorted(maps.Keys(l.config.Executors)) {
		executor := *cmp.Or(l.config.Executors[name], &Executor{})
		executor.Name, executor.PrivateKeyFile = name, l.path(executor.PrivateKeyFile)
		problem := executor.problem()
		if problem != "" {
			return l.root.Key("executors").Key(name).Errorf("executor %s %s", name, problem)
		}
		l.executors[name] = &executor
		l.catalog.Executors = append(l.catalog.Executors, &executor)
	}
	return nil
}

func (e *Executor) problem() string {
	credentials := countSet(e.PrivateKeyFile, string(e.PrivateKey), string(e.Token), e.WorkloadIdentity)
	switch {
	case e.Type != Postgres && e.Type != Snowflake:
		return "needs a type: postgres or snowflake"
	case e.Type == Postgres && e.DSN == "":
		return "needs a dsn"
	case e.Type == Postgres && credentials+countSet(e.Account, e.User, e.Role, e.Warehouse) > 0:
		return "takes only dsn, password and iamAuth; the other keys are Snowflake's"
	case e.Type == Postgres:
		return ""
	case e.Password != "" || e.IAMAuth:
		return "takes no password or iamAuth: use privateKeyFile, privateKey, token or workloadIdentity"
	case e.DSN == "" && (e.Account == "" || e.User == "" && e.WorkloadIdentity == ""):
		return "needs an account and a user"
	case credentials > 1 || e.DSN == "" && credentials == 0:
		return "needs exactly one of privateKeyFile, privateKey, token and workloadIdentity"
	}
	return ""
}

func countSet(values ...string) int {
	return len(slices.DeleteFunc(values, func(v string) bool { return v == "" }))
}

func (l loader) executor(name string, engine Engine, at yamldoc.Place) (*Executor, error) {
	executor := l.executors[name]
	switch {
	case executor == nil:
		return nil, at.Errorf("no executor is named %q%s", name, suggestKey(name, l.executors))
	case executor.Type != engine:
		return nil, at.Errorf("executor %s is for %s, and the location is %s", name, executor.Type, engine)
	}
	return executor, nil
}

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

func (l loader) loadTriggers() error {
	named := map[string]bool{}
	for i, trigger := range l.config.Triggers {
		at := l.root.Key("triggers").Index(i)
		dataset, err := l.catalog.Dataset(trigger.Dataset)
		// A trigger that matches nothing would say nothing, so its likely mistakes are refused here.
		switch {
		case trigger.Name == "" || trigger.Bucket == "" || trigger.Dataset == "" || len(trigger.Actions) == 0:
			return at.Errorf("a trigger needs a name, a bucket, a dataset and actions")
		case named[trigger.Name]:
			return at.Key("name").Errorf("two triggers are named %q", trigger.Name)
		case strings.ContainsAny(trigger.Bucket, ":/"):
			return at.Key("bucket").Errorf("bucket is the bare name, with no s3:// and no folder: that goes in prefix")
		case strings.Contains(trigger.Prefix+trigger.Suffix, "*"):
			return at.Errorf("prefix and suffix are plain text, with no *")
		case strings.HasPrefix(trigger.Prefix, "/") || strings.HasPrefix(trigger.Prefix, "s3://"):
			return at.Key("prefix").Errorf("prefix is the start of a key, such as dogs/, with no s3:// or / before it")
		case err != nil:
			return at.Key("dataset").Errorf("%s", message(err))
		}
		for j, action := range trigger.Actions {
			if err := checkTriggered(action, dataset, at.Key("actions").Index(j)); err != nil {
				return err
			}
		}
		for _, other := range l.config.Triggers {
			if other.Name != trigger.Name && readsChangesOf(trigger, other) {
				return at.Key("prefix").Errorf("DMS trigger %s would also load the files of %s: set its prefix to one table's folder", trigger.Name, other.Name)
			}
		}
		named[trigger.Name] = true
	}
	l.catalog.Triggers = l.config.Triggers
	return nil
}

// readsChangesOf reports whether one DMS trigger's folder, which it reads at any depth, holds another's files.
// Files with no header could then fill the wrong table without an error.
func readsChangesOf(outer, inner Trigger) bool {
	readsAll := func(a txn.Action) bool { return a.Format == txn.DMS && a.LocationURI == "" && a.InputPattern == "" }
	folder := func(t Trigger) string { return strings.TrimSuffix(t.Bucket+"/"+t.Prefix, "/") + "/" }
	return slices.ContainsFunc(outer.Actions, readsAll) && slices.ContainsFunc(inner.Actions, readsAll) &&
		strings.HasPrefix(folder(inner), folder(outer)) &&
		(strings.HasSuffix(inner.Suffix, outer.Suffix) || strings.HasSuffix(outer.Suffix, inner.Suffix))
}

func checkTriggered(action txn.Action, dataset *Dataset, at yamldoc.Place) error {
	switch {
	case action.Operation == "":
		return at.Errorf("the action has no operation")
	case action.Format == txn.DMS && action.DeleteMissing:
		return at.Errorf("a DMS trigger reads only the new files, so deleteMissing would delete every other row")
	case action.Target == "":
		return nil
	}
	if _, err := dataset.Schema(action.Target); err != nil {
		return at.Key("target").Errorf("%s", message(err))
	}
	return nil
}

// message is a look-up's error without its code, which means nothing in a config.
func message(err error) string {
	_, text, _ := strings.Cut(err.Error(), ": ")
	return text
}

func suggestKey[V any](name string, known map[string]V) string {
	return txn.Suggest(name, slices.Sorted(maps.Keys(known)))
}
