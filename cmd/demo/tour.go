package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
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

// tour does what a user of Depot would, through the AWS SDK alone, and tells of it.
type tour struct {
	*stack
	out io.Writer
	// shown is the requests that have been printed.
	shown map[string]bool
}

func (t tour) take(ctx context.Context) error {
	const ingest, insertReady = "requests/ingest-dogs.json", "requests/insert-ready-dogs.json"
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("no result came from the worker"))
	defer cancel()
	for i, stop := range []struct {
		title string
		act   func() error
		table string
	}{
		{"Ingest dogs from S3. The folders name the schema.",
			func() error { return errors.Join(t.upload(ctx, "data/day1", "day1"), t.send(ctx, ingest)) }, "petstore.DogChange"},
		{"Insert the ready dogs and refresh a report, in one transaction.",
			func() error { return t.send(ctx, insertReady) }, "petstore.Dog"},
		{"Send the first request again. It has an id, so it takes effect only once.",
			func() error { return t.send(ctx, ingest) }, ""},
		{"Drop a spreadsheet's CSV into the bucket. A trigger loads it, and writes only the rows that differ.",
			func() error { return t.drop(ctx, "data/arrivals.csv", "drop/arrivals.csv") }, "petstore.Dog"},
	} {
		t.say("\n%d. %s\n", i+1, stop.title)
		if err := stop.act(); err != nil {
			return err
		}
		result, err := t.nextResult(ctx)
		if err != nil {
			return err
		}
		t.showResult(result)
		if result.Status != txn.Succeeded {
			return fmt.Errorf("the transaction ended as %s", result.Status)
		}
		if stop.table == "" {
			continue
		}
		if err := t.showTable(ctx, stop.table); err != nil {
			return err
		}
	}
	t.say("\n5. The worker counts it all for Prometheus.\n")
	return t.showMetrics(ctx)
}

// upload copies a file or a folder of the project into the bucket.
func (t tour) upload(ctx context.Context, path, key string) error {
	project := os.DirFS(t.project)
	return fs.WalkDir(project, path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := project.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		key := key + strings.TrimPrefix(name, path)
		t.say("   upload   s3://%s/%s", bucket, key)
		_, err = t.cloud.S3.PutObject(ctx, &s3.PutObjectInput{Bucket: new(bucket), Key: &key, Body: file})
		return err
	})
}

func (t tour) drop(ctx context.Context, path, key string) error {
	content, err := os.ReadFile(filepath.Join(t.project, path))
	if err == nil {
		err = t.upload(ctx, path, key)
		t.quote(string(content))
	}
	return err
}

func (t tour) send(ctx context.Context, path string) error {
	body, err := os.ReadFile(filepath.Join(t.project, path))
	if err != nil {
		return err
	}
	t.say("   send     %s", path)
	if !t.shown[path] {
		t.shown[path] = true
		t.quote(string(body))
	}
	_, err = t.cloud.SQS.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &t.requests.URL, MessageBody: new(string(body))})
	return err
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

func (t tour) showMetrics(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.metricsURL, nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	for line := range strings.Lines(string(text)) {
		name, _, _ := strings.Cut(line, "{")
		if (name == "depot_transactions_total" || name == "depot_replays_total" || name == "depot_rows_total") && !strings.HasSuffix(line, " 0\n") {
			t.say("   %s", strings.TrimSpace(line))
		}
	}
	return err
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
