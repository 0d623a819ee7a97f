package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/worker/runner"
)

func (a *app) runCommand() *cobra.Command {
	var dryRun bool
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Run one request here, with no queue",
		Long: `Run one request here and print its result. FILE is JSON; - is standard input.

Its actions may name local files, by file:// URI or by a path from the current folder.
A request with an id takes effect once: running it again prints the stored result.

A dry run does all the work and rolls back. It shows the counts and some changed rows,
or the failure that a real run would have.`,
		Example: "  depot run load.json\n  depot run --dry-run load.json\n  echo '{\"dataset\": \"shop\", \"actions\": [...]}' | depot run -",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			submission, err := a.localSubmission(args[0])
			if err != nil {
				return err
			}
			submission.Request.DryRun = submission.Request.DryRun || dryRun
			return a.runHere(command.Context(), submission)
		},
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "do all the work, and roll back")
	return command
}

// runHere runs a transaction in this process, and prints its result.
func (a *app) runHere(ctx context.Context, submission runner.Submission) error {
	// Someone who is watching wants the counts.
	if a.watched(os.Stdout) {
		submission.Request.IncludeActionResults = true
	}
	var clearMeter func()
	submission.Meter, clearMeter = a.meter()
	result, err := a.runner.Run(ctx, submission)
	clearMeter()
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("interrupted: unless it had just committed, transaction %s changed nothing", txn.Quote(submission.Request.ID))
	} else if err != nil {
		return err
	}
	return a.printResult(result)
}

func (a *app) planCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "plan FILE",
		Short: "Print the SQL that run would execute",
		Long: `Print the SQL that run would execute, and change nothing. FILE is JSON; - is standard input.

It lists the request's files and reads their first rows. It asks the database only about
tables and queries that Depot did not make.`,
		Example: "  depot plan load.json | less",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			submission, err := a.localSubmission(args[0])
			if err != nil {
				return err
			}
			sql, err := a.runner.Explain(command.Context(), submission)
			if failure, ok := errors.AsType[*txn.Error](err); ok && failure.Place() != "" {
				return fmt.Errorf("%w (%s)", err, failure.Place())
			} else if err != nil {
				return err
			}
			_, err = fmt.Print(sql)
			return err
		},
	}
}

func (a *app) localSubmission(path string) (runner.Submission, error) {
	if err := a.open(runner.Options{}); err != nil {
		return runner.Submission{}, err
	}
	submission, err := readSubmission(path)
	submission.FileAccess, submission.Local = planner.LocalFilesToo, true
	return submission, err
}
