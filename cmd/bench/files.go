package main

import (
	"context"
	"fmt"
	"time"
)

// files loads the same rows from one object and from many, with a delay on every request to S3.
func (b *bench) files(ctx context.Context) error {
	const many, delay = 2000, 20 * time.Millisecond
	each := b.rows / 5 / many
	all := orders{end: each * many}
	objects := map[string]orders{"one/all.json": all}
	for i := range many {
		objects[fmt.Sprintf("many/%04d.json", i)] = orders{first: i * each, end: (i + 1) * each}
	}
	for key, data := range objects {
		if _, err := b.putJSON(ctx, key, data); err != nil {
			return err
		}
	}
	far, err := b.delayed(delay)
	if err != nil {
		return err
	}
	defer far.Close()

	times := map[string]*samples{"one": {}, "many": {}}
	for range b.rounds {
		for folder, into := range times {
			if err := b.empty(ctx, plain); err != nil {
				return err
			}
			load := func() error { return b.upsert(ctx, plain, "s3://bench/"+folder, "JSON", "AWS_ENDPOINT_URL="+far.URL) }
			if err := b.measure(ctx, into, plain, all, load); err != nil {
				return err
			}
		}
	}
	b.compare(fmt.Sprintf("%d files of %d rows, with %s added to each S3 request", many, each, delay), *times["many"], "one file of the same rows", *times["one"], 3)
	return nil
}
