package workertest

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/awsemu"
)

// Append is a request that adds its id to p.Log. More fields of the request may follow, each with a comma before it.
func Append(id, more string) string {
	return fmt.Sprintf(`{"id":%q,"dataset":"shop","actions":[{"operation":"INSERT_RECORD","target":"p.Log","data":[{"note":%q}]}]%s}`, id, id, more)
}

// Send puts a message on the request queue, and returns its id.
func (r *Harness) Send(body string) string {
	r.t.Helper()
	input := &sqs.SendMessageInput{QueueUrl: &r.Requests.URL, MessageBody: &body}
	if queue.New(r.Emulator.Config, r.Requests.URL).FIFO() {
		input.MessageGroupId, input.MessageDeduplicationId = new("group"), new(uuid.NewString())
	}
	sent, err := r.SQS.SendMessage(r.t.Context(), input)
	r.check(err)
	return *sent.MessageId
}

// Take waits for a queue's next message, and deletes it.
func (r *Harness) Take(from awsemu.Queue) (message types.Message) {
	r.t.Helper()
	r.Await("a message", func() bool {
		reply, err := r.SQS.ReceiveMessage(r.t.Context(), &sqs.ReceiveMessageInput{QueueUrl: &from.URL, WaitTimeSeconds: 1, MessageAttributeNames: []string{"All"}})
		r.check(err)
		for _, message = range reply.Messages {
			_, err = r.SQS.DeleteMessage(r.t.Context(), &sqs.DeleteMessageInput{QueueUrl: &from.URL, ReceiptHandle: message.ReceiptHandle})
			r.check(err)
		}
		return len(reply.Messages) > 0
	})
	return message
}

// Result waits for the next result.
func (r *Harness) Result() (result txn.Result) {
	r.t.Helper()
	r.check(json.Unmarshal([]byte(*r.Take(r.Results).Body), &result))
	return result
}

// Depth counts a queue's messages, the hidden ones too.
func (r *Harness) Depth(of awsemu.Queue) int {
	r.t.Helper()
	facts, err := queue.New(r.Emulator.Config, of.URL).Describe(r.t.Context())
	r.check(err)
	return facts.Visible + facts.InFlight + facts.Delayed
}

// AwaitEmpty returns once every request has been deleted.
func (r *Harness) AwaitEmpty() {
	r.t.Helper()
	r.Await("an empty queue", func() bool { return r.Depth(r.Requests) == 0 })
}
