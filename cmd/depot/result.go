package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/txn"
)

// printResult prints a result, and gives errFailed if it is a failure or was cancelled.
func (a *app) printResult(result txn.Result) error {
	if err := a.print(result, func() { showResult(result) }); err != nil {
		return err
	}
	if result.Status == txn.Failed || result.Status == txn.Cancelled {
		return errFailed
	}
	return nil
}

func showResult(r txn.Result) {
	line := func(label, value string) {
		if value != "" {
			fmt.Printf("%-12s %s\n", label, harmless(value))
		}
	}
	status := string(r.Status)
	if r.Replayed {
		status += " (replayed: nothing ran)"
	} else if r.CancelRequested {
		status += " (cancel requested)"
	}
	if r.DryRun && r.Reason == "" { // A reason says so itself.
		status += " (dry run: nothing was written)"
	}
	line("Transaction", r.ID)
	line("Dataset", cmp.Or(r.Dataset.Name, r.Dataset.ID))
	line("Status", status)
	line("Reason", r.Reason)
	line("Context", string(r.Context))
	if !r.StartedAt.IsZero() {
		line("Started", r.StartedAt.Local().Format(time.DateTime+" MST"))
		line("Time", cmp.Or(r.FinishedAt, time.Now()).Sub(r.StartedAt).Round(time.Millisecond).String())
	}
	line("Phase", string(r.Phase))
	line("Waiting for", r.WaitingFor)
	if r.Attempt > 0 {
		line("Attempt", strconv.Itoa(r.Attempt))
	}
	line("Worker", r.Worker)
	line("Query", r.Query)
	line("Last error", r.LastError)
	if e := r.Error; e != nil {
		line("Error", e.Error())
		line("Where", e.Place())
		showMoreErrors(e.More)
	}
	if len(r.ActionResults) > 0 {
		showCounts(r.ActionResults, r.DryRun)
		for i, action := range r.ActionResults {
			if len(action.IgnoredColumns) > 0 {
				fmt.Printf("Action %d ignored the columns %s.\n", i, harmless(binding.List(action.IgnoredColumns)))
			}
		}
	}
	showPreview(r.Preview)
	if n := rejected(r.ActionResults); n > 0 && r.Status == txn.Succeeded {
		fmt.Printf("Rows set aside: %d. To list them: depot rejects %s --dataset %s\n", n, shellWord(harmless(r.ID)), shellWord(cmp.Or(r.Dataset.Name, r.Dataset.ID)))
	}
}

func rejected(actions []txn.ActionResult) (n int64) {
	for _, action := range actions {
		if action.Counts != nil {
			n += action.Counts.Rejected
		}
	}
	return n
}

func showCounts(actions []txn.ActionResult, dryRun bool) {
	t := newTable("#", "Operation", "Target", "Inserted", "Updated", "Deleted", "Unchanged", "Not found", "Skipped", "Rejected")
	anySkipped := slices.ContainsFunc(actions, func(a txn.ActionResult) bool { return a.Counts != nil && a.Counts.Skipped > 0 })
	t.SetColumnConfigs([]table.ColumnConfig{{Name: "Skipped", Hidden: !anySkipped}, {Name: "Rejected", Hidden: rejected(actions) == 0}})
	add := func(i int, operation txn.Operation, target string, c *txn.Counts) {
		if c == nil {
			t.AppendRow(table.Row{i, operation, target, "-", "-", "-", "-", "-", "-", "-"})
			return
		}
		t.AppendRow(table.Row{i, operation, target, c.Inserted, c.Updated, c.Deleted, c.Unchanged, c.NotFound, c.Skipped, c.Rejected})
	}
	for i, action := range actions {
		if len(action.Targets) == 0 {
			add(i, action.Operation, *cmp.Or(action.Target, new("-")), action.Counts)
		}
		for _, target := range action.Targets {
			add(i, action.Operation, target.Target, &target.Counts)
		}
	}
	t.Render()
	for i, action := range actions {
		if e := action.Export; e != nil && dryRun {
			fmt.Printf("Action %d would export %d rows.\n", i, e.Rows)
		} else if e != nil {
			fmt.Printf("Action %d exported %d rows:\n", i, e.Rows)
			for _, file := range e.Files {
				fmt.Println(" ", harmless(file))
			}
		}
	}
}
