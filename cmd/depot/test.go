package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/depot/depot/cmd/depot/scenario"
	"github.com/depot/depot/dialect/engines"
	"github.com/depot/depot/internal/awsconfig"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/localpg"
	"github.com/depot/depot/internal/txn"
)

// testReport is what `depot test` prints for a program.
type testReport struct {
	Passed    int                `json:"passed"`
	Failed    int                `json:"failed"`
	Scenarios []scenario.Outcome `json:"scenarios"`
}

func (a *app) testCommand() *cobra.Command {
	var dsn, executor string
	var builtin bool
	command := &cobra.Command{
		Use:   "test {PATH... | --builtin}",
		Short: "Run scenario files",
		Long: `Run scenario files. A PATH is a file, or a folder to search for YAML files that have scenarios.

Each scenario gets a throwaway dataset, and runs through the same code as production.
It needs no config: a private Postgres is started, unless --dsn or --executor names a database.

--builtin runs the scenarios that ship in Depot, one for each operation, type and way of staging.
Its report has no secrets, so it can go into a bug report.`,
		Example: "  depot test scenarios.yaml\n  depot test --dsn \"$DATABASE_URL\" .\n  depot test --builtin --executor flake",
		Args: func(command *cobra.Command, paths []string) error {
			if !builtin {
				return cobra.MinimumNArgs(1)(command, paths)
			} else if len(paths) > 0 {
				return errors.New("--builtin takes no PATH")
			}
			return nil
		},
		RunE: func(command *cobra.Command, paths []string) (err error) {
			files, err := scenario.Load(paths)
			if err != nil {
				return err
			}
			target := scenario.Target{Connect: engines.Connector(1, awsconfig.Load)}
			switch flags := command.Flags(); {
			case flags.Changed("executor"):
				target.Executor, err = a.executorNamed(executor)
			case flags.Changed("dsn"):
				target.Executor, err = postgresAt(dsn, target)
			default:
				server, startErr := localpg.Start(command.Context())
				if startErr != nil {
					return fmt.Errorf("%w\nOr name a server with --dsn", startErr)
				}
				defer func() { err = errors.Join(err, server.Stop()) }()
				target.Executor, err = postgresAt(server.DSN(), target)
			}
			if err != nil {
				return err
			}
			if builtin {
				return a.runBuiltin(command.Context(), target)
			}
			return a.runScenarios(command.Context(), files, target)
		},
	}
	command.Flags().StringVar(&dsn, "dsn", "", "use the Postgres at this connection `string`")
	command.Flags().StringVar(&executor, "executor", "", "use the config's executor of this `name`")
	command.Flags().BoolVar(&builtin, "builtin", false, "run the scenarios that ship in Depot")
	command.MarkFlagsMutuallyExclusive("dsn", "executor")
	return command
}

func (a *app) executorNamed(name string) (*catalog.Executor, error) {
	if err := a.loadConfig(); err != nil {
		return nil, err
	}
	var names []string
	for _, executor := range a.catalog.Executors {
		if executor.Name == name {
			return executor, nil
		}
		names = append(names, executor.Name)
	}
	return nil, usagef("the config has no executor named %q%s", name, txn.Suggest(name, names))
}

func postgresAt(dsn string, target scenario.Target) (*catalog.Executor, error) {
	executor := &catalog.Executor{Type: catalog.Postgres, DSN: catalog.Secret(dsn)}
	if dsn != "" {
		if engine, err := target.Connect(executor); err == nil {
			engine.Close()
			return executor, nil
		}
	}
	return nil, usagef("--dsn needs a Postgres connection string, such as postgres://user:password@host:5432/database")
}

func (a *app) runScenarios(ctx context.Context, files []*scenario.File, target scenario.Target) error {
	// Beside JSON the same lines go to standard error, so that a CI log shows a readable diff.
	progress := os.Stderr
	if a.watched(os.Stdout) {
		progress = os.Stdout
	}
	var report testReport
	for _, file := range files {
		if err := file.Run(ctx, target, func(outcome scenario.Outcome) { report.add(outcome, progress) }); err != nil {
			return err
		}
	}
	if err := a.print(report, func() { fmt.Printf("\n%d passed, %d failed\n", report.Passed, report.Failed) }); err != nil {
		return err
	}
	if report.Failed > 0 {
		return errFailed
	}
	return nil
}

func (r *testReport) add(outcome scenario.Outcome, progress io.Writer) {
	r.Scenarios = append(r.Scenarios, outcome)
	label, count := "FAIL", &r.Failed
	if outcome.Passed {
		label, count = "ok", &r.Passed
	}
	*count++
	_, _ = fmt.Fprintf(progress, "%-5s %s\n", label, harmless(outcome.Name))
	for _, line := range outcome.Failure {
		_, _ = fmt.Fprintf(progress, "      %s\n", harmless(line))
	}
}
