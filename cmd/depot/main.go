// Command depot runs bulk data transactions on Postgres and Snowflake.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/yamldoc"
)

// The exit statuses, beside 0.
const (
	exitFailed = 1
	exitUsage  = 2
)

// errFailed ends a command that has already printed what failed.
var errFailed = errors.New("failed")

// usageError is a mistake in the command line, or in a file that it names.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	app := &app{}
	defer app.close()
	command, err := app.root().ExecuteContextC(ctx)
	_, badUsage := errors.AsType[usageError](err)
	_, badConfig := errors.AsType[*yamldoc.Error](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFailed):
		return exitFailed
	case !app.started:
		fmt.Fprintf(os.Stderr, "depot: %v\nRun '%s --help' for usage.\n", err, command.CommandPath())
		return exitUsage
	}
	fmt.Fprintln(os.Stderr, "depot:", harmless(err.Error()))
	if badUsage || badConfig {
		return exitUsage
	}
	return exitFailed
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "depot",
		Short: "Bulk data transactions on Postgres and Snowflake",
		Long: `Depot runs a list of bulk actions (upsert these files, merge that table) as one
database transaction, exactly once. Requests come from an SQS queue, or from a file.

Exit status: 0 for success; 1 if a transaction, test, migration or check failed;
2 for bad usage or config.`,
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			// Cobra checks these only after this hook.
			err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
			a.started = err == nil
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.configPath, "config", "c", "", "the config `file` (default $DEPOT_CONFIG, else ./depot.yaml)")
	flags.BoolVar(&a.forceJSON, "json", false, "print JSON even on a terminal")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log more")
	root.AddCommand(
		a.workerCommand(),
		a.deployCommand(),
		a.runCommand(),
		a.planCommand(),
		a.revertCommand(),
		a.backfillCommand(),
		a.submitCommand(),
		a.statusCommand(),
		a.rejectsCommand(),
		a.cancelCommand(),
		a.redriveCommand(),
		a.checkCommand(),
		a.testCommand(),
		a.initCommand(),
		a.versionCommand(),
	)
	return root
}
