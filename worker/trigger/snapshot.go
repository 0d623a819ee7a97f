package trigger

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/worker/runner"
)

// snapshot is the place of an upload among those of a trigger that loads snapshots. Its JSON is a stored format.
type snapshot struct {
	Time time.Time `json:"time"`
	// Key is a digest.
	Key       string `json:"key"`
	Sequencer string `json:"sequencer"`
	// Listed is true if Time is a listing's, in whole seconds.
	Listed bool `json:"listed,omitzero"`
	// Name is the key itself, which the first release did not store.
	Name string `json:"name,omitzero"`
}

func snapshotOf(upload dialect.Upload) snapshot {
	return snapshot{cmp.Or(upload.EventTime, upload.Modified).UTC(), digest(8, upload.Key), upload.Sequencer, upload.EventTime.IsZero(), strings.ToValidUTF8(upload.Key, "?")}
}

// advanceSnapshot makes the upload the latest one applied, or skips it.
func (t *Trigger) advanceSnapshot(ctx context.Context, r record, upload dialect.Upload) (_ *dialect.CursorMove, err error) {
	this := snapshotOf(upload)
	var applied snapshot
	move := &dialect.CursorMove{Name: "snapshot/" + t.Name}
	move.From, err = readCursor(ctx, r, move.Name, &applied)
	if err != nil {
		return nil, err
	}
	inherited, err := t.inherited(ctx, r, dialect.UploadQuery{From: &upload})
	if err != nil {
		return nil, err
	}
	for _, row := range inherited {
		if succeeded(row) && applied.before(snapshotOf(row)) {
			applied = snapshotOf(row)
		}
	}
	if this.before(applied) {
		return nil, &runner.Skip{Reason: "A later snapshot, of " + applied.Time.Format(time.RFC3339Nano) + ", has been applied"}
	}
	next, err := json.Marshal(this)
	move.To = string(next)
	return move, err
}

// before breaks a tie by the name or the sequencer, since a listing's times and EventBridge's are whole seconds.
func (s snapshot) before(other snapshot) bool {
	switch {
	case s.Listed || other.Listed:
		return cmp.Or(s.Time.Truncate(time.Second).Compare(other.Time.Truncate(time.Second)), strings.Compare(s.Name, other.Name)) < 0
	case !s.Time.Equal(other.Time) || s.Key != other.Key:
		return s.Time.Before(other.Time)
	}
	return compareSequencers(s.Sequencer, other.Sequencer) < 0
}
