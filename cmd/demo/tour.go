package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/loopback"
)

// tour does what a user of Depot would, through the AWS SDK, and tells of it.
type tour struct {
	*stack
	out io.Writer
}

// The shelter's file has one bad row.
const (
	shelterKey  = "shelter/dogs.csv"
	shelterFile = `id,name,breed,age,status
d3,Luna,Collie,5,adopted
d7,Scout,Husky,two,ready
d8,Nell,Pug,1,ready
`
	shelterID      = "shelter-1"
	shelterRequest = `{"id": "` + shelterID + `", "dataset": "sample.source", "dryRun": %t, "includeActionResults": true,
 "actions": [{"operation": "UPSERT", "target": "petstore.Dog", "format": "CSV",
              "locationUri": "s3://` + bucket + "/" + shelterKey + `", "rejects": {"max": 10}}]}`
	undoRequest = `{"dataset": "sample.source", "includeActionResults": true,
 "actions": [{"operation": "REVERT", "transaction": "` + shelterID + `"}]}`
)

func (t tour) take(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("no result came from the worker"))
	defer cancel()
	for i, step := range []struct {
		title string
		act   func(context.Context) error
	}{
		{"Load a folder from S3. Then insert the dogs that are ready and refresh a report, in one transaction.", t.ingest},
		{"Drop a spreadsheet's CSV into the bucket. A trigger loads it, and writes only the rows that differ.", t.drop},
		{"A shelter sends a file with a bad row. A dry run shows what loading it would do.", t.dryRun},
		{"Load it. The good rows commit, and the bad row is set aside.", t.load},
		{"Send the same request again. It has an id, so it takes effect only once.", t.sendShelterRequest},
		{"Undo the load.", t.undo},
	} {
		t.say("\n%d. %s\n", i+1, step.title)
		if err := step.act(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t tour) ingest(ctx context.Context) error {
	if err := t.upload(ctx, "data/day1", "day1"); err != nil {
		return err
	}
	for _, path := range []string{"requests/ingest-dogs.json", "requests/insert-ready-dogs.json"} {
		request, err := os.ReadFile(filepath.Join(t.project, path))
		if err != nil {
			return err
		}
		if err := t.send(ctx, path, string(request)); err != nil {
			return err
		}
	}
	return nil
}

func (t tour) drop(ctx context.Context) error {
	content, err := os.ReadFile(filepath.Join(t.project, "data/arrivals.csv"))
	if err != nil {
		return err
	}
	if err := t.put(ctx, "drop/arrivals.csv", string(content)); err != nil {
		return err
	}
	t.quote(string(content))
	if err := t.awaitResult(ctx); err != nil {
		return err
	}
	return t.showDogs(ctx)
}

func (t tour) dryRun(ctx context.Context) error {
	if err := t.put(ctx, shelterKey, shelterFile); err != nil {
		return err
	}
	t.quote(shelterFile)
	request := fmt.Sprintf(shelterRequest, true)
	return t.send(ctx, request, request)
}

func (t tour) load(ctx context.Context) error {
	if err := t.sendShelterRequest(ctx); err != nil {
		return err
	}
	if err := t.showRejects(ctx, shelterID); err != nil {
		return err
	}
	return t.showDogs(ctx)
}

func (t tour) sendShelterRequest(ctx context.Context) error {
	return t.send(ctx, shelterID+`, with "dryRun": false`, fmt.Sprintf(shelterRequest, false))
}

func (t tour) undo(ctx context.Context) error {
	if err := t.send(ctx, undoRequest, undoRequest); err != nil {
		return err
	}
	return t.showDogs(ctx)
}

// upload copies a folder of the project into the bucket.
func (t tour) upload(ctx context.Context, path, key string) error {
	project := os.DirFS(t.project)
	return fs.WalkDir(project, path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(project, name)
		if err != nil {
			return err
		}
		return t.put(ctx, key+strings.TrimPrefix(name, path), string(content))
	})
}

func (t tour) put(ctx context.Context, key, content string) error {
	t.say("   upload   s3://%s/%s", bucket, key)
	_, err := t.cloud.S3.PutObject(ctx, &s3.PutObjectInput{Bucket: new(bucket), Key: &key, Body: strings.NewReader(content)})
	return err
}

// send prints the caption, queues the request and shows its result.
func (t tour) send(ctx context.Context, caption, request string) error {
	first, rest, _ := strings.Cut(caption, "\n")
	t.say("   send     %s", first)
	t.quote(rest)
	if _, err := t.cloud.SQS.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &t.requests.URL, MessageBody: &request}); err != nil {
		return err
	}
	return t.awaitResult(ctx)
}

// awaitResult shows the next result, and fails if that transaction did.
func (t tour) awaitResult(ctx context.Context) error {
	result, err := t.nextResult(ctx)
	if err != nil {
		return err
	}
	t.showResult(result)
	want := txn.Succeeded
	if result.DryRun {
		want = txn.Skipped
	}
	if result.Status != want {
		return fmt.Errorf("the transaction ended as %s", result.Status)
	}
	return nil
}

func (t tour) nextResult(ctx context.Context) (result txn.Result, err error) {
	for {
		reply, err := t.cloud.SQS.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: &t.results.URL, MaxNumberOfMessages: 1, WaitTimeSeconds: 20})
		if err != nil {
			return result, cmp.Or(context.Cause(ctx), err)
		}
		for _, message := range reply.Messages {
			_, err := t.cloud.SQS.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &t.results.URL, ReceiptHandle: message.ReceiptHandle})
			err = errors.Join(err, json.Unmarshal([]byte(*message.Body), &result))
			return result, err
		}
	}
}

// stay prints results until ctx ends. It does not print a DSN that the user gave, which may hold a real password.
func (t tour) stay(ctx context.Context, usersDatabase bool) error {
	dsn := "'" + t.dsn + "'"
	if usersDatabase {
		dsn = "YOUR_DSN"
	}
	// Older AWS CLIs ignore AWS_ENDPOINT_URL, and would call the real AWS.
	t.say(`
The worker runs until Ctrl-C, and results appear here. In another terminal:

  export AWS_DEFAULT_REGION=%[2]s AWS_ACCESS_KEY_ID=%s AWS_SECRET_ACCESS_KEY=%s
  unset AWS_PROFILE AWS_SESSION_TOKEN
  aws --endpoint-url %[1]s sqs send-message --queue-url %[5]s --message-body 'file://%s'
  aws --endpoint-url %[1]s s3 cp '%[7]s' s3://%s/drop/again.csv
  psql %s -c 'TABLE %s.petstore_dog'
  curl %s

For the depot command, as in the runbook:

  export AWS_ENDPOINT_URL=%[1]s AWS_EC2_METADATA_DISABLED=true QUEUE_URL=%[5]s
  export DATABASE_URL=%[9]s SQL_NAME=%[10]s DEPOT_CONFIG='%[12]s'
  depot status`,
		t.cloud.URL, loopback.Region, loopback.AccessKey, loopback.SecretKey,
		t.requests.URL, filepath.Join(t.project, "requests/add-a-dog.json"),
		filepath.Join(t.project, "data/arrivals.csv"), bucket, dsn, t.sqlName, t.metricsURL, filepath.Join(t.project, "depot.yaml"))
	for {
		result, err := t.nextResult(ctx)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		t.say("")
		t.showResult(result)
	}
}
