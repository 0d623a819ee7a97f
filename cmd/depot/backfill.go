package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
	"github.com/depot/depot/worker/trigger"
)

func (a *app) backfillCommand() *cobra.Command {
	var options trigger.BackfillOptions
	var dryRun bool
	command := &cobra.Command{
		Use:   "backfill TRIGGER",
		Short: "Load the objects that a trigger has not handled",
		Long: `Run, here and in order, the objects under a trigger's prefix of which it has no record.
It is safe beside workers, and can be interrupted and run again.`,
		Example: "  depot backfill dogs --dry-run\n  depot backfill dogs --since 2026-12-01\n  depot backfill dogs --failed",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.backfill(command.Context(), args[0], options, dryRun)
		},
	}
	flags := command.Flags()
	flags.TimeVar(&options.Since, "since", time.Time{}, []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly},
		"only objects uploaded at this `time` or later; UTC unless it has a zone")
	flags.BoolVar(&options.Failed, "failed", false, "run the objects that failed or were cancelled instead")
	flags.BoolVar(&options.Restart, "restart", false, "make a DMS trigger's table equal to what its folder now holds")
	flags.BoolVar(&dryRun, "dry-run", false, "list the objects, and load nothing")
	command.MarkFlagsMutuallyExclusive("restart", "since")
	command.MarkFlagsMutuallyExclusive("restart", "failed")
	return command
}

// backfillReport's files may be more than the other two, if a worker got to some first or they were skipped.
type backfillReport struct {
	Files     int `json:"files"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	// URIs is only for a dry run.
	URIs []string `json:"uris,omitempty"`
}

func (a *app) backfill(ctx context.Context, name string, options trigger.BackfillOptions, dryRun bool) error {
	if err := a.open(runner.Options{}); err != nil {
		return err
	}
	triggers := trigger.NewSet(a.runner, nil)
	t := triggers.Named(name)
	if t == nil {
		var names []string
		for _, other := range triggers {
			names = append(names, other.Name)
		}
		return usagef("the config has no trigger %s%s", txn.Quote(name), txn.Suggest(name, names))
	}
	spinner := a.spinner("listing")
	backfill, err := t.PlanBackfill(ctx, options)
	_ = spinner.Finish()
	if errors.Is(err, trigger.ErrNotDMS) || errors.Is(err, trigger.ErrDMSSince) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	if backfill.LeftOut > 0 {
		fmt.Fprintf(os.Stderr, "Left out %d from before the upgrade at %s, which the trigger may have loaded already. --since takes them in.\n",
			backfill.LeftOut, backfill.Upgraded.Format(time.RFC3339))
	}
	report := backfillReport{Files: len(backfill.URIs)}
	if dryRun {
		report.URIs = backfill.URIs
		return a.print(report, func() {
			for _, uri := range backfill.URIs {
				fmt.Println(harmless(uri))
			}
			fmt.Printf("Would run %d.\n", report.Files)
		})
	}
	err = a.runBackfill(ctx, backfill, &report)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted: run it again to go on")
	} else if err == nil && report.Failed > 0 {
		err = fmt.Errorf("%d failed: upload fixed files, or fix another cause and run it with --failed", report.Failed)
	}
	return errors.Join(err, a.print(report, func() {
		fmt.Printf("Found %d: %d succeeded, %d failed.\n", report.Files, report.Succeeded, report.Failed)
	}))
}

func (a *app) runBackfill(ctx context.Context, backfill *trigger.Backfill, report *backfillReport) error {
	spinner := a.spinner("loading")
	defer func() { _ = spinner.Finish() }()
	var done int
	var lastFailed string
	return backfill.Run(ctx, func(_ context.Context, _ string, result txn.Result) error {
		if result.Status == txn.Succeeded {
			report.Succeeded++
		} else if result.Error != nil {
			report.Failed++
		}
		if result.Error != nil && result.ID != lastFailed {
			lastFailed = result.ID
			_ = spinner.Clear()
			fmt.Fprintln(os.Stderr, harmless(fmt.Sprintf("%s failed: %v (%s)", result.ID, result.Error, cmp.Or(result.Error.Place(), string(result.Context)))))
		}
		done++
		spinner.Describe(fmt.Sprintf("%d of %d", done, report.Files))
		return nil
	})
}
