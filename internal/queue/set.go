package queue

import (
	"cmp"
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/depot/depot/internal/catalog"
)

// assumedMaxBytes is the limit of queues made before SQS raised it, for one that Depot may not describe.
const assumedMaxBytes = 256 << 10

// Described is a queue with its facts as they were when it was opened.
type Described struct {
	*Queue
	Facts
}

// Set is the queues of a config. Results and DeadLetters are nil if there is no such queue.
type Set struct{ Requests, Results, DeadLetters *Described }

// Open describes the queues, and finds the dead-letter queue if the config names none.
func Open(ctx context.Context, config aws.Config, urls catalog.Queue) (Set, error) {
	requests := New(config, urls.URL)
	facts, err := requests.Describe(ctx)
	if err != nil {
		return Set{}, err
	}
	results, resultsErr := openForSending(ctx, config, urls.ResultsURL)
	deadLetters, err := openForSending(ctx, config, cmp.Or(urls.DeadLetterURL, facts.DeadLetterURL))
	return Set{&Described{requests, facts}, results, deadLetters}, errors.Join(resultsErr, err)
}

// openForSending opens a queue for which the permission to send is enough.
func openForSending(ctx context.Context, config aws.Config, url string) (*Described, error) {
	if url == "" {
		return nil, nil
	}
	q := New(config, url)
	facts, err := q.Describe(ctx)
	if errors.Is(err, ErrDenied) {
		facts, err = Facts{MaxBytes: assumedMaxBytes}, nil
	}
	return &Described{q, facts}, err
}
