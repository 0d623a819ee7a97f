package main

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/depot/depot/internal/txn"
)

// putJSON uploads the rows to s3://bench/, and gives their size in bytes.
func (b *bench) putJSON(ctx context.Context, key string, data orders) (int, error) {
	var body bytes.Buffer
	if err := data.write(&body, txn.JSON); err != nil {
		return 0, err
	}
	_, err := b.cloud.S3.PutObject(ctx, &s3.PutObjectInput{Bucket: new("bench"), Key: &key, Body: bytes.NewReader(body.Bytes())})
	return body.Len(), err
}

// proxy passes requests on to the emulator.
func (b *bench) proxy() (*httputil.ReverseProxy, error) {
	emulator, err := url.Parse(b.cloud.URL)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(emulator)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	return proxy, nil
}

// delayed is a proxy to the emulator that holds up each request.
func (b *bench) delayed(delay time.Duration) (*httptest.Server, error) {
	proxy, err := b.proxy()
	if err != nil {
		return nil, err
	}
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		proxy.ServeHTTP(w, r)
	})), nil
}
