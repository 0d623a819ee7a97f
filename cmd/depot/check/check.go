// Package check tries what a config names, and says what is missing.
package check

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner/migrate"
	"github.com/depot/depot/worker/runner"
	"github.com/depot/depot/worker/trigger"
)

const probeTimeout = 20 * time.Second

// Status is how a check came out.
type Status string

// A warning is about something that only some uses need.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Finding is the outcome of one check.
type Finding struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail,omitzero"`
}

// Checker checks one catalog.
type Checker struct {
	Catalog *catalog.Catalog
	Runner  *runner.Runner
	Store   *storage.Store
	AWS     func(context.Context) (aws.Config, error)
}

// Offline checks what loading the catalog has not, without connecting to anything.
func (c *Checker) Offline() []Finding {
	var findings []Finding
	for _, dataset := range c.Catalog.Datasets {
		_, err := dataset.Executor(catalog.ForAPI)
		findings = append(findings, finding("package", dataset.Name, err, Warning))
	}
	for _, t := range trigger.NewSet(c.Runner, nil) {
		findings = append(findings, finding("trigger", t.Name, t.Validate(), Failed))
	}
	return findings
}

type probe func(context.Context) []Finding

// Online tries every queue, S3 place, executor and dataset, all at once.
func (c *Checker) Online(ctx context.Context) []Finding {
	var probes []probe
	add := func(kind, name string, try func(context.Context) error) {
		probes = append(probes, func(ctx context.Context) []Finding { return []Finding{finding(kind, name, try(ctx), Failed)} })
	}
	if c.Catalog.Queue.URL != "" {
		probes = append(probes, c.queues, c.stepFunctions)
	}
	for _, folder := range c.folders(func(l *catalog.Location) []string { return l.DataLocations }) {
		add("data location", folder, func(ctx context.Context) error { return c.read(ctx, folder) })
	}
	for _, folder := range c.folders(func(l *catalog.Location) []string { return l.ExportLocations }) {
		add("export location", folder, func(ctx context.Context) error { return c.write(ctx, folder) })
	}
	for _, t := range c.Catalog.Triggers {
		if t.Reconcile.Duration > 0 {
			probes = append(probes, func(ctx context.Context) []Finding { return c.listPrefix(ctx, t) })
		}
	}
	for _, executor := range c.Catalog.Executors {
		add("executor", executor.Name, func(ctx context.Context) error { return c.reach(ctx, executor, nil) })
	}
	for _, dataset := range c.Catalog.Datasets {
		for _, tier := range dataset.Tiers() {
			if executor, err := tier.AnyExecutor(); err == nil {
				probes = append(probes, func(ctx context.Context) []Finding { return c.deployment(ctx, executor, tier) })
			}
		}
	}

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	findings := make([][]Finding, len(probes))
	var running sync.WaitGroup
	for i, probe := range probes {
		running.Go(func() { findings[i] = probe(ctx) })
	}
	running.Wait()
	return slices.Concat(findings...)
}

// deployment makes sure that the tier's package is the deployed one, and that no one has altered its tables since.
func (c *Checker) deployment(ctx context.Context, executor *catalog.Executor, tier *catalog.Dataset) []Finding {
	name := tier.Name + " on " + tier.Location.Name
	var drifts []migrate.Drift
	err := c.reach(ctx, executor, tier)
	if err == nil {
		engine, _ := c.Runner.Engines.Get(executor) // reach has got it.
		drifts, err = engine.Drift(ctx, tier)
	}
	findings := []Finding{finding("deployment", name, err, Failed)}
	for _, drift := range drifts {
		status, advice := Failed, ". Someone has altered it: put it back, or make the package agree and run depot deploy"
		if drift.Harmless {
			status, advice = Warning, ""
		}
		findings = append(findings, Finding{"table", name, status, drift.Detail + advice})
	}
	return findings
}

func (c *Checker) reach(ctx context.Context, executor *catalog.Executor, dataset *catalog.Dataset) error {
	engine, err := c.Runner.Engines.Get(executor)
	if err != nil {
		return err
	}
	err = engine.Check(ctx, dataset)
	if errors.Is(err, dialect.ErrSuperseded) {
		return errors.New("A newer package has been deployed, so a worker with this one would take no messages")
	}
	return err
}

// finding has the given status if there is an error.
func finding(kind, name string, err error, otherwise Status) Finding {
	if err == nil {
		return Finding{kind, name, OK, ""}
	}
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		return Finding{kind, name, otherwise, failure.Message}
	}
	return Finding{kind, name, otherwise, err.Error()}
}
