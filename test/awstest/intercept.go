package awstest

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Intercept replaces awsconfig.Load with settings whose requests go to handle, which may answer
// them itself or pass them on to the emulator. The SDK's own retries are off, so that each fault shows.
func (c *Cloud) Intercept(handle func(w http.ResponseWriter, r *http.Request, emulator http.Handler)) func(context.Context) (aws.Config, error) {
	c.t.Helper()
	target, err := url.Parse(c.URL)
	c.check(err)
	emulator := httputil.NewSingleHostReverseProxy(target)
	emulator.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, emulator) }))
	c.t.Cleanup(server.Close)

	config := c.Config.Copy()
	config.BaseEndpoint, config.ConfigSources, config.RetryMaxAttempts = &server.URL, nil, 1
	return func(context.Context) (aws.Config, error) { return config, nil }
}

// RefuseS3 answers a request with one of S3's errors.
func RefuseS3(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>Refused by the test</Message></Error>", code)
}
