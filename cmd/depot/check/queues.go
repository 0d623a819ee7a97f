package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/stepfn"
)

func (c *Checker) queues(ctx context.Context) []Finding {
	const kind = "request queue"
	config, err := c.AWS(ctx)
	if err != nil {
		return []Finding{finding(kind, c.Catalog.Queue.URL, err, Failed)}
	}
	requests := queue.New(config, c.Catalog.Queue.URL)
	facts, err := requests.Describe(ctx)
	if err == nil || errors.Is(err, queue.ErrDenied) {
		err = errors.Join(err, requests.MayConsume(ctx))
	}
	findings := []Finding{finding(kind, requests.Name(), err, Failed)}
	if err := requests.MaySend(ctx); err != nil && c.Catalog.API != nil {
		findings = append(findings, finding(kind, requests.Name(), fmt.Errorf("%w, for the API", err), Failed))
	} else if err != nil {
		findings = append(findings, finding(kind, requests.Name(), fmt.Errorf("%w, for depot submit and depot redrive", err), Warning))
	}

	if url := c.Catalog.Queue.ResultsURL; url != "" {
		findings = append(findings, outlet(ctx, "results queue", queue.New(config, url), 0))
	}
	set := queue.Set{Requests: &queue.Described{Queue: requests, Facts: facts}}
	if url := cmp.Or(c.Catalog.Queue.DeadLetterURL, facts.DeadLetterURL); url != "" {
		set.DeadLetters = &queue.Described{Queue: queue.New(config, url)}
		set.DeadLetters.Facts, _ = set.DeadLetters.Describe(ctx) // outlet reports a failure
		findings = append(findings, outlet(ctx, "dead-letter queue", set.DeadLetters.Queue, facts.MaxBytes))
	}
	if err == nil {
		for _, warning := range set.Warnings() {
			findings = append(findings, Finding{warning.Role, warning.Queue, Warning, warning.Text})
		}
	}
	return findings
}

// outlet checks a queue to which the worker sends messages of up to largest bytes.
func outlet(ctx context.Context, kind string, q *queue.Queue, largest int) Finding {
	facts, err := q.Describe(ctx)
	if err != nil && !errors.Is(err, queue.ErrDenied) {
		return finding(kind, q.Name(), err, Failed)
	}
	if sendErr := q.MaySend(ctx); sendErr != nil {
		return finding(kind, q.Name(), errors.Join(sendErr, err), Failed)
	}
	if err == nil && facts.MaxBytes < largest {
		err = fmt.Errorf("It takes messages of %d bytes, and the request queue of %d: raise its MaximumMessageSize", facts.MaxBytes, largest)
	}
	return finding(kind, q.Name(), err, Warning)
}

func (c *Checker) stepFunctions(ctx context.Context) []Finding {
	config, err := c.AWS(ctx)
	if err == nil {
		err = stepfn.New(config).MayAnswer(ctx)
	}
	if err != nil {
		err = fmt.Errorf("Only for requests with a taskToken: %w", err)
	}
	return []Finding{finding("Step Functions", "task tokens", err, Warning)}
}
