package dialect

import (
	"errors"
	"time"

	"github.com/depot/depot/internal/txn"
)

// Upload is a row of a feed's record: what one transaction made of one upload of an object.
// Rows are only ever added, so an upload that failed and then succeeded has two.
type Upload struct {
	Feed, Key, ETag string
	// Version is empty unless the bucket keeps versions.
	Version  string
	Size     int64
	Modified time.Time
	// Sequencer and EventTime are the event's. They are empty if a listing found the upload.
	Sequencer string
	EventTime time.Time

	// Transaction and Status are those of the entry that it was stored with.
	Transaction string
	Status      txn.Status
}

// UploadQuery picks the rows of a feed that either of its two parts picks.
type UploadQuery struct {
	Feed string

	// Keys picks those keys' uploads that were modified at Since or later.
	Keys  []string
	Since time.Time

	// From, if set, picks at least every upload that comes after it: by key if ByName, and otherwise in time.
	From   *Upload
	ByName bool
	// Prefix, with ByName, leaves out the keys that come after all that start with it.
	Prefix string

	// LastSuccess keeps only one of those rows: the one modified last of those that succeeded. It is not for an UploadCheck.
	LastSuccess bool
}

// UploadCheck makes an attempt txn.Overtaken unless the query still picks so many rows.
type UploadCheck struct {
	UploadQuery
	Rows int
}

// ErrUploadsChanged is the error for an UploadCheck that does not hold.
var ErrUploadsChanged = txn.Transient(txn.Overtaken, errors.New("another transaction of the trigger or the cursor has committed"))
