package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/depot/depot/internal/queue"
)

const (
	triggerFiles = 2000
	fileRows     = 10
)

// uploads is a folder of small files. Each shares ids with the next if step is below rows, so a file that is applied out of order shows.
type uploads struct {
	folder            string
	files, rows, step int
}

var overlapping = uploads{"files/new/", triggerFiles, fileRows, fileRows / 2}

const triggerConfig = `
queue: {url: %q, resultsUrl: %q}
worker: {listen: "127.0.0.1:0"}
executors: {main: {type: postgres, dsn: %q}}
locations: {db: {type: postgres, executor: main, dataLocations: ["s3://uploads/"]}}
datasets: [{name: %s, location: db, package: package.yaml}]
triggers: [{name: files, bucket: uploads, prefix: files/, dataset: %[4]s, actions: [{operation: UPSERT, target: o.Small, format: CSV}]%s}]
`

// served is a binary with a dataset and a trigger of its own.
type served struct{ program, dataset, settings string }

func (b *bench) configure(s served) (env string, err error) {
	text := fmt.Sprintf(triggerConfig, b.requests.URL, b.results.URL, b.postgres.DSN(), s.dataset, s.settings)
	return "DEPOT_CONFIG=triggers.yaml", os.WriteFile(b.path("triggers.yaml"), []byte(text), 0o600)
}

func (b *bench) deploy(ctx context.Context, s served) error {
	env, err := b.configure(s)
	if err == nil {
		_, err = b.output(ctx, "", "env", env, s.program, "deploy")
	}
	return err
}

// serve runs work beside a worker. more adds to its environment.
func (b *bench) serve(ctx context.Context, s served, work func(pid int) error, more ...string) error {
	env, err := b.configure(s)
	if err != nil {
		return err
	}
	worker := b.command(ctx, "", s.program, "worker")
	worker.Env = append(append(worker.Env, env), more...)
	if err := worker.Start(); err != nil {
		return err
	}
	return errors.Join(work(worker.Process.Pid), worker.Process.Signal(syscall.SIGTERM), worker.Wait())
}

// triggers shows that neither the order of events nor the size of the record costs much.
func (b *bench) triggers(ctx context.Context) error {
	fresh := served{b.path("depot"), "fresh", ", reconcile: 0s"}
	aged, other := served{fresh.program, "aged", fresh.settings}, served{b.other, "other", ""}
	if err := cmp.Or(b.deploy(ctx, fresh), b.deploy(ctx, aged)); err != nil {
		return err
	}
	known := knownObjects{time.Now().Truncate(time.Second)}
	if err := b.do(ctx, known.fill(aged.dataset)); err != nil {
		return err
	}
	events, err := b.uploadFiles(ctx, overlapping)
	if err != nil {
		return err
	}
	if b.other != "" {
		if err := b.deploy(ctx, other); err != nil {
			return err
		}
	}
	var inOrder, shuffled, withRecord, byOther samples
	for round := range b.rounds {
		mixed := slices.Clone(events)
		rand.New(rand.NewPCG(1, uint64(round))).Shuffle(len(mixed), func(i, j int) { mixed[i], mixed[j] = mixed[j], mixed[i] })
		err := cmp.Or(b.do(ctx, "TRUNCATE fresh._depot_uploads"), b.deliver(ctx, &inOrder, fresh, overlapping, events),
			b.do(ctx, "TRUNCATE fresh._depot_uploads"), b.deliver(ctx, &shuffled, fresh, overlapping, mixed),
			b.deliver(ctx, &withRecord, aged, overlapping, events), b.do(ctx, "DELETE FROM aged._depot_uploads WHERE transaction_id <> 'known'"))
		if err == nil && b.other != "" {
			err = b.deliver(ctx, &byOther, other, overlapping, events)
		}
		if err != nil {
			return err
		}
	}
	work := fmt.Sprintf("%d events of a trigger", triggerFiles)
	b.compare(work+", shuffled", shuffled, "in order", inOrder, 3)
	b.compare(fmt.Sprintf("%s, in order, with %d uploads in its record", work, knownCount), withRecord, "with none", inOrder, 1.5)
	if b.other != "" {
		b.compare(work+", in order", inOrder, "the other binary", byOther, 0)
	}
	return b.reconcile(ctx, served{aged.program, aged.dataset, ", reconcile: 1s"}, known)
}

// uploadFiles gives the files' events, in order.
func (b *bench) uploadFiles(ctx context.Context, u uploads) (events []string, err error) {
	bucket := new("uploads")
	for i := range u.files {
		key, text := fmt.Sprintf("%s%04d.csv", u.folder, i), "id,name,quantity\n"
		for row := range u.rows {
			text += fmt.Sprintf("%d,Bowl,%d\n", i*u.step+row, i)
		}
		put, err := b.cloud.S3.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: &key, Body: strings.NewReader(text)})
		if err != nil {
			return nil, err
		}
		events = append(events, fmt.Sprintf(`{"source": "aws.s3", "detail-type": "Object Created", "time": %q,
			"detail": {"bucket": {"name": "uploads"}, "object": {"key": %q, "etag": %q, "sequencer": "%X"}}}`,
			time.Now().UTC().Format(time.RFC3339Nano), key, *put.ETag, i+1))
	}
	return events, nil
}

// deliver times a worker from its start until it has emptied a queue of the events.
func (b *bench) deliver(ctx context.Context, into *samples, s served, u uploads, events []string, env ...string) error {
	if err := b.do(ctx, fmt.Sprintf("TRUNCATE %s.o_small, %[1]s._depot_ledger; CHECKPOINT", s.dataset)); err != nil {
		return err
	}
	for _, event := range events {
		if _, err := b.cloud.SQS.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &b.requests.URL, MessageBody: &event}); err != nil {
			return err
		}
	}
	if err := b.serve(ctx, s, func(int) error { return into.take(func() error { return b.awaitEmpty(ctx) }) }, env...); err != nil {
		return err
	}
	got, err := b.psql(ctx, fmt.Sprintf("SELECT count(*) FROM %s.o_small WHERE quantity = least(id::integer / %d, %d)", s.dataset, u.step, u.files-1))
	// The other binary may be one that keeps no order.
	if want := strconv.Itoa((u.files-1)*u.step + u.rows); err == nil && got != want && s.program != b.other {
		return fmt.Errorf("%s rows are those of their last file, and %s should be", got, want)
	}
	_, purgeErr := b.cloud.SQS.PurgeQueue(ctx, &sqs.PurgeQueueInput{QueueUrl: &b.results.URL})
	return cmp.Or(err, purgeErr)
}

func (b *bench) awaitEmpty(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for requests := queue.New(b.cloud.Config, b.requests.URL); ; time.Sleep(20 * time.Millisecond) {
		if facts, err := requests.Describe(ctx); err != nil || facts.Visible+facts.InFlight+facts.Delayed == 0 {
			return err
		}
	}
}
