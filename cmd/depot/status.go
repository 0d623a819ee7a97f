package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

func (a *app) statusCommand() *cobra.Command {
	var dataset string
	var limit int
	command := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show a transaction, or the latest ones",
		Long: `Show a transaction's result or, while it runs, its phase, attempt, worker, database query,
what it waits for and what last went wrong. Without an id, list the latest transactions.

With an id, the exit status is 1 if the transaction failed, was cancelled or is not known.`,
		Example:           "  depot status --dataset shop\n  depot status nightly-2026-12-30 --dataset shop",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeID(&dataset, func(txn.Status) bool { return true }),
		RunE: func(command *cobra.Command, args []string) error {
			if limit < 1 {
				return usagef("--limit must be at least 1")
			}
			if err := a.openDataset(&dataset); err != nil {
				return err
			}
			if len(args) == 0 {
				return a.listRecent(command.Context(), dataset, limit)
			}
			result, known, err := control.New(a.runner).Status(command.Context(), dataset, args[0])
			if err != nil {
				return err
			}
			if !known {
				return fmt.Errorf("dataset %s has no transaction %s; one sent straight to SQS shows once a worker has it", dataset, txn.Quote(args[0]))
			}
			return a.printResult(result)
		},
	}
	a.datasetFlag(command, &dataset)
	command.Flags().IntVarP(&limit, "limit", "n", 20, "how many transactions to list")
	return command
}

func (a *app) listRecent(ctx context.Context, dataset string, limit int) error {
	results, err := control.New(a.runner).Recent(ctx, dataset, limit)
	if err != nil {
		return err
	}
	return a.print(results, func() {
		if len(results) == 0 {
			fmt.Printf("Dataset %s has no transactions.\n", dataset)
			return
		}
		t := newTable("Transaction", "Status", "Started", "Time", "Detail")
		for _, r := range results {
			var started, took string
			if !r.StartedAt.IsZero() {
				started = r.StartedAt.Local().Format(time.DateTime)
				took = cmp.Or(r.FinishedAt, time.Now()).Sub(r.StartedAt).Round(time.Millisecond).String()
			}
			t.AppendRow([]any{harmless(r.ID), r.Status, started, took, detail(r)})
		}
		t.Render()
	})
}

func detail(r txn.Result) string {
	switch {
	case r.DryRun && r.Error != nil:
		return "dry run: " + string(r.Error.Code)
	case r.DryRun && r.Status.Final():
		return "dry run"
	case r.Error != nil:
		return string(r.Error.Code)
	case !r.Status.Final():
		return doing(r)
	}
	var rows int64
	for _, action := range r.ActionResults {
		if action.RowsAffected == nil {
			return "" // A sum would count what is not known as 0.
		}
		rows += *action.RowsAffected
	}
	if len(r.ActionResults) == 0 {
		return ""
	}
	if n := rejected(r.ActionResults); n > 0 {
		return fmt.Sprintf("rows written: %d, rejected: %d", rows, n)
	}
	return fmt.Sprintf("rows written: %d", rows)
}

func (a *app) datasetFlag(command *cobra.Command, dataset *string) {
	command.Flags().StringVarP(dataset, "dataset", "d", "", "the dataset's `name` or id; needed if the config has several")
	_ = command.RegisterFlagCompletionFunc("dataset", func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
		if a.loadConfig() == nil {
			for _, dataset := range a.catalog.Datasets {
				names = append(names, dataset.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	})
}

// openDataset is open for a command with --dataset. It sets the flag to the dataset's name.
func (a *app) openDataset(ref *string) error {
	if err := a.open(runner.Options{}); err != nil {
		return err
	}
	if *ref == "" && len(a.catalog.Datasets) != 1 {
		return usagef("the config has %d datasets: name one with --dataset", len(a.catalog.Datasets))
	} else if *ref == "" {
		*ref = a.catalog.Datasets[0].Name
	}
	dataset, err := a.catalog.Dataset(*ref)
	if err != nil {
		return usageError{err}
	}
	*ref = dataset.Name
	return nil
}

// completeID offers the shell the ids of the latest transactions that have a wanted status.
func (a *app) completeID(dataset *string, wanted func(txn.Status) bool) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), 2*time.Second)
		defer cancel()
		if len(args) == 0 && a.openDataset(dataset) == nil {
			results, _ := control.New(a.runner).Recent(ctx, *dataset, 50) // A shell has no place for an error.
			for _, r := range results {
				if wanted(r.Status) {
					ids = append(ids, cobra.CompletionWithDesc(r.ID, string(r.Status)))
				}
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
}
