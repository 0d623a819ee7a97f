package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"github.com/depot/depot/internal/awsconfig"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/metrics"
	"github.com/depot/depot/worker"
	"github.com/depot/depot/worker/api"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

func (a *app) workerCommand() *cobra.Command {
	var deploy bool
	command := &cobra.Command{
		Use:   "worker",
		Short: "Serve the queue: run its transactions and publish their results",
		Long: `Serve the queue: run its requests and S3 events as transactions, and publish their results.
Run as many workers as you like. Each serves /metrics, /healthz and /readyz on worker.listen,
and the HTTP API if the config has one.

On SIGTERM or Ctrl-C it takes no more messages, lets running transactions go on for
worker.shutdownGrace, and gives the rest back. A second signal ends it at once, which is safe.`,
		Example: "  depot worker --deploy",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.work(command.Context(), deploy) },
	}
	command.Flags().BoolVar(&deploy, "deploy", false, "first create or migrate the tables, unless a newer package is deployed")
	return command
}

func (a *app) work(ctx context.Context, deploy bool) error {
	config, err := a.loadQueueConfig(ctx)
	if err != nil {
		return err
	}
	log, measures := a.logger(slog.LevelInfo), metrics.New(a.catalog, currentVersion())
	slog.SetDefault(log) // The S3 transfer manager writes to the standard logger.
	store := storage.New(func(context.Context) (aws.Config, error) { return config, nil })
	if err := a.open(runner.Options{Store: store, Observer: measures, Log: log, RetryForever: true}); err != nil {
		return err
	}
	w := worker.New(worker.Options{Catalog: a.catalog, AWS: config, Store: store, Runner: a.runner, Metrics: measures, Log: log, Deploy: deploy})

	if a.catalog.API != nil {
		calls := api.API{Catalog: a.catalog, Runner: a.runner, Sender: a.sender(config, log), Log: log}
		stop, err := serve("api", a.catalog.API.Listen, calls.Handler(), log)
		if err != nil {
			return err
		}
		defer stop()
	}
	stop, err := serve("worker", a.catalog.Worker.Listen, measures.Handler(w.Ready), log)
	if err != nil {
		return err
	}
	defer stop()
	return w.Run(ctx)
}

// loadQueueConfig sets a.catalog, for a command that needs the queue, and gives the AWS settings.
func (a *app) loadQueueConfig(ctx context.Context) (aws.Config, error) {
	if err := a.loadConfig(); err != nil {
		return aws.Config{}, err
	}
	if a.catalog.Queue.URL == "" {
		return aws.Config{}, usagef("this command needs a queue: set queue.url in the config")
	}
	config, err := awsconfig.Load(ctx)
	if err != nil {
		return aws.Config{}, usageError{err}
	}
	if config.Region == "" {
		config.Region = queue.Region(a.catalog.Queue.URL)
		if config.Region == "" {
			return aws.Config{}, usagef("no AWS region is set: set AWS_REGION")
		}
	}
	return config, nil
}

func (a *app) sender(config aws.Config, log *slog.Logger) *control.Sender {
	return &control.Sender{Catalog: a.catalog, Runner: a.runner, Queue: queue.New(config, a.catalog.Queue.URL), Log: log}
}

// serve listens on the address from a section of the config, until stop is called.
func serve(section, address string, handler http.Handler, log *slog.Logger) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s.listen: %w", section, err)
	}
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: api.Timeout, WriteTimeout: 2 * api.Timeout, IdleTimeout: 2 * time.Minute,
	}
	go server.Serve(listener) //nolint:errcheck // It returns only when it is stopped.
	log.Info("listening", "for", section, "address", listener.Addr().String())
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(ctx) // The process ends next, whatever is still open.
	}, nil
}
