package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/worker/deadletter"
	"github.com/depot/depot/worker/runner"
)

type redriveFlags struct {
	dataset, drop string
	list          bool
	limit         uint32
}

func (a *app) redriveCommand() *cobra.Command {
	var flags redriveFlags
	command := &cobra.Command{
		Use:   "redrive [ID...]",
		Short: "List dead letters, move them back to the queue, or drop one",
		Long: `Move dead letters back to the queue, each under its original transaction id: those named, or else all.
One that has succeeded in the meantime is replayed, and one that fails again stays a dead letter.
An ID is a transaction id or a message id, as --list shows them.`,
		Example: "  depot redrive --list\n  depot redrive load-42\n  depot redrive --dataset shop\n  depot redrive --drop load-42",
		Args: func(command *cobra.Command, ids []string) error {
			given := command.Flags().Changed
			switch {
			case len(ids) > 0 && (flags.list || given("drop") || given("limit")):
				return errors.New("ids do not go with --list, --drop or --limit")
			// An unset shell variable must not turn the command into one that moves everything.
			case given("drop") && flags.drop == "", given("dataset") && flags.dataset == "":
				return errors.New("--drop and --dataset cannot be empty")
			}
			return nil
		},
		RunE: func(command *cobra.Command, ids []string) error {
			return a.redrive(command.Context(), ids, flags)
		},
	}
	a.datasetFlag(command, &flags.dataset)
	command.Flags().Lookup("dataset").Usage = "only the dead letters of the dataset with this `name` or id"
	command.Flags().BoolVar(&flags.list, "list", false, "show the dead letters, and move none")
	command.Flags().StringVar(&flags.drop, "drop", "", "discard the dead letter with this `id`")
	command.Flags().Uint32VarP(&flags.limit, "limit", "n", 0, "move at most this `many` (default all)")
	command.MarkFlagsMutuallyExclusive("list", "drop", "limit")
	return command
}

func (a *app) redrive(ctx context.Context, ids []string, flags redriveFlags) error {
	queues, err := a.openDeadLetters(ctx)
	if err != nil {
		return err
	}
	limit := cmp.Or(int(flags.limit), math.MaxInt)
	if len(ids) == 0 && flags == (redriveFlags{limit: flags.limit}) {
		// Moving all reads no message, so it needs no executor.
		return a.reportMoves(queues, func(moved func()) (int, error) { return 0, queues.Redrive(ctx, limit, moved) })
	}
	if flags.dataset != "" {
		err = a.openDataset(&flags.dataset)
	} else {
		err = a.open(runner.Options{})
	}
	if err != nil {
		return err
	}
	letters := deadletter.New(queues, a.runner, flags.dataset)
	switch {
	case flags.list:
		return a.listDeadLetters(ctx, letters)
	case flags.drop != "":
		dropped, err := letters.Drop(ctx, flags.drop)
		return errors.Join(err, a.print(map[string]int{"dropped": dropped}, func() {
			fmt.Printf("Dropped %d from %s.\n", dropped, queues.DeadLetters.Name())
		}))
	case len(ids) > 0:
		return a.reportMoves(queues, func(moved func()) (int, error) { return 0, letters.Move(ctx, ids, moved) })
	}
	return a.reportMoves(queues, func(moved func()) (int, error) {
		unseen, err := letters.MoveAll(ctx, limit, moved)
		warnOfUnseen(letters, unseen)
		return unseen, err
	})
}

func (a *app) openDeadLetters(ctx context.Context) (queue.Set, error) {
	config, err := a.loadQueueConfig(ctx)
	if err != nil {
		return queue.Set{}, err
	}
	urls := a.catalog.Queue
	urls.ResultsURL = ""
	queues, err := queue.Open(ctx, config, urls)
	if err == nil && queues.DeadLetters == nil {
		err = usagef("there is no dead-letter queue: set queue.deadLetterUrl, or give the queue a redrive policy")
	}
	return queues, err
}

func (a *app) reportMoves(queues queue.Set, move func(moved func()) (unseen int, err error)) (err error) {
	var report struct {
		Moved  int `json:"moved"`
		Unseen int `json:"unseen,omitzero"`
	}
	spinner := a.spinner("looking for dead letters")
	report.Unseen, err = move(func() {
		report.Moved++
		spinner.Describe(fmt.Sprintf("moved %d", report.Moved))
	})
	_ = spinner.Finish()
	return errors.Join(err, a.print(report, func() {
		fmt.Printf("Moved %d from %s to %s.\n", report.Moved, queues.DeadLetters.Name(), queues.Requests.Name())
	}))
}

func warnOfUnseen(letters deadletter.Queue, unseen int) {
	if unseen > 0 {
		fmt.Fprintln(os.Stderr, "depot:", letters.DescribeUnseen(unseen))
	}
}
