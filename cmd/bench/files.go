package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/depot/depot/internal/txn"
)

// files loads the same rows from one object and from many, with a delay on every request to S3.
func (b *bench) files(ctx context.Context) error {
	const many, delay = 2000, 20 * time.Millisecond
	bucket := new("bench")
	if _, err := b.cloud.S3.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: bucket}); err != nil {
		return err
	}
	each := b.rows / 5 / many
	all := orders{end: each * many}
	objects := map[string]orders{"one/all.json": all}
	for i := range many {
		objects[fmt.Sprintf("many/%04d.json", i)] = orders{first: i * each, end: (i + 1) * each}
	}
	for key, data := range objects {
		var body bytes.Buffer
		if err := data.write(&body, txn.JSON); err != nil {
			return err
		}
		if _, err := b.cloud.S3.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: &key, Body: bytes.NewReader(body.Bytes())}); err != nil {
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

// delayed is a proxy to the emulator that holds up each request.
func (b *bench) delayed(delay time.Duration) (*httptest.Server, error) {
	emulator, err := url.Parse(b.cloud.URL)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(emulator)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		proxy.ServeHTTP(w, r)
	})), nil
}
