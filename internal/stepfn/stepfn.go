// Package stepfn answers the Step Functions tasks that wait for a transaction.
package stepfn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/smithy-go"

	"github.com/depot/depot/internal/txn"
)

// Step Functions' limits.
const (
	maxOutput = 256 << 10
	maxCause  = 32768
)

const callTimeout = 15 * time.Second

// ErrClosed means that no task waits for the token: it has ended or timed out, or never was.
var ErrClosed = errors.New("no Step Functions task waits for the token")

// Client calls Step Functions. Its errors never hold a token.
type Client struct{ sfn *sfn.Client }

// New makes no call.
func New(config aws.Config) *Client { return &Client{sfn.NewFromConfig(config)} }

// Heartbeat tells the task that its transaction is still running.
func (c *Client) Heartbeat(ctx context.Context, token string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := c.sfn.SendTaskHeartbeat(ctx, &sfn.SendTaskHeartbeatInput{TaskToken: &token})
	return explain(err, "SendTaskHeartbeat")
}

// Answer ends the task with the result: as its output on success or after a dry run that passed, and otherwise
// as the cause of an error that is named by the result's code or, if it has none, its status.
func (c *Client) Answer(ctx context.Context, token string, result txn.Result) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if result.Status == txn.Succeeded || result.DryRun && result.Status == txn.Skipped {
		_, err := c.sfn.SendTaskSuccess(ctx, &sfn.SendTaskSuccessInput{TaskToken: &token, Output: new(result.Encode(maxOutput))})
		return explain(err, "SendTaskSuccess")
	}
	name := cmp.Or(string(cmp.Or(result.Error, &txn.Error{}).Code), string(result.Status))
	_, err := c.sfn.SendTaskFailure(ctx, &sfn.SendTaskFailureInput{TaskToken: &token, Error: &name, Cause: new(result.Encode(maxCause))})
	return explain(err, "SendTaskFailure")
}

// MayAnswer tries the three permissions with a token that no task has.
func (c *Client) MayAnswer(ctx context.Context) error {
	const token = "depot-check"
	var missing error
	for _, err := range []error{
		c.Heartbeat(ctx, token), c.Answer(ctx, token, txn.Result{Status: txn.Succeeded}), c.Answer(ctx, token, txn.Result{Status: txn.Failed}),
	} {
		if !errors.Is(err, ErrClosed) {
			missing = errors.Join(missing, err)
		}
	}
	return missing
}

// explain keeps only the code of a refusal, since its message may quote the token.
func explain(err error, call string) error {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	code := refusal.ErrorCode()
	switch code {
	case "TaskTimedOut", "TaskDoesNotExist", "InvalidToken", "ValidationException": // the last is a token that is too long
		return fmt.Errorf("%w (%s)", ErrClosed, code)
	case "AccessDeniedException":
		return fmt.Errorf("Step Functions denies access: Depot's AWS role needs states:%s", call)
	default:
		return fmt.Errorf("Step Functions refused %s: %s", call, code)
	}
}
