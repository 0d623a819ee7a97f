package storage

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/encoding/httpbinding"
)

// An upload holds its first part and one more for each connection, and a spare.
const (
	partSize          = 8 << 20
	uploadConnections = 3
)

type s3Backend struct{ clients *s3Clients }

func splitS3(uri string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(uri, s3Scheme), "/")
	return bucket, key
}

func (b *s3Backend) stat(ctx context.Context, uri, version string) (Object, bool, error) {
	bucket, key := splitS3(uri)
	if key == "" {
		return Object{}, false, nil
	}
	head, err := call(ctx, b.clients, bucket, (*s3.Client).HeadObject, &s3.HeadObjectInput{Bucket: &bucket, Key: &key, VersionId: optional(version)})
	switch replyIn(err).StatusCode {
	case http.StatusNotFound, http.StatusMethodNotAllowed: // the latter is a delete marker's version
		return Object{}, false, nil
	case http.StatusBadRequest, http.StatusForbidden:
		return b.statRefused(ctx, uri, version)
	}
	if err != nil {
		return Object{}, false, s3Error(err, "s3:GetObject", uri)
	}
	object := Object{URI: uri, Size: aws.ToInt64(head.ContentLength), ETag: bareETag(head.ETag), Version: version, Modified: aws.ToTime(head.LastModified)}
	if current := aws.ToString(head.VersionId); current != "null" { // which is what a bucket with versioning suspended says
		object.CurrentVersion = current
	}
	return object, true, nil
}

// statRefused asks again in a way whose answer has a body, since the same bare status stands for expired
// credentials, a forbidden object and, to a role that may list only a prefix, a missing one.
func (b *s3Backend) statRefused(ctx context.Context, uri, version string) (Object, bool, error) {
	if version != "" {
		body, err := b.open(ctx, Object{URI: uri, Version: version, Size: 2}, 0, 1)
		if err == nil {
			_ = body.Close()
			err = fmt.Errorf("S3 refused to describe %s, and then let it be read", uri)
		}
		return Object{}, false, err
	}
	found, err := first(b.pages(ctx, uri, "", "", 1), 1)
	if len(found) == 0 || found[0].URI != uri {
		return Object{}, false, err
	}
	return found[0], true, nil
}

func (b *s3Backend) list(ctx context.Context, prefix, after string, _ bool) objects {
	return b.pages(ctx, prefix, after, "", pageSize)
}

func (b *s3Backend) children(ctx context.Context, folder string) objects {
	return b.pages(ctx, folder, "", "/", pageSize)
}

func (b *s3Backend) peek(ctx context.Context, folder string, limit int32) ([]Object, error) {
	return first(b.pages(ctx, folder, "", "", limit), int(limit))
}

func (*s3Backend) above(uri string) []string { return foldersAbove(uri, len(s3Scheme)) }

func (b *s3Backend) pages(ctx context.Context, prefix, after, delimiter string, size int32) objects {
	bucket, keyPrefix := splitS3(prefix)
	_, afterKey := splitS3(after)
	return func(yield func(Object, error) bool) {
		// Keys may hold characters that XML cannot.
		input := s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &keyPrefix, StartAfter: optional(afterKey), MaxKeys: &size, EncodingType: types.EncodingTypeUrl}
		input.Delimiter = optional(delimiter)
		for {
			page, err := call(ctx, b.clients, bucket, (*s3.Client).ListObjectsV2, &input)
			if err != nil {
				yield(Object{}, s3Error(err, "s3:ListBucket", prefix))
				return
			}
			for _, folder := range page.CommonPrefixes {
				page.Contents = append(page.Contents, types.Object{Key: folder.Prefix})
			}
			for _, item := range page.Contents {
				key := aws.ToString(item.Key)
				if page.EncodingType == types.EncodingTypeUrl {
					key, err = url.QueryUnescape(key)
				}
				object := Object{URI: s3Scheme + bucket + "/" + key, Size: aws.ToInt64(item.Size), ETag: bareETag(item.ETag), Modified: aws.ToTime(item.LastModified)}
				object.Archived = item.StorageClass == types.ObjectStorageClassGlacier || item.StorageClass == types.ObjectStorageClassDeepArchive
				if !yield(object, err) || err != nil {
					return
				}
			}
			if !aws.ToBool(page.IsTruncated) {
				return
			}
			input.ContinuationToken = page.NextContinuationToken
		}
	}
}

