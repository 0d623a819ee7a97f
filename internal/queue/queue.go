// Package queue is Depot's use of SQS. Sends, deletes and lease changes from many goroutines share
// batches, and each caller hears of its own entry.
package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/pool"
)

// SQS's limits.
const (
	// MaxBatch is the most messages in one call.
	MaxBatch = 10
	// MaxBytes is the largest message, attributes included, that a queue can be set to take.
	MaxBytes = 1 << 20
	// MaxLease is how long after its receipt a message can be kept from others.
	MaxLease = 12 * time.Hour
)

var regionInURL = regexp.MustCompile(`^https://sqs\.([a-z0-9-]+)\.amazonaws\.`)

// Queue is one SQS queue. It is safe for concurrent use.
type Queue struct {
	URL string

	client  *sqs.Client
	sends   batcher[types.SendMessageBatchRequestEntry]
	deletes batcher[types.DeleteMessageBatchRequestEntry]
	leases  batcher[types.ChangeMessageVisibilityBatchRequestEntry]
}

// New makes no call.
func New(config aws.Config, queueURL string) *Queue {
	q := &Queue{URL: queueURL, client: sqs.NewFromConfig(config, func(o *sqs.Options) {
		// The SDK picks the endpoint by the region, whatever the queue's URL says.
		o.Region = cmp.Or(Region(queueURL), o.Region)
		o.EndpointResolverV2 = &fixedEndpoint{resolver: o.EndpointResolverV2}
	})}
	q.sends.call, q.deletes.call, q.leases.call = q.sendBatch, q.deleteBatch, q.hideBatch
	dispatchers := pool.New()
	q.sends.dispatchers, q.deletes.dispatchers, q.leases.dispatchers = dispatchers, dispatchers, dispatchers
	return q
}

// Region is the region in a queue's URL, if that is one of AWS's own.
func Region(queueURL string) string {
	match := regionInURL.FindStringSubmatch(queueURL)
	if match != nil {
		return match[1]
	}
	return ""
}

// Name is the last part of the queue's URL.
func (q *Queue) Name() string { return path.Base(q.URL) }

// FIFO reports whether the queue keeps the order of each group. SQS requires the suffix of such queues.
func (q *Queue) FIFO() bool { return strings.HasSuffix(q.URL, ".fifo") }

// Facts are a queue's settings, and SQS's estimate of its messages.
type Facts struct {
	Visibility time.Duration
	Retention  time.Duration
	MaxBytes   int
	// DeadLetterURL and MaxReceives are the redrive policy, if there is one.
	DeadLetterURL string
	MaxReceives   int

	Visible, InFlight, Delayed int
}

// Describe reads the queue's attributes.
func (q *Queue) Describe(ctx context.Context) (Facts, error) {
	reply, err := q.client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &q.URL, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	})
	if err != nil {
		return Facts{}, q.explain(err, "sqs:GetQueueAttributes")
	}
	number := func(name types.QueueAttributeName) int {
		n, _ := strconv.Atoi(reply.Attributes[string(name)]) // an attribute that is missing counts as 0
		return n
	}
	facts := Facts{
		Visibility: time.Duration(number(types.QueueAttributeNameVisibilityTimeout)) * time.Second,
		Retention:  time.Duration(number(types.QueueAttributeNameMessageRetentionPeriod)) * time.Second,
		MaxBytes:   number(types.QueueAttributeNameMaximumMessageSize),
		Visible:    number(types.QueueAttributeNameApproximateNumberOfMessages),
		InFlight:   number(types.QueueAttributeNameApproximateNumberOfMessagesNotVisible),
		Delayed:    number(types.QueueAttributeNameApproximateNumberOfMessagesDelayed),
	}
	if facts.MaxBytes == 0 {
		facts.MaxBytes = MaxBytes
	}
	policy := reply.Attributes[string(types.QueueAttributeNameRedrivePolicy)]
	if policy != "" {
		facts.DeadLetterURL, facts.MaxReceives, err = q.redrivePolicy(policy)
		if err != nil {
			return Facts{}, fmt.Errorf("the redrive policy of queue %s: %w", q.Name(), err)
		}
	}
	return facts, nil
}

// redrivePolicy needs no sqs:GetQueueUrl, since SQS keeps a dead-letter queue in its source's account and region.
func (q *Queue) redrivePolicy(text string) (deadLetterURL string, maxReceives int, err error) {
	var policy struct {
		Target string         `json:"deadLetterTargetArn"`
		Count  jsontext.Value `json:"maxReceiveCount"` // a number or a string, as it was set
	}
	if err := json.Unmarshal([]byte(text), &policy); err != nil {
		return "", 0, err
	}
	target, arnErr := arn.Parse(policy.Target)
	maxReceives, countErr := strconv.Atoi(strings.Trim(string(policy.Count), `"`))
	deadLetterURL, err = url.JoinPath(q.URL, "..", target.Resource)
	return deadLetterURL, maxReceives, errors.Join(arnErr, countErr, err)
}
