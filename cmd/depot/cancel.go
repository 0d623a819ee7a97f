package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
)

func (a *app) cancelCommand() *cobra.Command {
	var dataset string
	command := &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop a pending or running transaction",
		Long: `Stop a transaction's current or next attempt, on whichever worker has it, and print its state.
The attempt is rolled back and ends as CANCELLED within a few seconds, unless it commits first.

It also works on an id that no worker has seen yet. The id can be sent again afterwards.`,
		Example:           "  depot cancel nightly-2026-12-30 --dataset shop",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeID(&dataset, func(status txn.Status) bool { return !status.Final() }),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.openDataset(&dataset); err != nil {
				return err
			}
			_, known, err := control.New(a.runner).Status(command.Context(), dataset, args[0])
			if err != nil {
				return err
			}
			if err := control.New(a.runner).Cancel(command.Context(), dataset, args[0]); err != nil {
				return err
			}
			state, _, err := control.New(a.runner).Status(command.Context(), dataset, args[0])
			if err != nil {
				return err
			}
			if state.Status == txn.Succeeded || state.Phase == txn.PhasePostCommit {
				fmt.Fprintln(os.Stderr, "depot: too late to cancel: the transaction has committed")
			} else if !known {
				fmt.Fprintln(os.Stderr, "depot: no worker has seen this id, so check its spelling with depot status; it will be cancelled if it comes")
			} else if state.Status.Final() && state.Status != txn.Cancelled {
				fmt.Fprintln(os.Stderr, "depot: the transaction has already ended; its next attempt, such as a redrive, will be cancelled")
			}
			return a.print(state, func() { showResult(state) })
		},
	}
	a.datasetFlag(command, &dataset)
	return command
}
