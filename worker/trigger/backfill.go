package trigger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
)

// BackfillOptions say which objects a backfill runs.
type BackfillOptions struct {
	// Since, if set, leaves out the objects that were uploaded before it.
	Since time.Time
	// Failed takes the objects that failed or were cancelled, in place of those with no record.
	Failed bool
	// Restart makes a DMS trigger's table equal to its folder.
	Restart bool
}

// Backfill is the objects that a trigger has yet to run.
type Backfill struct {
	// URIs is in the order in which they will run.
	URIs []string
	// LeftOut counts the objects from before Upgraded, which the trigger may have loaded without a record.
	LeftOut  int
	Upgraded time.Time

	trigger *Trigger
	record  record
	options BackfillOptions
	found   findings
}

// The errors for options that do not suit the trigger.
var (
	ErrNotDMS   = errors.New("only a DMS trigger can be restarted")
	ErrDMSSince = errors.New("a DMS trigger applies every file that waits, so it takes no --since")
)

// PlanBackfill lists the trigger's prefix. It changes nothing.
func (t *Trigger) PlanBackfill(ctx context.Context, options BackfillOptions) (*Backfill, error) {
	if options.Restart && !t.ReadsDMS() {
		return nil, ErrNotDMS
	}
	if !options.Since.IsZero() && t.ReadsDMS() {
		return nil, ErrDMSSince
	}
	r, err := t.record()
	if err := cmp.Or(err, t.Validate()); err != nil {
		return nil, err
	}
	if err := r.engine.Check(ctx, r.dataset); err != nil {
		return nil, err
	}
	b := &Backfill{trigger: t, record: r, options: options}
	if t.ReadsDMS() {
		b.found.due, err = t.dueDMSFiles(ctx, options.Restart)
	} else {
		err = b.find(ctx)
	}
	for _, upload := range b.found.due {
		b.URIs = append(b.URIs, t.uri(upload.Key))
	}
	return b, err
}

func (b *Backfill) find(ctx context.Context) (err error) {
	t := b.trigger
	if _, err := readCursor(ctx, b.record, t.upgradeCursor(), &b.Upgraded); err != nil {
		return err
	}
	b.found, err = t.find(ctx, b.record, func(upload dialect.Upload) bool { return !upload.Modified.Before(b.options.Since) }, func(rows []dialect.Upload) bool {
		if !b.options.Failed {
			return len(rows) == 0
		}
		return len(rows) > 0 && !slices.ContainsFunc(rows, func(row dialect.Upload) bool { return succeeded(row) || row.Status == txn.Skipped })
	})
	if b.options.Since.IsZero() && !b.options.Failed {
		all := len(b.found.due)
		b.found.due = slices.DeleteFunc(b.found.due, func(upload dialect.Upload) bool { return upload.Modified.Before(b.Upgraded) })
		b.LeftOut = all - len(b.found.due)
	}
	return err
}

// Run runs the objects here, and tells report of each that no other process got to first.
func (b *Backfill) Run(ctx context.Context, report Reporter) error {
	t := b.trigger
	if b.options.Restart {
		return t.loadDMS(ctx, &dmsFeed{trigger: t, found: b.found.due, restart: true}, report)
	}
	return t.load(ctx, b.record, b.found, b.options.Failed, report)
}
