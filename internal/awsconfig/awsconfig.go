// Package awsconfig loads the AWS SDK's settings, with an HTTP client fit for a long-running worker.
package awsconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
)

const (
	// longestSilence must outlast SQS's longest poll, which is 20 seconds.
	longestSilence = 45 * time.Second
	// idleConnections lets several transactions fetch many small files each without new handshakes.
	idleConnections = 256
	// smallBody is the largest that goes in one write with its headers. A batch of ten results fits.
	smallBody = 14 << 10
)

// Load reads the SDK's usual environment and files.
func Load(ctx context.Context) (aws.Config, error) { return load(ctx, longestSilence) }

func load(ctx context.Context, silence time.Duration) (aws.Config, error) {
	dialer := net.Dialer{Timeout: 10 * time.Second}
	client := awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
		transport.MaxIdleConns = 2 * idleConnections
		transport.MaxIdleConnsPerHost = idleConnections
		transport.WriteBufferSize = smallBody + 2<<10
		transport.IdleConnTimeout = silence / 2
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, silence}, nil
		}
	})
	// The SDK's own logger would write plain lines among our structured ones.
	cfg, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(client), config.WithLogger(logging.Nop{}))
	if err != nil {
		return aws.Config{}, fmt.Errorf("loading the AWS settings: %w", err)
	}
	// Wrapped only now, because the SDK applies AWS_CA_BUNDLE to no client but its own kind.
	cfg.HTTPClient = plainBodies{cfg.HTTPClient}
	return cfg, nil
}

// watchedConn fails once no byte has moved either way for too long. The SDK's read time-out does not
// count writes, so it would cut a slow upload, or a long poll on a connection that had been idle.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // fails only if closed, which Read reports
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}

// plainBodies hides a request body's WriteTo. Once the SDK has closed the body, that method returns an
// error, on which net/http drops the connection and the reply with it: received messages stay
// invisible and use up a receive. See https://github.com/aws/aws-sdk-go-v2/issues/2737.
type plainBodies struct{ aws.HTTPClient }

func (c plainBodies) Do(request *http.Request) (*http.Response, error) {
	if request.ContentLength > 0 && request.ContentLength <= smallBody && request.Body != nil {
		// net/http sends the headers on their own, unless it knows that the body is in memory.
		body := make([]byte, request.ContentLength)
		_, err := io.ReadFull(request.Body, body)
		if err := errors.Join(err, request.Body.Close()); err != nil {
			return nil, err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
	} else if _, ok := request.Body.(io.WriterTo); ok && request.Body != http.NoBody {
		request.Body = struct{ io.ReadCloser }{request.Body}
	}
	return c.HTTPClient.Do(request)
}
