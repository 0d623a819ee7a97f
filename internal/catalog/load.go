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
	return cmp.Or(
		checkPositive(given.ShutdownGrace, at, "shutdownGrace"),
		checkPositive(given.Timeout, at, "timeout"),
		checkPositive(given.Retention, at, "retention"),
		checkAddress(l.catalog.Worker.Listen, at),
	)
}

// checkPositive refuses a zero that was written out, which would otherwise pass for the default.
func checkPositive(d Duration, section yamldoc.Place, key string) error {
	if d.Duration < 0 || d.Duration == 0 && section.Key(key).Exists() {
		return section.Key(key).Errorf("%s must be longer than 0s", key)
	}
	return nil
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

// message is a look-up's error without its code, which means nothing in a config.
func message(err error) string {
	_, text, _ := strings.Cut(err.Error(), ": ")
	return text
}

func suggestKey[V any](name string, known map[string]V) string {
	return txn.Suggest(name, slices.Sorted(maps.Keys(known)))
}
