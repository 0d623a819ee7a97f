package main

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"

	"github.com/google/uuid"

	"github.com/depot/depot/dialect/engines"
	"github.com/depot/depot/internal/awsconfig"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

// app is the flags and the parts that every command shares.
type app struct {
	configPath string
	forceJSON  bool
	verbose    bool
	// started is true once the command line has been accepted.
	started bool

	catalog *catalog.Catalog
	runner  *runner.Runner
}

func (a *app) configFile() string {
	return cmp.Or(a.configPath, os.Getenv("DEPOT_CONFIG"), "depot.yaml")
}

// loadConfig sets a.catalog.
func (a *app) loadConfig() (err error) {
	path := a.configFile()
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return usagef("there is no config at %s: name one with --config, or write one with depot init", path)
	}
	a.catalog, err = catalog.Load(path)
	return err
}

// open sets a.catalog and a.runner. The options may leave out the store, the engines and the log.
func (a *app) open(options runner.Options) error {
	if a.catalog == nil {
		if err := a.loadConfig(); err != nil {
			return err
		}
	}
	options.Store = cmp.Or(options.Store, storage.New(awsconfig.Load))
	options.Log = cmp.Or(options.Log, a.logger(slog.LevelError))
	options.Connect = engines.Connector(a.catalog.Worker.Concurrency, awsconfig.Load)
	a.runner = runner.New(a.catalog, options)
	for _, executor := range a.catalog.Executors {
		if _, err := a.runner.Engines.Get(executor); err != nil {
			return usageError{err}
		}
	}
	return nil
}

func (a *app) close() {
	if a.runner != nil {
		a.runner.Close()
	}
}

// logger writes to standard error, from the level up unless --verbose is set: text on a terminal, else JSON.
func (a *app) logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if a.verbose {
		options.Level = slog.LevelDebug
	}
	if a.watched(os.Stderr) {
		return slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, options))
}

// readBody reads a request from a file or, for "-", from standard input.
func readBody(path string) (body []byte, err error) {
	if path == "-" {
		body, err = io.ReadAll(os.Stdin)
	} else {
		body, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, usageError{err}
	}
	return body, nil
}

// readSubmission reads a request as a new message. One that cannot be parsed has its Refusal set.
func readSubmission(path string) (runner.Submission, error) {
	body, err := readBody(path)
	if err != nil {
		return runner.Submission{}, err
	}
	submission := runner.Submission{Message: uuid.NewString()}
	submission.Request, submission.Refusal = txn.Parse(body)
	submission.Request.ID = cmp.Or(submission.Request.ID, submission.Message)
	return submission, nil
}
