package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

// statusFlags are those of depot status, as they were typed.
type statusFlags struct {
	dataset, status, since, target, file string
	limit                                int
	tables                               bool
}

func (a *app) statusCommand() *cobra.Command {
	var flags statusFlags
	command := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show a transaction, the latest ones, or how fresh each table is",
		Long: `Show a transaction's result or, while it runs, its phase, attempt, worker, database query,
what it waits for and what last went wrong. Without an id, list the latest transactions.
It covers every dataset unless --dataset names one.

With an id, the exit status is 1 if the transaction failed, was cancelled or is not known.`,
		Example:           "  depot status --status FAILED --since 24h\n  depot status nightly-2026-12-30\n  depot status --tables",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeID(&flags.dataset, func(txn.Status) bool { return true }),
		RunE:              func(command *cobra.Command, args []string) error { return a.status(command.Context(), flags, args) },
	}
	a.datasetFlag(command, &flags.dataset)
	command.Flags().Lookup("dataset").Usage = "only the dataset with this `name` or id"
	command.Flags().StringVar(&flags.status, "status", "", "only transactions with this `status`, such as FAILED")
	command.Flags().StringVar(&flags.since, "since", "", "only those since this `time`: a duration such as 24h, a date, or an RFC 3339 time")
	command.Flags().StringVar(&flags.target, "target", "", "only those for this `schema`")
	command.Flags().StringVar(&flags.file, "file", "", "only those with this `text` in a file's URI")
	command.Flags().IntVarP(&flags.limit, "limit", "n", 20, "how many transactions to list")
	command.Flags().BoolVar(&flags.tables, "tables", false, "show each table's last successful load")
	return command
}

func (a *app) status(ctx context.Context, flags statusFlags, ids []string) error {
	filter, err := control.ParseFilter(flags.status, flags.since)
	filters := flags.status+flags.since+flags.file != ""
	switch failure, _ := errors.AsType[*txn.Error](err); {
	case failure != nil:
		return usagef("%s", failure.Message)
	case flags.limit < 1:
		return usagef("--limit must be at least 1")
	case len(ids) > 0 && (filters || flags.target != "" || flags.tables), flags.tables && filters:
		return usagef("--status, --since and --file go with the list of transactions, and so with neither an id nor --tables")
	}
	if err := a.open(runner.Options{}); err != nil {
		return err
	}
	if err := control.New(a.runner).CheckNames(flags.dataset, flags.target); err != nil {
		return usageError{err}
	}
	filter.Dataset, filter.Target, filter.File, filter.Limit = flags.dataset, flags.target, flags.file, flags.limit
	switch {
	case len(ids) > 0:
		return a.showStatus(ctx, flags.dataset, ids[0])
	case flags.tables:
		return a.listTables(ctx, flags.dataset, flags.target)
	}
	return a.listRecent(ctx, filter)
}

func (a *app) showStatus(ctx context.Context, dataset, id string) error {
	found, err := control.New(a.runner).Find(ctx, dataset, id)
	switch {
	case len(found) == 1:
		return errors.Join(a.printResult(found[0]), err)
	case len(found) > 1:
		return usagef("datasets %s and %s both have a transaction %s: name one with --dataset", found[0].Dataset.Name, found[1].Dataset.Name, txn.Quote(id))
	case err != nil:
		return err
	case dataset != "":
		return fmt.Errorf("dataset %s has no transaction %s; one sent straight to SQS shows once a worker has it", dataset, txn.Quote(id))
	}
	return fmt.Errorf("there is no transaction %s; one sent straight to SQS shows once a worker has it", txn.Quote(id))
}

func (a *app) listTables(ctx context.Context, dataset, target string) error {
	tables, err := control.New(a.runner).Tables(ctx, dataset)
	if err != nil && len(tables) == 0 {
		return err
	}
	tables = slices.DeleteFunc(tables, func(t control.Table) bool { return target != "" && t.Target != target })
	return errors.Join(err, a.print(tables, func() {
		t := newTable("Dataset", "Table", "Last successful load", "Age", "Transaction")
		for _, table := range tables {
			at, age := "none on record", ""
			if !table.LastSuccess.IsZero() {
				at, age = table.LastSuccess.Local().Format(time.DateTime), time.Since(table.LastSuccess).Round(time.Second).String()
			}
			t.AppendRow([]any{table.Dataset, table.Target, at, age, harmless(table.Transaction)})
		}
		t.Render()
	}))
}

func (a *app) listRecent(ctx context.Context, filter control.Filter) error {
	results, err := control.New(a.runner).Recent(ctx, filter)
	if err != nil && len(results) == 0 {
		return err
	}
	return errors.Join(err, a.print(results, func() {
		if len(results) == 0 {
			fmt.Println("No transactions were found.")
			return
		}
		t := newTable("Transaction", "Status", "Started", "Target and file", "Detail")
		t.SetColumnConfigs([]table.ColumnConfig{
			{Name: "Transaction", WidthMax: 36}, {Name: "Target and file", WidthMax: 44}, {Name: "Detail", WidthMax: 44, WidthMaxEnforcer: text.WrapSoft},
		})
		for _, r := range results {
			var started string
			if !r.StartedAt.IsZero() {
				took := cmp.Or(r.FinishedAt, time.Now()).Sub(r.StartedAt).Round(time.Millisecond)
				started = r.StartedAt.Local().Format(time.DateTime) + "\n" + took.String()
			}
			t.AppendRow([]any{harmless(r.ID), r.Status, started, harmless(subjects(r, filter.File)), harmless(detail(r))})
		}
		t.Render()
	}))
}

// subjects is the dataset, the targets and one file: the first with the text that was asked for.
func subjects(r txn.Result, file string) string {
	out := r.Dataset.Name
	if len(r.Targets) > 0 {
		out += ": " + strings.Join(r.Targets, ", ")
	}
	if i := slices.IndexFunc(r.Files, func(uri string) bool { return strings.Contains(uri, file) }); i >= 0 {
		out += "\n" + r.Files[i]
	}
	if len(r.Files) > 1 {
		out += fmt.Sprintf("\nand %d more", len(r.Files)-1)
	}
	return out
}

// inBrief is an error in a list, whose row names the file already.
func inBrief(e *txn.Error) string {
	if e.Line > 0 {
		return fmt.Sprintf("%s, line %d: %s", e.Code, e.Line, e.Message)
	}
	return fmt.Sprintf("%s: %s", e.Code, e.Message)
}

func detail(r txn.Result) string {
	switch {
	case r.DryRun && r.Error != nil:
		return "dry run: " + string(r.Error.Code)
	case r.DryRun && r.Status.Final():
		return "dry run"
	case r.Error != nil:
		return inBrief(r.Error)
	case !r.Status.Final():
		return doing(r)
	}
	var sum txn.Counts
	for _, action := range r.ActionResults {
		if action.Counts != nil {
			sum = sum.Plus(*action.Counts)
		}
	}
	var parts []string
	for _, count := range []struct {
		name string
		rows int64
	}{
		{"inserted", sum.Inserted}, {"updated", sum.Updated}, {"deleted", sum.Deleted}, {"unchanged", sum.Unchanged},
		{"not found", sum.NotFound}, {"skipped", sum.Skipped}, {"rejected", sum.Rejected},
	} {
		if count.rows > 0 {
			parts = append(parts, fmt.Sprint(count.rows, " ", count.name))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), r.Reason)
}
