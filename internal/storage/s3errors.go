package storage

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/depot/depot/internal/txn"
)

// s3Error classifies the failure of a request that needs the given IAM permission on uri.
func s3Error(err error, permission, uri string) error {
	if err == nil || errors.Is(err, context.Canceled) || is[*smithy.CanceledError](err) || txn.ReasonOf(err) != txn.Unknown {
		return err
	}
	var code, message string
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code, message = refusal.ErrorCode(), refusal.ErrorMessage()
	}
	bucket, _ := splitS3(uri)
	err = fmt.Errorf("%s: %w", uri, err)
	switch code {
	case "NoSuchBucket":
		return txn.Errorf(txn.SourceNotFound, "There is no bucket named %s", txn.Quote(bucket))
	case "InvalidBucketName", "KeyTooLongError", "InvalidURI":
		return txn.Errorf(txn.InvalidURI, "S3 does not accept %s: %s", txn.Quote(uri), message)
	case "NoSuchKey", "NoSuchVersion", "PreconditionFailed", "InvalidRange":
		return changed(uri)
	case "InvalidObjectState":
		return archived(uri)
	case "KMS.DisabledException", "KMS.KMSInvalidStateException", "KMS.NotFoundException":
		return fileError(txn.AccessDenied, uri, "The KMS key of %s cannot be used: %s", uri, message)
	case "ExpiredToken", "InvalidToken", "TokenRefreshRequired", "InvalidAccessKeyId", "SignatureDoesNotMatch", "RequestTimeTooSkewed":
		return txn.Transient(txn.Credentials, err)
	case "SlowDown", "RequestTimeout", "InternalError", "ServiceUnavailable", "KMS.ThrottlingException", "ThrottlingException":
		return txn.Transient(txn.StorageDown, err)
	}
	status := replyIn(err).StatusCode
	switch {
	case code == "AccessDenied" || status == http.StatusForbidden:
		return fileError(txn.AccessDenied, uri, "Access to %s is denied: Depot's AWS role needs %s there (S3 says: %s)", uri, permission, message)
	case status == http.StatusNotImplemented:
		return err
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || unreachable(err):
		return txn.Transient(txn.StorageDown, err)
	}
	return err
}

// unreachable reports whether the request got no answer, or only part of one.
func unreachable(err error) bool {
	return is[*smithyhttp.RequestSendError](err) || is[net.Error](err) || is[*smithy.DeserializationError](err) ||
		is[ratelimit.QuotaExceededError](err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// replyIn is the HTTP reply that err tells of, or an empty one.
func replyIn(err error) http.Response {
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if ok && reply.Response != nil && reply.Response.Response != nil {
		return *reply.Response.Response
	}
	return http.Response{}
}

func archived(uri string) *txn.Error {
	return fileError(txn.AccessDenied, uri, "%s is archived: restore it, then send the request again", uri)
}

// IsArchived reports whether a read failed because the object has to be restored first.
func IsArchived(err error) bool {
	failure, ok := errors.AsType[*txn.Error](err)
	return ok && failure.Message == archived(failure.File).Message
}
