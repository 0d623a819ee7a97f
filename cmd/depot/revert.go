package main

import (
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

func (a *app) revertCommand() *cobra.Command {
	var dataset string
	var dryRun, skipChanged bool
	command := &cobra.Command{
		Use:   "revert ID",
		Short: "Undo a transaction",
		Long: `Restore every row that a transaction changed, as new versions, and print the result.
It runs here, as a transaction with an id of its own, which can be reverted in turn.

If one of the rows has changed since, it fails with REVERT_CONFLICT and writes nothing.
To undo several transactions, take the newest first.`,
		Example:           "  depot revert nightly-2026-12-30 --dry-run\n  depot revert nightly-2026-12-30 --dataset shop --skip-changed",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeID(&dataset, func(status txn.Status) bool { return status == txn.Succeeded }),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.openDataset(&dataset); err != nil {
				return err
			}
			id := uuid.NewString()
			return a.runHere(command.Context(), runner.Submission{Message: id, Local: true, Request: txn.Request{
				ID: id, Dataset: txn.DatasetRef{ID: dataset}, DryRun: dryRun, IncludeActionResults: true,
				Actions: []txn.Action{{Operation: txn.Revert, Transaction: args[0], SkipChanged: skipChanged}},
			}})
		},
	}
	a.datasetFlag(command, &dataset)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "do all the work, and roll back")
	command.Flags().BoolVar(&skipChanged, "skip-changed", false, "leave alone the rows that have changed since")
	return command
}
