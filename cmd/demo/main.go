// Command demo shows Depot at work with no set-up: the real worker, between an emulated SQS and S3 and a private Postgres.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

type options struct {
	dsn            string
	stay, services bool
}

func main() {
	var o options
	flag.StringVar(&o.dsn, "dsn", "", "use the Postgres at this connection `string`, in a schema that is dropped at the end")
	flag.BoolVar(&o.stay, "stay", false, "keep running until Ctrl-C, and show how to send your own messages")
	flag.BoolVar(&o.services, "services", false, "run only an empty Postgres, S3 and SQS, for a project of your own; it takes no other flag")
	flag.Parse()
	if flag.NArg() > 0 || o.services && (o.stay || o.dsn != "") {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := run(ctx, o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) (err error) {
	s := &stack{}
	defer func() { err = errors.Join(err, s.stop()) }()
	t := tour{stack: s, out: out}
	if o.services {
		return t.serve(ctx)
	}

	t.say("Starting SQS, S3, Postgres and a worker, with the config and schemas in examples/petstore.")
	ctx, err = s.start(ctx, o.dsn)
	if err != nil {
		return err
	}
	if err := t.take(ctx); err != nil {
		return err
	}
	if !o.stay {
		t.say("\nThat is all, and nothing is left behind. Run it with --stay to send messages of your own.")
		return nil
	}
	return t.stay(ctx, o.dsn != "")
}
