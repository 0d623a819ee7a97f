package main

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

func (a *app) deployCommand() *cobra.Command {
	var options dialect.DeployOptions
	var datasets []string
	command := &cobra.Command{
		Use:   "deploy",
		Short: "Create or migrate every dataset's tables",
		Long: `Create or migrate every dataset's tables. It is safe to repeat, and to run twice at once.

Deploy adds and renames schemas and properties, converts types and builds indexes. It checks every
dataset before it changes any, and never drops data: a change that would lose a value is refused.`,
		Example: "  depot deploy --dry-run\n  depot deploy",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.open(runner.Options{Log: a.logger(slog.LevelWarn)}); err != nil {
				return err
			}
			deployments, err := control.New(a.runner).Deploy(command.Context(), options, datasets...)
			printErr := a.print(deployments, func() { showDeployments(deployments, options.DryRun) })
			if failure, ok := errors.AsType[*txn.Error](err); ok && failure.Code == txn.InvalidRequest {
				// There is no request here, so the code would only mislead.
				return errors.New(strings.Replace(err.Error(), string(failure.Code)+": ", "", 1))
			}
			return errors.Join(err, printErr)
		},
	}
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "make the checks, show the changes and their SQL, and run none of it")
	command.Flags().StringArrayVar(&datasets, "dataset", nil, "deploy only the dataset with this `name`; it may be repeated")
	return command
}

func showDeployments(deployments []control.Deployment, dryRun bool) {
	if dryRun {
		for _, d := range deployments {
			fmt.Printf("-- %s on %s: %s\n", d.Dataset, d.Location, countChanges(d))
			for _, change := range d.Changes {
				fmt.Printf("--   %s\n", harmless(change))
			}
		}
		for _, d := range deployments {
			if len(d.Statements) > 0 {
				fmt.Printf("\n-- The SQL for %s on %s\n", d.Dataset, d.Location)
			}
			for _, statement := range d.Statements {
				fmt.Printf("%s;\n\n", statement)
			}
		}
		return
	}
	t := newTable("Dataset", "Location", "Outcome")
	for _, d := range deployments {
		outcome := "deployed; no table had to change"
		if len(d.Statements) > 0 {
			outcome = fmt.Sprintf("ran %d statements", len(d.Statements))
		}
		t.AppendRow([]any{d.Dataset, d.Location, outcome})
	}
	if len(deployments) > 0 {
		t.Render()
	}
}

func countChanges(d control.Deployment) string {
	switch {
	case len(d.Changes) > 1:
		return fmt.Sprint(len(d.Changes), " changes")
	case len(d.Changes) == 1:
		return "1 change"
	case len(d.Statements) > 0:
		return "only Depot's own tables change"
	}
	return "no changes"
}
