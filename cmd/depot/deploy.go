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
	command := &cobra.Command{
		Use:   "deploy",
		Short: "Create or migrate every dataset's tables",
		Long: `Create or migrate every dataset's tables. It is safe to repeat, and to run twice at once.

Deploy adds schemas and properties, widens types and relaxes required. It never drops data:
a change that could lose values is refused with the reason.`,
		Example: "  depot deploy --dry-run\n  depot deploy",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.open(runner.Options{Log: a.logger(slog.LevelWarn)}); err != nil {
				return err
			}
			deployments, err := control.New(a.runner).Deploy(command.Context(), options)
			printErr := a.print(deployments, func() { showDeployments(deployments, options.DryRun) })
			if failure, ok := errors.AsType[*txn.Error](err); ok && failure.Code == txn.InvalidRequest {
				// There is no request here, so the code would only mislead.
				return errors.New(strings.Replace(err.Error(), string(failure.Code)+": ", "", 1))
			}
			return errors.Join(err, printErr)
		},
	}
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "show the SQL, and run none of it")
	return command
}

func showDeployments(deployments []control.Deployment, dryRun bool) {
	if dryRun {
		for _, d := range deployments {
			fmt.Printf("-- %s on %s: %d statements\n", d.Dataset, d.Location, len(d.Statements))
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
