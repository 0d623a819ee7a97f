package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/depot/depot/internal/localpg"
	"github.com/depot/depot/test/awsemu"
)

// bench is the servers, the working folder, and the figures so far.
type bench struct {
	rows, rounds, events int
	// other is a depot binary to compare with, if any.
	other string
	// chart is where to draw the race against other loaders, if anywhere.
	chart string

	folder            string
	postgres          *localpg.Server
	cloud             *awsemu.Emulator
	requests, results awsemu.Queue

	figures []figure
	// peakKiB is the most memory that the last `depot run` held.
	peakKiB int
}

const config = `
queue: {url: %q, resultsUrl: %q}
worker: {listen: "127.0.0.1:0"}
executors: {main: {type: postgres, dsn: %q}}
locations: {db: {type: postgres, executor: main, dataLocations: ["s3://bench/", "s3://uploads/"]}}
datasets: [{name: d, location: db, package: package.yaml}]
`

const schemas = `
o.Plain:
  history: DISABLED
  properties: &order
    customerId: string
    status: string
    quantity: integer
    totalPrice: {type: {decimal: {precision: 18, scale: 2}}}
    placedAt: datetime
    gift: boolean
    note: string
o.Kept: {properties: *order}
o.Large: {properties: *order}
o.Ordered: {properties: *order, orderBy: [placedAt]}
o.Big: {properties: *order}
o.BigCopy: {properties: *order, history: DISABLED}
o.Little: {properties: *order}
o.LittleCopy: {properties: *order, history: DISABLED}
o.Small: {history: DISABLED, properties: {name: string, quantity: integer}}
`

// target is a schema above, and its table.
type target struct{ schema, table string }

var (
	plain   = target{"o.Plain", "d.o_plain"}
	kept    = target{"o.Kept", "d.o_kept"}
	large   = target{"o.Large", "d.o_large"}
	ordered = target{"o.Ordered", "d.o_ordered"}
)

func (b *bench) start(ctx context.Context) (cleanUp func(), err error) {
	cleanUp = func() {
		if b.cloud != nil {
			b.cloud.Stop()
		}
		if b.postgres != nil {
			_ = b.postgres.Stop()
		}
		_ = os.RemoveAll(b.folder)
	}
	b.folder, err = os.MkdirTemp("", "depot-bench-")
	if err != nil {
		return cleanUp, err
	}
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", b.path("depot"), "github.com/depot/depot/cmd/depot").CombinedOutput(); err != nil {
		return cleanUp, fmt.Errorf("building depot: %w: %s", err, out)
	}
	b.postgres, err = localpg.StartWith(ctx, localpg.Options{Durable: true, Settings: map[string]string{"shared_buffers": "1GB", "max_wal_size": "8GB"}})
	if err != nil {
		return cleanUp, err
	}
	b.cloud, err = awsemu.Start(ctx)
	if err != nil {
		return cleanUp, err
	}
	for _, bucket := range []string{"bench", "uploads"} {
		if _, err := b.cloud.S3.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &bucket}); err != nil {
			return cleanUp, err
		}
	}
	for name, queue := range map[string]*awsemu.Queue{"requests": &b.requests, "results": &b.results} {
		*queue, err = b.cloud.CreateQueue(ctx, name, map[string]string{"VisibilityTimeout": "120"})
		if err != nil {
			return cleanUp, err
		}
	}
	for name, text := range map[string]string{"depot.yaml": fmt.Sprintf(config, b.requests.URL, b.results.URL, b.postgres.DSN()), "package.yaml": schemas} {
		if err := os.WriteFile(b.path(name), []byte(text), 0o600); err != nil {
			return cleanUp, err
		}
	}
	_, err = b.output(ctx, "", b.path("depot"), "deploy")
	return cleanUp, err
}

func (b *bench) path(name string) string { return filepath.Join(b.folder, name) }

func (b *bench) command(ctx context.Context, input, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stdin, command.Env = b.folder, strings.NewReader(input), append(os.Environ(), "DEPOT_CONFIG=depot.yaml")
	return command
}

func (b *bench) output(ctx context.Context, input, program string, args ...string) (string, error) {
	out, err := b.command(ctx, input, program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

func (b *bench) psql(ctx context.Context, script string) (string, error) {
	return b.output(ctx, script, "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", b.postgres.DSN())
}

// do runs SQL for its effect.
func (b *bench) do(ctx context.Context, script string) error {
	_, err := b.psql(ctx, script)
	return err
}

func (b *bench) empty(ctx context.Context, t target) error {
	if t == plain {
		return b.do(ctx, "TRUNCATE "+t.table)
	}
	return b.do(ctx, "TRUNCATE "+t.table+", "+t.table+"__history")
}

// vacuum keeps one measurement's leftovers out of the next.
func (b *bench) vacuum(ctx context.Context, t target) error {
	return b.do(ctx, "VACUUM ANALYZE "+t.table+"; CHECKPOINT")
}

func (b *bench) upsert(ctx context.Context, t target, uri, format string, env ...string) error {
	return b.runAction(ctx, "", fmt.Sprintf(`{"operation": "UPSERT", "target": %q, "locationUri": %q, "format": %q}`, t.schema, uri, format), env...)
}

// runAction runs `depot run`, from the start of the process to its end. id may be empty, and env adds to its environment.
func (b *bench) runAction(ctx context.Context, id, action string, env ...string) error {
	request := fmt.Sprintf(`{"id": %q, "dataset": "d", "actions": [%s]}`, id, action)
	var out bytes.Buffer
	command := b.command(ctx, request, b.path("depot"), "run", "-")
	command.Stdout, command.Stderr, command.Env = &out, &out, append(command.Env, env...)
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	// The figure that wait gives would include this process's own memory, which the child shares until it execs.
	for b.peakKiB = 0; ; {
		select {
		case err := <-ended:
			if err != nil {
				return fmt.Errorf("depot run: %w: %s", err, &out)
			}
			return nil
		case <-time.After(100 * time.Millisecond):
			if kiB, err := peakKiBOf(command.Process.Pid); err == nil {
				b.peakKiB = kiB
			}
		}
	}
}

// checkRows makes sure that the table has exactly the data's rows.
func (b *bench) checkRows(ctx context.Context, t target, data orders) error {
	got, err := b.psql(ctx, `SELECT count(*), sum(('x' || left(md5(concat_ws(',', id, customer_id, status, quantity, total_price,
		to_char(placed_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'), gift::text, note)), 8))::bit(32)::bigint) FROM `+t.table)
	want := data.digest()
	if err == nil && got != want {
		return fmt.Errorf("%s has the digest %s, and its rows should give %s", t.table, got, want)
	}
	return err
}
