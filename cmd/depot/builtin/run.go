// Package builtin runs the scenarios that ship in the binary, with which users prove Depot on their own database.
package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/depot/depot/cmd/depot/scenario"
	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/storage"
)

// Options say where the scenarios run, and where the report goes.
type Options struct {
	Target scenario.Target
	// Stages names an external stage for each S3 folder. S3 is used only if there is one.
	Stages map[string]string
	S3     *storage.Store
	// Version is Depot's.
	Version string
	// Progress gets the readable report, as each feature ends.
	Progress io.Writer
}

// Run tries every feature, unless the first cannot be set up. One that fails is part of the report.
// An error is a database that cannot be reached, or the end of ctx. Neither holds a secret.
func Run(ctx context.Context, options Options) (Report, error) {
	return run(ctx, options, func(string) bool { return true })
}

func run(ctx context.Context, options Options, wanted func(feature string) bool) (report Report, err error) {
	redact := redactor(options.Target.Executor)
	defer func() {
		if err != nil {
			err = errors.New(redact(err.Error())) // Not wrapped, since the cause may hold a secret.
		}
	}()
	report.Depot = options.Version
	_, _ = fmt.Fprintf(options.Progress, "Depot:    %s\n", report.Depot)
	if report.Database, err = databaseVersion(ctx, options.Target); err != nil {
		return report, err
	}
	_, _ = fmt.Fprintf(options.Progress, "Database: %s\n\n", report.Database)

	folder, err := os.MkdirTemp("", "depot-builtin-")
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	features, err := load(folder, options)
	if err != nil {
		return report, err
	}
	for _, f := range features {
		if !wanted(f.name) {
			continue
		}
		result, err := f.try(ctx, options)
		if ctx.Err() != nil {
			return report, fmt.Errorf("interrupted: %w", cmp.Or(err, ctx.Err()))
		} else if err != nil {
			result.Status, result.Message = Failed, strings.TrimSpace(result.Message+"\n"+err.Error())
		}
		result.Feature = f.name
		result.Message = redact(strings.ReplaceAll(result.Message, folder+string(filepath.Separator), ""))
		result.Statement = redact(result.Statement)
		report.add(result)
		_, _ = io.WriteString(options.Progress, result.String())
		// Once a feature has passed, datasets can be made, and a failure to make one belongs to its feature.
		if result.setUpFailed && report.Passed == 0 {
			_, _ = io.WriteString(options.Progress, "\nNo dataset can be set up, so the other features were not tried.\n")
			break
		}
	}
	_, _ = fmt.Fprintf(options.Progress, "\n%d passed, %d failed, %d skipped\n", report.Passed, report.Failed, report.Skipped)
	return report, nil
}

func databaseVersion(ctx context.Context, target scenario.Target) (string, error) {
	engine, err := target.Connect(target.Executor)
	if err != nil {
		return "", err
	}
	defer engine.Close()
	if err := engine.Check(ctx, nil); err != nil {
		return "", err
	}
	return engine.Version(ctx)
}

// feature is one scenario, or the reason why it cannot run.
type feature struct {
	name  string
	skip  string
	file  *scenario.File
	index int
	// sends must match a statement, which shows that the rows went the way that the feature names.
	sends *regexp.Regexp
	stage *externalStage
}

func (f feature) try(ctx context.Context, options Options) (Result, error) {
	switch {
	case f.skip != "":
		return Result{Status: Skipped, Message: f.skip}, nil
	case f.stage != nil:
		return f.tryOnS3(ctx, options)
	}
	return f.play(ctx, options.Target)
}

func (f feature) play(ctx context.Context, target scenario.Target) (Result, error) {
	var log statementLog
	target.Explain = true
	outcome, err := f.file.RunScenario(dialect.WithStatementHook(ctx, log.add), target, f.index)
	if outcome.Passed {
		if f.sends != nil && !log.has(f.sends) {
			return Result{Status: Failed, Message: "the rows arrived, but another way: no statement matches " + f.sends.String()}, nil
		}
		return Result{Status: Passed}, nil
	}
	if err != nil && ctx.Err() != nil {
		return Result{}, err
	} else if err != nil {
		outcome.Failure = append(outcome.Failure, err.Error())
	}
	result := log.diagnose(strings.Join(outcome.Failure, "\n"), outcome.SQL)
	_, result.setUpFailed = errors.AsType[*scenario.SetUpError](err)
	return result, nil
}
