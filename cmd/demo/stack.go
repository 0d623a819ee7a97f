package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/engines"
	"github.com/depot/depot/examples"
	"github.com/depot/depot/internal/awsconfig"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/localpg"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/metrics"
	"github.com/depot/depot/test/awsemu"
	"github.com/depot/depot/worker"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

// bucket is the one that examples/petstore/depot.yaml allows.
const bucket = "ingest"

// stack is everything that the demo starts.
type stack struct {
	// project is a copy of examples/petstore.
	project           string
	dsn, sqlName      string
	cloud             *awsemu.Emulator
	requests, results awsemu.Queue
	catalog           *catalog.Catalog
	runner            *runner.Runner
	metricsURL        string

	stops []func() error
}

// start gives a context that also ends if the worker does. Even if it fails, the stack must be stopped.
func (s *stack) start(ctx context.Context, dsn string) (context.Context, error) {
	s.dsn = dsn
	for _, step := range []func(context.Context) error{s.startPostgres, s.startCloud, s.loadProject, s.notifyTrigger} {
		if err := step(ctx); err != nil {
			return ctx, err
		}
	}
	return s.startWorker(ctx)
}

func (s *stack) stop() (err error) {
	for _, stop := range slices.Backward(s.stops) {
		err = errors.Join(err, stop())
	}
	return err
}

func (s *stack) onStop(stop func() error) { s.stops = append(s.stops, stop) }

func (s *stack) startPostgres(ctx context.Context) error {
	if s.dsn != "" {
		// The schema is dropped at the end, so it must be none that the server already has.
		s.sqlName = "depot_demo_" + strings.ToLower(rand.Text()[:8])
		return nil
	}
	server, err := localpg.Start(ctx)
	if err != nil {
		return fmt.Errorf("%w\nOr name a server with --dsn", err)
	}
	s.dsn, s.sqlName = server.DSN(), "sample_source"
	s.onStop(server.Stop)
	return nil
}

func (s *stack) startCloud(ctx context.Context) (err error) {
	s.cloud, err = awsemu.Start(ctx)
	if err != nil {
		return err
	}
	s.onStop(func() error { s.cloud.Stop(); return nil })
	dead, err := s.cloud.CreateQueue(ctx, "dead-letters", map[string]string{"MessageRetentionPeriod": "1209600"})
	if err != nil {
		return err
	}
	s.requests, err = s.cloud.CreateQueue(ctx, "requests", map[string]string{
		"RedrivePolicy": fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":"100"}`, dead.ARN),
	})
	if err != nil {
		return err
	}
	s.results, err = s.cloud.CreateQueue(ctx, "results", nil)
	if err != nil {
		return err
	}
	_, err = s.cloud.S3.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(bucket)})
	return err
}

// notifyTrigger asks only for the events that the project's trigger matches. The worker would warn of any other.
func (s *stack) notifyTrigger(ctx context.Context) error {
	trigger := s.catalog.Triggers[0]
	return s.notify(ctx, &types.NotificationConfigurationFilter{Key: &types.S3KeyFilter{FilterRules: []types.FilterRule{
		{Name: types.FilterRuleNamePrefix, Value: &trigger.Prefix}, {Name: types.FilterRuleNameSuffix, Value: &trigger.Suffix},
	}}})
}

// notify sends the bucket's events to the request queue. A nil filter sends them all.
func (s *stack) notify(ctx context.Context, filter *types.NotificationConfigurationFilter) error {
	_, err := s.cloud.S3.PutBucketNotificationConfiguration(ctx, &s3.PutBucketNotificationConfigurationInput{
		Bucket: new(bucket),
		NotificationConfiguration: &types.NotificationConfiguration{QueueConfigurations: []types.QueueConfiguration{
			{QueueArn: &s.requests.ARN, Events: []types.Event{types.EventS3ObjectCreated}, Filter: filter},
		}},
	})
	return err
}

func (s *stack) loadProject(context.Context) error {
	dir, err := os.MkdirTemp("", "depot-demo-")
	if err != nil {
		return err
	}
	s.onStop(func() error { return os.RemoveAll(dir) })
	s.project = filepath.Join(dir, "petstore")
	if err := errors.Join(
		os.CopyFS(dir, examples.Petstore),
		os.Setenv("DATABASE_URL", s.dsn),
		os.Setenv("SQL_NAME", s.sqlName),
		os.Setenv("QUEUE_URL", s.requests.URL),
		os.Setenv("RESULTS_URL", s.results.URL),
		os.Setenv("DLQ_URL", ""),
	); err != nil {
		return err
	}
	s.catalog, err = catalog.Load(filepath.Join(s.project, "depot.yaml"))
	return err
}

func (s *stack) startWorker(ctx context.Context) (context.Context, error) {
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	store, measures := storage.New(awsconfig.Load), metrics.New(s.catalog, "demo")
	transactions := runner.New(s.catalog, runner.Options{
		Store: store, Connect: engines.Connector(s.catalog.Worker.Concurrency, awsconfig.Load), Observer: measures, Log: log, RetryForever: true,
	})
	s.runner = transactions
	s.onStop(func() error { transactions.Close(); return nil })

	// A worker would wait for a database that is out of reach, and a mistyped --dsn is more likely.
	engine, err := transactions.Engines.Get(s.catalog.Executors[0])
	if err == nil {
		err = engine.Check(ctx, nil)
	}
	if err != nil {
		return ctx, err
	}
	s.onStop(func() error { return engine.Drop(context.WithoutCancel(ctx), s.catalog.Datasets[0]) })
	if _, err := control.New(transactions).Deploy(ctx, dialect.DeployOptions{}); err != nil {
		return ctx, err
	}

	w := worker.New(worker.Options{Catalog: s.catalog, AWS: s.cloud.Config, Store: store, Runner: transactions, Metrics: measures, Log: log})
	server := httptest.NewServer(measures.Handler(w.Ready))
	s.metricsURL = server.URL + "/metrics"
	running, end := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		end(w.Run(running))
	}()
	s.onStop(func() error {
		end(nil)
		<-ended
		server.Close()
		return nil
	})
	return running, nil
}
