package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

func (a *app) submitCommand() *cobra.Command {
	var wait, dryRun bool
	var group string
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "submit FILE",
		Short: "Check a request and put it on the queue",
		Long: `Check a request and put it on the queue. FILE is JSON; - is standard input.
A request with no id gets a new one.

With --wait it polls the dataset's ledger, and prints the result. Neither --timeout nor
an interrupt stops the transaction: depot cancel does.`,
		Example: "  depot submit load.json\n  depot submit --wait load.json | jq .status",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if command.Flags().Changed("timeout") {
				if !wait || timeout <= 0 {
					return usagef("--timeout needs --wait, and a duration longer than 0s")
				}
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
				defer cancel()
			}
			return a.submit(ctx, args[0], group, wait, dryRun)
		},
	}
	command.Flags().BoolVarP(&wait, "wait", "w", false, "wait for the result")
	command.Flags().DurationVar(&timeout, "timeout", 0, "with --wait, stop waiting after this `long`, such as 10m (default no limit)")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "have the worker do all the work, and roll back")
	command.Flags().StringVar(&group, "group", "", "the message `group` on a FIFO queue (default the dataset's id)")
	return command
}

func (a *app) submit(ctx context.Context, path, group string, wait, dryRun bool) error {
	config, err := a.loadQueueConfig(ctx)
	if err != nil {
		return err
	}
	if err := a.open(runner.Options{}); err != nil {
		return err
	}
	body, err := readBody(path)
	if err != nil {
		return err
	}
	sender := a.sender(config, a.logger(slog.LevelWarn))
	request, err := sender.Prepare(body)
	request.DryRun = request.DryRun || dryRun
	switch {
	case err == nil && wait:
		err = a.sendAndWait(ctx, sender, request, group)
	case err == nil:
		err = a.send(ctx, sender, request, group)
	}
	if failure, refused := errors.AsType[*txn.Error](err); refused {
		return a.printResult(txn.Result{ID: request.ID, Dataset: txn.DatasetName{ID: request.Dataset.ID}, Status: txn.Failed, Error: failure.Printable(), DryRun: request.DryRun})
	}
	return err
}

func (a *app) send(ctx context.Context, sender *control.Sender, request txn.Request, group string) error {
	receipt, err := sender.Send(ctx, request, group)
	if err != nil {
		return err
	}
	return a.print(receipt, func() {
		showResult(txn.Result{ID: receipt.ID, Dataset: txn.DatasetName{ID: request.Dataset.ID}, Status: receipt.Status})
	})
}

func (a *app) sendAndWait(ctx context.Context, sender *control.Sender, request txn.Request, group string) error {
	// Someone who is watching wants the counts.
	if a.watched(os.Stdout) {
		request.IncludeActionResults = true
	}
	spinner := a.spinner("sending")
	result, err := sender.SendAndWait(ctx, request, group, func(state txn.Result) { spinner.Describe(doing(state)) })
	_ = spinner.Finish()
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w: transaction %s may still run; see depot status", context.Cause(ctx), txn.Quote(request.ID))
	} else if err != nil && ctx.Err() != nil {
		return fmt.Errorf("stopped waiting: transaction %s may still run; see depot status", txn.Quote(request.ID))
	} else if err != nil {
		return err
	}
	return a.printResult(result)
}
