package queue

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/test/awstest"
	"github.com/depot/depot/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRedrivePolicyGivesTheDeadLetterURL(t *testing.T) {
	q := New(aws.Config{Region: "us-east-1"}, "https://sqs.eu-west-1.amazonaws.com/123456789012/requests")
	for _, count := range []string{`5`, `"5"`} {
		url, receives, err := q.redrivePolicy(`{"deadLetterTargetArn":"arn:aws:sqs:eu-west-1:123456789012:dead","maxReceiveCount":` + count + `}`)
		if url != "https://sqs.eu-west-1.amazonaws.com/123456789012/dead" || receives != 5 || err != nil {
			t.Errorf("got %s, %d, %v", url, receives, err)
		}
	}
	if region := q.client.Options().Region; region != "eu-west-1" {
		t.Errorf("the client calls %s", region)
	}
}

func TestCopyKeepsWhatFits(t *testing.T) {
	var sent Outgoing
	for i := range maxAttributes {
		sent.Set(fmt.Sprint("own", i), "value")
	}
	original := Message{ID: "first", Body: "body", Group: "g", attributes: sent.attributes}
	letter := Message{ID: "second", Body: "body", attributes: original.Copy(MaxBytes, "CODE").attributes}
	again := letter.Copy(MaxBytes, "")
	copied := Message{ID: "third", attributes: again.attributes}
	if len(letter.attributes) != maxAttributes || copied.Origin() != "first" || again.Group != "g" || copied.attribute("own0") != "value" || copied.attribute(errorAttribute) != "" {
		t.Errorf("the copy of the copy is %+v", again)
	}
	for limit := len("body"); limit < 200; limit++ {
		if out := original.Copy(limit, "CODE"); out.Size() > limit || limit >= 27 && out.attributes[originAttribute].StringValue == nil {
			t.Fatalf("within %d bytes: %+v", limit, out)
		}
	}
}

func TestRedriveKeepsTheIDOfAMessageThatSQSMoved(t *testing.T) {
	cloud, ctx := awstest.AWS(t), t.Context()
	dead := cloud.Queue(nil)
	requests := cloud.Queue(map[string]string{"RedrivePolicy": `{"deadLetterTargetArn":"` + dead.ARN + `","maxReceiveCount":1}`})
	set, err := Open(ctx, cloud.Config, catalog.Queue{URL: requests.URL})
	must(t, err)
	receive := func() []Message {
		messages, err := set.Requests.Receive(ctx, MaxBatch, 0, time.Minute)
		must(t, err)
		return messages
	}
	ids := map[string]string{}
	for _, body := range []string{"a", "b", "c"} {
		must(t, set.Requests.Send(ctx, Outgoing{Body: body}))
	}
	for _, message := range receive() {
		ids[message.Body] = message.ID
		must(t, set.Requests.Hide(ctx, message.Receipt, 0))
	}
	if left := receive(); len(left) != 0 {
		t.Fatalf("SQS did not move %v", left)
	}

	for _, c := range []struct{ limit, want int }{{1, 1}, {math.MaxInt, 2}} {
		moved := 0
		must(t, set.Redrive(ctx, c.limit, func() { moved++ }))
		back := receive()
		if moved != c.want || len(back) != c.want {
			t.Fatalf("moved %d and received %d, want %d", moved, len(back), c.want)
		}
		for _, message := range back {
			if message.Origin() != ids[message.Body] || message.ID == message.Origin() {
				t.Errorf("%s came back as %s, from %s", ids[message.Body], message.ID, message.Origin())
			}
		}
	}
}
