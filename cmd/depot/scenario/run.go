package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/yamldoc"
)

// Target is the database in which the throwaway datasets are made.
type Target struct {
	Executor *catalog.Executor
	Connect  func(*catalog.Executor) (dialect.Engine, error)
	// Store, if set, is used in place of the emulated S3, and Stages are the Snowflake stages that read it.
	Store  *storage.Store
	Stages map[string]string
	// Explain fills in the SQL of a failure.
	Explain bool
}

// Outcome is how one scenario went.
type Outcome struct {
	File   string `json:"file"`
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// Failure is the lines that say where the scenario stopped and why, with the diff of a check.
	Failure []string `json:"failure,omitempty"`
	// SQL is that of the last transaction of a scenario that failed, if the target asks for it.
	SQL string `json:"-"`
}

// SetUpError means that a scenario's throwaway datasets could not be made, so none of its steps ran.
type SetUpError struct {
	File string
	Err  error
}

func (e *SetUpError) Error() string { return "setting up " + e.File + ": " + e.Err.Error() }

func (e *SetUpError) Unwrap() error { return e.Err }

// Run runs the file's scenarios in order, and reports each as it ends. A scenario that fails is an outcome.
// An error is a mistake in a package (a *yamldoc.Error), a database that cannot be used, or the end of ctx.
func (f *File) Run(ctx context.Context, target Target, report func(Outcome)) error {
	for i := range f.Scenarios {
		outcome, err := f.RunScenario(ctx, target, i)
		if err != nil {
			return err
		}
		report(outcome)
	}
	return nil
}

// RunScenario runs the scenario at the index. Its errors are those of Run.
func (f *File) RunScenario(ctx context.Context, target Target, index int) (Outcome, error) {
	scenario := f.Scenarios[index]
	outcome := Outcome{File: f.path, Name: scenario.Name}
	box, err := newSandbox(f, target)
	if err != nil {
		return outcome, err
	}
	if err = box.open(ctx, target); err != nil {
		err = &SetUpError{File: f.path, Err: err}
	} else {
		err = box.play(ctx, scenario, f.placeOf(index))
		if isFailure(err) {
			outcome.Failure, err = strings.Split(err.Error(), "\n"), nil
		}
	}
	if target.Explain && box.last != nil && (err != nil || outcome.Failure != nil) {
		// A transaction that cannot be planned has no SQL, and the failure already says why.
		outcome.SQL, _ = box.runner.Explain(ctx, *box.last)
	}
	err = errors.Join(cmp.Or(ctx.Err(), err), box.close(ctx))
	outcome.Passed = err == nil && outcome.Failure == nil
	return outcome, err
}

// isFailure tells what is wrong with a step, which has a place in the file, from trouble around it.
func isFailure(err error) bool {
	_, placed := errors.AsType[*yamldoc.Error](err)
	return placed
}

func (s *sandbox) play(ctx context.Context, scenario Scenario, at yamldoc.Place) error {
	if err := s.file.copyFiles(ctx, s.store, scenario.Files); err != nil {
		return at.Key("files").Errorf("%v", err)
	}
	for i, step := range scenario.Steps {
		at := at.Key("steps").Index(i)
		dataset, err := s.catalog.Dataset(cmp.Or(step.Dataset, s.first))
		switch {
		case err != nil:
		case len(step.SetContent) > 0:
			err = eachTable(ctx, dataset, step.SetContent, at.Key("setContent"), s.setContent)
		case len(step.Check) > 0:
			err = eachTable(ctx, dataset, step.Check, at.Key("check"), s.check)
		default:
			err = s.transaction(ctx, dataset, step, at)
		}
		if err != nil {
			return placed(err, at)
		}
	}
	return nil
}

// placed gives a transaction's failure the place of the step that met it.
func placed(err error, at yamldoc.Place) error {
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		return at.Errorf("%s", describe(failure))
	}
	return err
}

func describe(failure *txn.Error) string {
	if failure.Place() == "" {
		return failure.Error()
	}
	return fmt.Sprintf("%v (%s)", failure, failure.Place())
}
