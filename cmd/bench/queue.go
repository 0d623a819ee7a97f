package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/jackc/pgx/v5"
)

// A small transaction upserts ten rows with neighbouring ids, somewhere in a table of this many.
const smallTableRows = 100_000

var refillSmall = fmt.Sprintf(`TRUNCATE d.o_small, d._depot_ledger;
	INSERT INTO d.o_small SELECT g, 1, now(), now(), 'name', 0 FROM generate_series(0, %d) AS g;
	VACUUM ANALYZE d.o_small; CHECKPOINT`, smallTableRows+9)

var pgbenchScript = fmt.Sprintf(`\set first random(0, %d)
\set quantity random(1, 1000000000)
INSERT INTO d.o_small AS t SELECT g, 1, now(), now(), 'name', :quantity FROM generate_series(:first, :first + 9) AS g
ON CONFLICT (id) DO UPDATE SET name = excluded.name, quantity = excluded.quantity, version = t.version + 1, updated = now();
`, smallTableRows)

// smallRequest changes each of its rows, since no two transactions have one number.
func smallRequest(number int) *string {
	first, rows := rand.IntN(smallTableRows), make([]string, 10)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id": "%d", "name": "name", "quantity": %d}`, first+i, number+1)
	}
	return new(`{"dataset": "d", "actions": [{"operation": "UPSERT", "target": "o.Small", "data": [` + strings.Join(rows, ", ") + `]}]}`)
}

// withWorker runs work beside a worker that has the default settings, and then checks that n small transactions took effect.
func (b *bench) withWorker(ctx context.Context, n int, work func() error) error {
	log, err := os.Create(b.path("worker.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	worker := b.command(ctx, "", b.path("depot"), "worker")
	worker.Stderr = log
	if worker.Start() != nil {
		return errors.New("the worker did not start")
	}
	if err := errors.Join(work(), worker.Process.Signal(syscall.SIGTERM), worker.Wait()); err != nil {
		return err
	}
	got, err := b.psql(ctx, "SELECT sum(version - 1) FROM d.o_small")
	want := strconv.Itoa(10 * n)
	if err == nil && got != want {
		return fmt.Errorf("the transactions changed %s rows, and should have changed %s", got, want)
	}
	return err
}

var pgbenchRate = regexp.MustCompile(`tps = ([0-9.]+)`)

// throughput times a worker from its start until it has published a result for every message of a full queue.
func (b *bench) throughput(ctx context.Context) error {
	const transactions = 10_000
	// The emulator runs in this process, on the cores being measured, and copies its whole queue at each receive.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var byDepot, byPgbench samples
	if err := os.WriteFile(b.path("upsert.sql"), []byte(pgbenchScript), 0o600); err != nil {
		return err
	}
	for range b.rounds {
		if err := b.do(ctx, refillSmall); err != nil {
			return err
		}
		out, err := b.output(ctx, "", "pgbench", "-n", "-c", "4", "-j", "2", "-t", strconv.Itoa(transactions/4), "-f", "upsert.sql", b.postgres.DSN())
		if err != nil {
			return err
		}
		rate, err := strconv.ParseFloat(pgbenchRate.FindStringSubmatch(out)[1], 64)
		byPgbench = append(byPgbench, time.Duration(transactions/rate*float64(time.Second)))
		if err := cmp.Or(err, b.do(ctx, refillSmall), b.fillQueue(ctx, transactions)); err != nil {
			return err
		}
		if err := b.withWorker(ctx, transactions, func() error {
			return byDepot.take(func() error { return b.awaitResults(ctx, transactions) })
		}); err != nil {
			return err
		}
		if _, err := b.cloud.SQS.PurgeQueue(ctx, &sqs.PurgeQueueInput{QueueUrl: &b.results.URL}); err != nil {
			return err
		}
	}
	rate := func(s samples) float64 { return transactions / s.median().Seconds() }
	b.figures = append(b.figures, figure{
		work: "Ten-row transactions through the queue, all to one table", measured: fmt.Sprintf("%.0f a second", rate(byDepot)),
		beside: fmt.Sprintf("pgbench with 4 clients, %.0f a second", rate(byPgbench)), ratio: rate(byDepot) / rate(byPgbench), atLeast: 0.8,
	})
	return nil
}

func (b *bench) fillQueue(ctx context.Context, n int) error {
	for sent := 0; sent < n; {
		entries := make([]types.SendMessageBatchRequestEntry, 10)
		for i := range entries {
			entries[i], sent = types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: smallRequest(sent)}, sent+1
		}
		if _, err := b.cloud.SQS.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: &b.requests.URL, Entries: entries}); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) awaitResults(ctx context.Context, n int) error {
	const depth = types.QueueAttributeNameApproximateNumberOfMessages
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		reply, err := b.cloud.SQS.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &b.results.URL, AttributeNames: []types.QueueAttributeName{depth}})
		if err != nil || reply.Attributes[string(depth)] == strconv.Itoa(n) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// latency sends one transaction at a time. Beside each, it times a message through a queue with no worker, and a commit.
func (b *bench) latency(ctx context.Context) error {
	const transactions = 300
	if err := b.do(ctx, refillSmall+"; CREATE TABLE IF NOT EXISTS commits (n integer)"); err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, b.postgres.DSN())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var byDepot, floor samples
	err = b.withWorker(ctx, transactions, func() error {
		for n := range transactions {
			time.Sleep(10 * time.Millisecond) // for the worker to become idle
			err := b.roundTrip(ctx, &byDepot, b.requests.URL, smallRequest(n), func() error { return nil })
			time.Sleep(10 * time.Millisecond)
			if err := cmp.Or(err, b.roundTrip(ctx, &floor, b.results.URL, smallRequest(n), func() error {
				_, err := conn.Exec(ctx, "INSERT INTO commits VALUES (1)")
				return err
			})); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		b.compare("One ten-row transaction on an idle worker, from send to result", byDepot, "one message sent and received, and one commit", floor, 5)
	}
	return err
}

// roundTrip times sending a message, receiving one from the results queue, and the call of then.
func (b *bench) roundTrip(ctx context.Context, into *samples, to string, body *string, then func() error) error {
	var reply *sqs.ReceiveMessageOutput
	if err := into.take(func() (err error) {
		if _, err := b.cloud.SQS.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &to, MessageBody: body}); err != nil {
			return err
		}
		reply, err = b.cloud.SQS.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: &b.results.URL, WaitTimeSeconds: 20})
		if err != nil {
			return err
		} else if len(reply.Messages) == 0 {
			return errors.New("no result came")
		}
		return then()
	}); err != nil {
		return err
	}
	_, err := b.cloud.SQS.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &b.results.URL, ReceiptHandle: reply.Messages[0].ReceiptHandle})
	return err
}