func (b *s3Backend) open(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	bucket, key := splitS3(object.URI)
	input := &s3.GetObjectInput{Bucket: &bucket, Key: &key, VersionId: optional(object.Version)}
	permission := "s3:GetObjectVersion"
	if object.Version == "" {
		input.IfMatch, permission = quotedETag(object), "s3:GetObject"
	}
	if length < object.Size {
		input.Range = new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	}
	got, err := call(ctx, b.clients, bucket, (*s3.Client).GetObject, input)
	if err != nil {
		return nil, s3Error(err, permission, object.URI)
	}
	// Not every server that speaks S3 honours If-Match and Range.
	if got.ContentLength != nil && *got.ContentLength != length || input.IfMatch != nil && bareETag(got.ETag) != object.ETag {
		_ = got.Body.Close()
		return nil, changed(object.URI)
	}
	return got.Body, nil
}

func (b *s3Backend) put(ctx context.Context, uri string, content io.Reader) error {
	bucket, key := splitS3(uri)
	// A stream cannot be sent twice, so the bucket's region must be known first.
	if !b.clients.located(bucket) {
		if _, _, err := b.stat(ctx, uri, ""); err != nil {
			return err
		}
	}
	client, err := b.clients.of(ctx, bucket)
	if err != nil {
		return err
	}
	_, err = transfermanager.New(client, func(o *transfermanager.Options) {
		o.PartSizeBytes, o.MultipartUploadThreshold, o.Concurrency = partSize, partSize, uploadConnections
		o.RequestChecksumCalculation = client.Options().RequestChecksumCalculation
		o.FailTimeout = 10 * time.Second // to drop the parts of a cancelled upload, which are billed
	}).UploadObject(ctx, &transfermanager.UploadObjectInput{Bucket: &bucket, Key: &key, Body: content})
	return s3Error(err, "s3:PutObject", uri)
}

func (b *s3Backend) copy(ctx context.Context, from Object, to string) error {
	bucket, key := splitS3(to)
	source := httpbinding.EscapePath(strings.TrimPrefix(from.URI, s3Scheme), false)
	_, err := call(ctx, b.clients, bucket, (*s3.Client).CopyObject, &s3.CopyObjectInput{Bucket: &bucket, Key: &key, CopySource: &source})
	if err != nil {
		// A copy reads its source in several steps, so one that is deleted meanwhile is not always NoSuchKey.
		if _, exists, statErr := b.stat(ctx, from.URI, ""); statErr == nil && !exists {
			return changed(from.URI)
		}
	}
	return s3Error(err, "s3:GetObject and s3:PutObject", from.URI)
}

func (b *s3Backend) remove(ctx context.Context, uris []string) error {
	bucket, _ := splitS3(uris[0])
	for batch := range slices.Chunk(uris, pageSize) {
		keys := make([]types.ObjectIdentifier, len(batch))
		for i, uri := range batch {
			_, key := splitS3(uri)
			keys[i].Key = &key
		}
		input := &s3.DeleteObjectsInput{Bucket: &bucket, Delete: &types.Delete{Objects: keys, Quiet: new(true)}}
		reply, err := call(ctx, b.clients, bucket, (*s3.Client).DeleteObjects, input)
		if err != nil {
			return s3Error(err, "s3:DeleteObject", batch[0])
		}
		for _, failed := range reply.Errors {
			code := aws.ToString(failed.Code)
			if code != "NoSuchKey" {
				err := &smithy.GenericAPIError{Code: code, Message: aws.ToString(failed.Message)}
				return s3Error(err, "s3:DeleteObject", s3Scheme+bucket+"/"+aws.ToString(failed.Key))
			}
		}
	}
	return nil
}

func bareETag(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func quotedETag(object Object) *string {
	if object.ETag == "" {
		return nil
	}
	return new(`"` + object.ETag + `"`)
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
