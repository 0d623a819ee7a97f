package main

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// backlog loads the same files by a trigger's events and by one request, with a delay on every request to S3.
func (b *bench) backlog(ctx context.Context) error {
	const rows, delay = 50, 20 * time.Millisecond
	files := uploads{"files/backlog/", b.events, rows, rows}
	own, other := served{b.path("depot"), "backlog", ", reconcile: 0s"}, served{b.other, "backlog_other", ", reconcile: 0s"}
	far, err := b.delayed(delay)
	if err != nil {
		return err
	}
	defer far.Close()
	env := "AWS_ENDPOINT_URL_S3=" + far.URL
	if err := b.deploy(ctx, own); err != nil {
		return err
	}
	if b.other != "" {
		if err := b.deploy(ctx, other); err != nil {
			return err
		}
	}
	events, err := b.uploadFiles(ctx, files)
	if err != nil {
		return err
	}
	var byEvents, byRequest, byOther samples
	request := func() error {
		return b.upsert(ctx, target{schema: "o.Small"}, "s3://uploads/"+files.folder, "CSV", env)
	}
	for range b.rounds {
		err := cmp.Or(b.do(ctx, "TRUNCATE d.o_small, backlog._depot_uploads"), byRequest.take(request), b.deliver(ctx, &byEvents, own, files, events, env))
		if err == nil && b.other != "" {
			err = cmp.Or(b.do(ctx, "TRUNCATE backlog_other._depot_uploads"), b.deliver(ctx, &byOther, other, files, events, env))
		}
		if err != nil {
			return err
		}
	}
	work := fmt.Sprintf("%d events for files of %d rows, with %s added to each S3 request", b.events, rows, delay)
	b.compare(work, byEvents, "one request over the same files", byRequest, 5)
	if b.other != "" {
		b.compare(work, byEvents, "the other binary", byOther, 0)
	}
	return nil
}
