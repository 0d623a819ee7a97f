package queue

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const sendPermission = "sqs:SendMessage"

var validFIFOID = regexp.MustCompile(`^[!-~]{1,128}$`)

// Outgoing is a message to send.
type Outgoing struct {
	Body string
	// Group and Deduplication count only on a FIFO queue, which drops a message whose Deduplication
	// it has seen in the last five minutes. They may be any text.
	Group, Deduplication string
	// Delay hides it at first. A FIFO queue takes none.
	Delay time.Duration

	attributes map[string]types.MessageAttributeValue
}

// Set gives the message a string attribute.
func (o *Outgoing) Set(name, value string) {
	if o.attributes == nil {
		o.attributes = map[string]types.MessageAttributeValue{}
	}
	o.attributes[name] = types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
}

// Size is the bytes that count against a queue's limit.
func (o *Outgoing) Size() int {
	size := len(o.Body)
	for name, value := range o.attributes {
		size += attributeSize(name, value)
	}
	return size
}

func attributeSize(name string, value types.MessageAttributeValue) int {
	return len(name) + len(aws.ToString(value.DataType)) + len(aws.ToString(value.StringValue)) + len(value.BinaryValue)
}

// Send puts a message on the queue.
func (q *Queue) Send(ctx context.Context, message Outgoing) error {
	entry := types.SendMessageBatchRequestEntry{MessageBody: &message.Body, MessageAttributes: message.attributes, DelaySeconds: int32(message.Delay.Seconds())}
	if q.FIFO() {
		entry.MessageGroupId, entry.MessageDeduplicationId = fifoID(message.Group), fifoID(message.Deduplication)
	}
	return q.explain(q.sends.do(ctx, entry, message.Size()), sendPermission)
}

func fifoID(text string) *string {
	if validFIFOID.MatchString(text) {
		return &text
	}
	return new(fmt.Sprintf("%x", sha256.Sum256([]byte(text))))
}

func (q *Queue) sendBatch(ctx context.Context, entries []types.SendMessageBatchRequestEntry) ([]types.BatchResultErrorEntry, error) {
	for i := range entries {
		entries[i].Id = entryID(i)
	}
	reply, err := q.client.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: &q.URL, Entries: entries})
	if err != nil {
		return nil, err
	}
	return reply.Failed, nil
}
