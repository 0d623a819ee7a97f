package main

import (
	"context"
	"fmt"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
)

// shownRejects is how many a terminal's table has.
const shownRejects = 100

func (a *app) rejectsCommand() *cobra.Command {
	var dataset, output string
	command := &cobra.Command{
		Use:   "rejects ID",
		Short: "List the bad rows that a transaction set aside",
		Long: `List the bad rows that a transaction's actions set aside under their "rejects" limits.
A terminal shows the first 100. A pipe, --json and --output get them all.

The file of --output is for whoever sent the rows: it has each row's place, what is wrong,
and the row. None of its text reads as a formula.`,
		Example:           "  depot rejects prices-2026-12-30\n  depot rejects prices-2026-12-30 --output rejects.xlsx",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeID(&dataset, func(status txn.Status) bool { return status == txn.Succeeded }),
		RunE: func(command *cobra.Command, args []string) error {
			if output != "" && rejectsFormat(output) == "" {
				return usagef("--output must end in .csv or .xlsx")
			}
			if err := a.openDataset(&dataset); err != nil {
				return err
			}
			return a.listRejects(command.Context(), dataset, args[0], output)
		},
	}
	a.datasetFlag(command, &dataset)
	command.Flags().StringVarP(&output, "output", "o", "", "write them to this .csv or .xlsx `file`")
	_ = command.MarkFlagFilename("output", "csv", "xlsx")
	return command
}

func (a *app) listRejects(ctx context.Context, dataset, id, output string) error {
	rejects, known, err := control.New(a.runner).Rejects(ctx, dataset, id)
	switch {
	case err != nil:
		return err
	case !known:
		return fmt.Errorf("dataset %s has no transaction %s; rejects are pruned with it after worker.retention", dataset, txn.Quote(id))
	case !rejects.Committed:
		fmt.Fprintf(os.Stderr, "Transaction %s has not succeeded, so it has set no rows aside: see depot status.\n", txn.Quote(id))
	}
	switch {
	case output != "":
		written, err := saveRejects(ctx, rejects, output)
		if err != nil {
			return err
		}
		return a.print(written, func() { fmt.Printf("Wrote %d to %s.\n", written.Rows, harmless(output)) })
	case a.watched(os.Stdout):
		return showRejects(ctx, rejects)
	}
	return rejects.WriteJSON(ctx, os.Stdout, jsontext.WithIndent("  "))
}

func showRejects(ctx context.Context, rejects control.Rejects) error {
	t := newTable("#", "File", "Line", "Column", "Problem", "Row")
	total := 0
	err := rejects.Each(ctx, func(r txn.Reject) error {
		total++
		if total <= shownRejects {
			t.AppendRow(append(append([]any{r.Action}, problemCells(txn.RowError{File: r.File, Line: r.Line, Column: r.Column, Message: r.Message})...), cell(rowText(r.Row))))
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case total == 0:
		fmt.Println("No rows were rejected.")
		return nil
	}
	t.SuppressEmptyColumns()
	t.Render()
	if total > shownRejects {
		fmt.Printf("These are the first %d of %d. --output or --json gives them all.\n", shownRejects, total)
	}
	return nil
}
