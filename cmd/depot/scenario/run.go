package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/yamldoc"
)

// Target is the database in which the throwaway datasets are made.
type Target struct {
	Executor *catalog.Executor
	Connect  func(*catalog.Executor) (dialect.Engine, error)
}

// Outcome is how one scenario went.
type Outcome struct {
	File   string `json:"file"`
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// Failure is the lines that say where the scenario stopped and why, with the diff of a check.
	Failure []string `json:"failure,omitempty"`
}

// Run runs the file's scenarios in order, and reports each as it ends. A scenario that fails is an outcome.
// An error is a mistake in a package (a *yamldoc.Error), a database that cannot be used, or the end of ctx.
func (f *File) Run(ctx context.Context, target Target, report func(Outcome)) error {
	for i, scenario := range f.Scenarios {
		box, err := newSandbox(f, target)
		if err != nil {
			return err
		}
		outcome := Outcome{File: f.path, Name: scenario.Name}
		if err = box.open(ctx, target); err != nil {
			err = fmt.Errorf("setting up %s: %w", f.path, err)
		} else if err = box.play(ctx, scenario, f.placeOf(i)); isFailure(err) {
			outcome.Failure, err = strings.Split(err.Error(), "\n"), nil
		}
		if err := errors.Join(cmp.Or(ctx.Err(), err), box.close(ctx)); err != nil {
			return err
		}
		outcome.Passed = outcome.Failure == nil
		report(outcome)
	}
	return nil
}

// isFailure tells what is wrong with a step, which has a place in the file, from trouble around it.
func isFailure(err error) bool {
	_, placed := errors.AsType[*yamldoc.Error](err)
	return placed
}

func (s *sandbox) play(ctx context.Context, scenario Scenario, at yamldoc.Place) error {
	if err := s.file.copyStandIns(ctx, s.store, scenario.Files); err != nil {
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
