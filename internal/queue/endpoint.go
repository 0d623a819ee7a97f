package queue

import (
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	endpoints "github.com/aws/smithy-go/endpoints"
)

// fixedEndpoint resolves once. Nothing that SQS's endpoint depends on differs between one client's calls.
type fixedEndpoint struct {
	resolver sqs.EndpointResolverV2
	once     sync.Once
	endpoint endpoints.Endpoint
	err      error
}

func (f *fixedEndpoint) ResolveEndpoint(ctx context.Context, parameters sqs.EndpointParameters) (endpoints.Endpoint, error) {
	f.once.Do(func() { f.endpoint, f.err = f.resolver.ResolveEndpoint(ctx, parameters) })
	return f.endpoint, f.err
}
