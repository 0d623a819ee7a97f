package queue

import (
	"context"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// Message is one delivery of a message.
type Message struct {
	ID, Body string
	// Receipt stands for this delivery. Only the latest one is sure to work.
	Receipt string
	Group   string
	Sent    time.Time
	// Receives counts the deliveries, this one included.
	Receives int

	attributes map[string]types.MessageAttributeValue
}

// Receive waits up to wait for at most limit messages, and hides them from others for the lease.
func (q *Queue) Receive(ctx context.Context, limit int, wait, lease time.Duration) ([]Message, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+callTimeout)
	defer cancel()
	reply, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl:              &q.URL,
		MaxNumberOfMessages:   int32(min(limit, MaxBatch)),
		WaitTimeSeconds:       int32(wait.Seconds()),
		VisibilityTimeout:     int32(lease.Seconds()),
		MessageAttributeNames: []string{"All"},
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{
			types.MessageSystemAttributeNameSentTimestamp,
			types.MessageSystemAttributeNameApproximateReceiveCount,
			types.MessageSystemAttributeNameMessageGroupId,
		},
	})
	if err != nil {
		return nil, q.explain(err, "sqs:ReceiveMessage")
	}
	messages := make([]Message, len(reply.Messages))
	for i, m := range reply.Messages {
		messages[i] = Message{
			ID: aws.ToString(m.MessageId), Body: aws.ToString(m.Body), Receipt: aws.ToString(m.ReceiptHandle),
			Group: m.Attributes[string(types.MessageSystemAttributeNameMessageGroupId)], Sent: time.Now(), attributes: m.MessageAttributes,
		}
		messages[i].Receives, _ = strconv.Atoi(m.Attributes[string(types.MessageSystemAttributeNameApproximateReceiveCount)])
		if sent, err := strconv.ParseInt(m.Attributes[string(types.MessageSystemAttributeNameSentTimestamp)], 10, 64); err == nil {
			messages[i].Sent = time.UnixMilli(sent)
		}
	}
	return messages, nil
}

// Delete acknowledges a message.
func (q *Queue) Delete(ctx context.Context, receipt string) error {
	return q.explain(q.deletes.do(ctx, types.DeleteMessageBatchRequestEntry{ReceiptHandle: &receipt}, 0), "sqs:DeleteMessage")
}

func (q *Queue) deleteBatch(ctx context.Context, entries []types.DeleteMessageBatchRequestEntry) ([]types.BatchResultErrorEntry, error) {
	for i := range entries {
		entries[i].Id = entryID(i)
	}
	reply, err := q.client.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: &q.URL, Entries: entries})
	if err != nil {
		return nil, err
	}
	return reply.Failed, nil
}

// Hide keeps a message from others for the lease, counted from now. A lease of 0 releases it.
func (q *Queue) Hide(ctx context.Context, receipt string, lease time.Duration) error {
	entry := types.ChangeMessageVisibilityBatchRequestEntry{ReceiptHandle: &receipt, VisibilityTimeout: int32(lease.Seconds())}
	return q.explain(q.leases.do(ctx, entry, 0), "sqs:ChangeMessageVisibility")
}

func (q *Queue) hideBatch(ctx context.Context, entries []types.ChangeMessageVisibilityBatchRequestEntry) ([]types.BatchResultErrorEntry, error) {
	for i := range entries {
		entries[i].Id = entryID(i)
	}
	reply, err := q.client.ChangeMessageVisibilityBatch(ctx, &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: &q.URL, Entries: entries})
	if err != nil {
		return nil, err
	}
	return reply.Failed, nil
}
