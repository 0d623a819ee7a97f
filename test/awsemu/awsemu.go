// Package awsemu emulates SQS, S3, SNS and Step Functions in this process, for the demo and the tests.
// It is large, so the depot command must not import it.
//
// All emulators in one process share their state. They enforce none of AWS's limits, and their state
// machines and EventBridge notifications call a fixed port that is not theirs: use neither.
// HeadObject ignores a version id.
package awsemu

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/sivchari/kumo"

	"github.com/depot/depot/internal/awsconfig"
	"github.com/depot/depot/test/loopback"
)

// Emulator is a running emulator, with clients for it.
type Emulator struct {
	URL    string
	Config aws.Config
	S3     *s3.Client
	SQS    *sqs.Client
	SFN    *sfn.Client

	server *kumo.Server
}

// Start starts an emulator on a loopback port, and points this process's AWS environment at it.
func Start(ctx context.Context) (*Emulator, error) {
	server := kumo.NewServer()
	if err := loopback.Confine(server.URL); err != nil {
		server.Close()
		return nil, err
	}
	config, err := awsconfig.Load(ctx)
	if err != nil {
		server.Close()
		return nil, err
	}
	return &Emulator{
		URL:    server.URL,
		Config: config,
		S3:     s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true }),
		SQS:    sqs.NewFromConfig(config),
		SFN:    sfn.NewFromConfig(config),
		server: server,
	}, nil
}

// Stop waits for open requests, long polls included, and closes the port.
func (e *Emulator) Stop() { e.server.Close() }

// Queue is an emulated queue.
type Queue struct{ URL, ARN string }

// CreateQueue makes a queue with the given SQS attributes.
func (e *Emulator) CreateQueue(ctx context.Context, name string, attributes map[string]string) (Queue, error) {
	created, err := e.SQS.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: attributes})
	if err != nil {
		return Queue{}, err
	}
	// kumo puts its default port in the URL, and finds a queue by the path alone.
	address, err := url.Parse(*created.QueueUrl)
	if err != nil {
		return Queue{}, err
	}
	account, _, _ := strings.Cut(address.Path[1:], "/")
	return Queue{URL: e.URL + address.Path, ARN: fmt.Sprintf("arn:aws:sqs:%s:%s:%s", loopback.Region, account, name)}, nil
}
