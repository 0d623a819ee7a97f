package runner

import (
	"time"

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
	// Feed chooses the files of a transaction of a trigger.
	Feed Feed
	// UploadedAt, if set, is its place among those that wait for the feed. A queue delivers a backlog only roughly in order.
	UploadedAt time.Time
	// Local is true if the caller takes the result itself, and no one polls for it. A dry run then has a preview, and stays out of the ledger.
	Local bool
	// Meter, if set, hears how many bytes of an action's files have been read.
	Meter func(read, total int64)
}
