package trigger

import (
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/txn"
)

// Kind is what an event tells of.
type Kind uint8

// The kinds. Only Created runs a trigger.
const (
	Other Kind = iota // a removal, a new tag, a change of storage class
	Created
	Test
)

// Event is one S3 notification, whichever way it came.
type Event struct {
	Kind        Kind
	Bucket, Key string
	// Version is empty unless the bucket keeps versions.
	Version   string
	ETag      string
	Sequencer string
	Time      time.Time
}

// URI is the object that the event is about.
func (e Event) URI() string { return "s3://" + e.Bucket + "/" + e.Key }

// notification has the fields of S3's own messages and of EventBridge's.
type notification struct {
	Event   string        `json:"Event"`
	Records []eventRecord `json:"Records"`

	Source     string    `json:"source"`
	DetailType string    `json:"detail-type"`
	Time       time.Time `json:"time"`
	Detail     subject   `json:"detail"`
}

type eventRecord struct {
	Source  string    `json:"eventSource"`
	Version string    `json:"eventVersion"`
	Name    string    `json:"eventName"`
	Time    eventTime `json:"eventTime"`
	S3      subject   `json:"s3"`
}

// eventTime takes a time without a zone as UTC. AWS always sends the zone, but the emulator moto does not.
type eventTime time.Time

func (t *eventTime) UnmarshalText(text []byte) error {
	if at, err := time.Parse("2006-01-02T15:04:05", string(text)); err == nil {
		*t = eventTime(at)
		return nil
	}
	return (*time.Time)(t).UnmarshalText(text)
}

// subject is read without regard to case and dashes, in which alone the two kinds of message differ.
type subject struct {
	Bucket struct {
		Name string `json:"name"`
	} `json:"bucket"`
	Object struct {
		Key       string `json:"key"`
		ETag      string `json:"eTag,case:ignore"`
		Version   string `json:"versionId,case:ignore"`
		Sequencer string `json:"sequencer"`
	} `json:"object"`
}

// Parse reads a message from S3 or EventBridge. It gives no events and no error for any other message.
// The error is a *txn.Error.
func Parse(body []byte) ([]Event, error) {
	var n notification
	switch err := json.Unmarshal(body, &n); {
	case n.Event == "s3:TestEvent":
		return []Event{{Kind: Test}}, nil
	case n.Source != "aws.s3" && (len(n.Records) == 0 || n.Records[0].Source != "aws:s3"):
		return nil, nil
	case err != nil:
		return nil, txn.Errorf(txn.InvalidRequest, "The S3 event is malformed: %v", err)
	case n.Source == "aws.s3":
		event, err := n.Detail.event(n.DetailType == "Object Created", n.Time)
		return []Event{event}, err
	}
	events := make([]Event, len(n.Records))
	for i, r := range n.Records {
		var err error
		events[i], err = r.event()
		if err != nil {
			return nil, err
		}
	}
	return events, nil
}

func (r eventRecord) event() (event Event, err error) {
	// AWS raises the minor version when it adds fields.
	if major, _, _ := strings.Cut(r.Version, "."); major != "2" && major != "" {
		return Event{}, txn.Errorf(txn.InvalidRequest, "The S3 event has the version %s, and Depot reads 2.x", txn.Quote(r.Version))
	}
	// S3 form-encodes the key. EventBridge does not.
	r.S3.Object.Key, err = url.QueryUnescape(r.S3.Object.Key)
	if err != nil {
		return Event{}, txn.Errorf(txn.InvalidRequest, "The key in the S3 event is not form-encoded: %v", err)
	}
	return r.S3.event(strings.HasPrefix(strings.TrimPrefix(r.Name, "s3:"), "ObjectCreated:"), time.Time(r.Time))
}

func (s subject) event(created bool, at time.Time) (Event, error) {
	if !created {
		return Event{Kind: Other}, nil
	}
	if s.Bucket.Name == "" || s.Object.Key == "" {
		return Event{}, txn.Errorf(txn.InvalidRequest, "The S3 event names no bucket or no key")
	}
	event := Event{Created, s.Bucket.Name, s.Object.Key, s.Object.Version, strings.Trim(s.Object.ETag, `"`), s.Object.Sequencer, at}
	if event.Version == "null" { // versioning is suspended, so the next upload replaces this one
		event.Version = ""
	}
	return event, nil
}
