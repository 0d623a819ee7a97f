package main

import (
	"context"

	"github.com/depot/depot/test/loopback"
)

// serve runs the services that docs/getting-started.md and the guides need, until ctx ends. It starts no worker.
func (t tour) serve(ctx context.Context) error {
	if err := t.startPostgres(ctx); err != nil {
		return err
	}
	if err := t.startCloud(ctx); err != nil {
		return err
	}
	if err := t.notify(ctx, nil); err != nil {
		return err
	}
	t.say(`Postgres, S3 and SQS are running on this machine. Uploads to s3://%s send events to the queue.
Paste this into another terminal:

  unset AWS_PROFILE AWS_SESSION_TOKEN
  export AWS_ENDPOINT_URL=%s AWS_EC2_METADATA_DISABLED=true
  export AWS_REGION=%s AWS_DEFAULT_REGION=%[3]s AWS_ACCESS_KEY_ID=%s AWS_SECRET_ACCESS_KEY=%s
  export QUEUE_URL=%s
  export RESULTS_URL=%s
  export DATABASE_URL='%s'

Ctrl-C stops the services and deletes their data.`,
		bucket, t.cloud.URL, loopback.Region, loopback.AccessKey, loopback.SecretKey, t.requests.URL, t.results.URL, t.dsn)
	<-ctx.Done()
	return nil
}
