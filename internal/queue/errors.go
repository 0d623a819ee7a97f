package queue

import (
	"errors"
	"fmt"
	"strings"

	"github.com/aws/smithy-go"
)

// Failures that callers tell apart. Any other is transient.
var (
	ErrNoQueue = errors.New("does not exist")
	ErrDenied  = errors.New("denies access")
	// ErrNotHeld means that the message was deleted, or that its lease ran out.
	ErrNotHeld = errors.New("no longer knows the receipt")
	// ErrUnfit means that the queue will never take the message, for its size or its characters.
	ErrUnfit = errors.New("refuses the message")
)

// explain classifies the failure of a call, or of one entry, that needs the given IAM permission.
func (q *Queue) explain(err error, permission string) error {
	if err == nil {
		return nil
	}
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return fmt.Errorf("queue %s: %w", q.Name(), err)
	}
	// SQS has two names for most codes, from its two protocols.
	code, message := strings.TrimPrefix(refusal.ErrorCode(), "AWS.SimpleQueueService."), refusal.ErrorMessage()
	switch {
	case code == "NonExistentQueue" || code == "QueueDoesNotExist":
		return fmt.Errorf("queue %s %w", q.URL, ErrNoQueue)
	case strings.HasPrefix(code, "AccessDenied"):
		return fmt.Errorf("queue %s %w: Depot's AWS role needs %s there", q.Name(), ErrDenied, permission)
	case code == "KmsAccessDenied" || code == "KMS.AccessDeniedException":
		return fmt.Errorf("queue %s %w: Depot's AWS role needs kms:Decrypt and kms:GenerateDataKey on its key", q.Name(), ErrDenied)
	case code == "ReceiptHandleIsInvalid" || code == "MessageNotInflight",
		code == "InvalidParameterValue" && strings.Contains(message, "ReceiptHandle"):
		return fmt.Errorf("queue %s %w", q.Name(), ErrNotHeld)
	case code == "InvalidMessageContents" || code == "BatchRequestTooLong",
		code == "InvalidParameterValue" && permission == sendPermission:
		return fmt.Errorf("queue %s %w: %s", q.Name(), ErrUnfit, message)
	}
	return fmt.Errorf("queue %s: %w", q.Name(), err)
}
