// Package awstest gives tests an emulated AWS. It is apart from package harness because it is slow to link.
package awstest

import (
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/depot/depot/test/awsemu"
	"github.com/depot/depot/test/harness"
)

var (
	names          atomic.Int64
	sharedEmulator = harness.Shared(func() (*awsemu.Emulator, func() error, error) {
		emulator, err := awsemu.Start(context.Background())
		return emulator, func() error { emulator.Stop(); return nil }, err
	})
)

// Cloud is one test's handle on the emulator that the test binary shares.
type Cloud struct {
	*awsemu.Emulator
	t testing.TB
}

// AWS starts the emulator if need be. From then on the process's AWS environment points at it.
func AWS(t testing.TB) *Cloud {
	t.Helper()
	return &Cloud{sharedEmulator(t), t}
}

// Load replaces awsconfig.Load.
func (c *Cloud) Load(context.Context) (aws.Config, error) { return c.Config, nil }

// Bucket makes a bucket that no other test has, and returns its name.
func (c *Cloud) Bucket() string {
	c.t.Helper()
	name := fmt.Sprintf("bucket-%d", names.Add(1))
	_, err := c.S3.CreateBucket(c.t.Context(), &s3.CreateBucketInput{Bucket: &name})
	c.check(err)
	return name
}

// Queue makes a queue that no other test has. The attributes may be nil; "FifoQueue": "true" makes a FIFO queue.
func (c *Cloud) Queue(attributes map[string]string) awsemu.Queue {
	c.t.Helper()
	name := fmt.Sprintf("queue-%d", names.Add(1))
	if attributes["FifoQueue"] == "true" {
		name += ".fifo"
	}
	queue, err := c.CreateQueue(c.t.Context(), name, maps.Clone(attributes))
	c.check(err)
	return queue
}

// Put writes an object and returns its URI.
func (c *Cloud) Put(bucket, key, content string) string {
	c.t.Helper()
	_, err := c.S3.PutObject(c.t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader(content)})
	c.check(err)
	return "s3://" + bucket + "/" + key
}

// Get reads an object.
func (c *Cloud) Get(bucket, key string) string {
	c.t.Helper()
	object, err := c.S3.GetObject(c.t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	c.check(err)
	defer object.Body.Close()
	content, err := io.ReadAll(object.Body)
	c.check(err)
	return string(content)
}

// Keys lists a whole bucket.
func (c *Cloud) Keys(bucket string) []string {
	c.t.Helper()
	var keys []string
	for pages := s3.NewListObjectsV2Paginator(c.S3, &s3.ListObjectsV2Input{Bucket: &bucket}); pages.HasMorePages(); {
		page, err := pages.NextPage(c.t.Context())
		c.check(err)
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
	}
	return keys
}

func (c *Cloud) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
