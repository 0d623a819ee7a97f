package storage

import (
	"cmp"
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/depot/depot/internal/txn"
)

// s3Clients keeps, for each bucket, a client of the bucket's region.
type s3Clients struct {
	load func(context.Context) (aws.Config, error)

	mu            sync.Mutex
	defaultClient *s3.Client
	byBucket      map[string]*s3.Client
}

// call makes one request, and makes it again if S3 answers that the bucket is in another region.
func call[In, Out any](ctx context.Context, clients *s3Clients, bucket string,
	operation func(*s3.Client, context.Context, In, ...func(*s3.Options)) (*Out, error), input In,
) (*Out, error) {
	client, err := clients.of(ctx, bucket)
	if err != nil {
		return nil, err
	}
	output, err := operation(client, ctx, input)
	region := replyIn(err).Header.Get("X-Amz-Bucket-Region")
	if region != "" && region != client.Options().Region {
		client = s3.New(client.Options(), func(o *s3.Options) { o.Region = region })
		clients.cache(bucket, client)
		return operation(client, ctx, input)
	}
	if err == nil {
		clients.cache(bucket, client)
	}
	return output, err
}

func (c *s3Clients) of(ctx context.Context, bucket string) (*s3.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.defaultClient == nil {
		config, err := c.load(ctx)
		if err != nil {
			return nil, txn.Transient(txn.Credentials, err)
		}
		c.defaultClient, c.byBucket = s3.NewFromConfig(config, configure), map[string]*s3.Client{}
	}
	return cmp.Or(c.byBucket[bucket], c.defaultClient), nil
}

func (c *s3Clients) cache(bucket string, client *s3.Client) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byBucket[bucket] = client
}

func (c *s3Clients) located(bucket string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byBucket[bucket] != nil
}

func configure(o *s3.Options) {
	o.Region = cmp.Or(o.Region, "us-east-1") // which redirects to the bucket's own
	o.UsePathStyle = o.BaseEndpoint != nil
	// A checksum covers a whole object, so it cannot vouch for a range or a resumed download.
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	provider := o.Credentials
	if provider != nil {
		// The SDK gives a failure to get credentials no type of its own.
		o.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
			credentials, err := provider.Retrieve(ctx)
			if err != nil {
				err = txn.Transient(txn.Credentials, err)
			}
			return credentials, err
		})
	}
}
