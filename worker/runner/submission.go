package runner

import (
	"context"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Submission is one delivery of a request.
type Submission struct {
	// Request has its id.
	Request txn.Request
	// Message is the same only for deliveries of the same message.
	Message string
	// Refusal is txn.Parse's error, if it gave one. It becomes the result.
	Refusal    error
	FileAccess planner.FileAccess
	// Feed chooses the files of a transaction that an S3 event set off.
	Feed Feed
	// Meter, if set, hears how many bytes of an action's files have been read.
	Meter func(read, total int64)
}

// Feed supplies the files for the actions whose locationUri is its URI.
type Feed interface {
	// Name is its trigger's. A process runs the transactions of one name one at a time, in the order of their arrival.
	Name() string
	URI() string
	// Cursor names the position that the feed keeps in the dataset, or is empty if it keeps none.
	Cursor() string
	// Open is called at each attempt. The position moves to next in the transaction that loads the objects.
	Open(ctx context.Context, position string) (objects []storage.Object, next string, err error)
}

// Skip is the error with which a Feed ends its transaction as SKIPPED.
type Skip struct{ Reason string }

func (s *Skip) Error() string { return "skipped: " + s.Reason }
