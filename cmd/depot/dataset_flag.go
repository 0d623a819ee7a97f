package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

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
		if len(args) == 0 && a.open(runner.Options{}) == nil {
			results, _ := control.New(a.runner).Recent(ctx, control.Filter{Dataset: *dataset, Limit: 50}) // A shell has no place for an error.
			for _, r := range results {
				if wanted(r.Status) {
					ids = append(ids, cobra.CompletionWithDesc(r.ID, string(r.Status)))
				}
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
}
