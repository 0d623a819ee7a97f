package trigger

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/retry"
)

// deployedCursor holds the number of the dataset's last deployment by a release that keeps records. If that is not
// the one before the current, workers have been loading files with no record of them.
const deployedCursor = "uploads/deployment"

// upgradeCursor holds the time before which the trigger may have loaded uploads that have no record.
func (t *Trigger) upgradeCursor() string { return "uploads/upgrade/" + t.Name }

// Deployed starts the dataset's triggers, once the deployment with the number has stopped any workers of an older release.
func (s Set) Deployed(ctx context.Context, engine dialect.Engine, dataset *catalog.Dataset, number int64) error {
	r := record{engine: engine, dataset: dataset}
	var last int64
	stored, err := readCursor(ctx, r, deployedCursor, &last)
	if err != nil {
		return err
	}
	var upgraded time.Time
	for _, t := range s {
		if own, _ := t.runner.Catalog.Dataset(t.Dataset); own != dataset {
			continue
		}
		if number > last+1 && upgraded.IsZero() {
			upgraded = nextSecond(ctx)
		}
		if _, err := t.begin(ctx, r, upgraded); err != nil {
			return err
		}
		if err := t.noteOverlaps(ctx, r); err != nil {
			return err
		}
	}
	if number == last {
		return nil
	}
	return engine.MoveCursor(ctx, dataset, dialect.CursorMove{Name: deployedCursor, From: stored, To: strconv.FormatInt(number, 10)})
}

// nextSecond waits for one, since S3's times cannot tell what was uploaded earlier in this one.
func nextSecond(ctx context.Context) time.Time {
	next := time.Now().Truncate(time.Second).Add(time.Second)
	retry.Sleep(ctx, time.Until(next))
	return next
}

// started gives the trigger's filters, and starts the current one now if nothing has.
func (t *Trigger) started(ctx context.Context, r record) (all filters, err error) {
	_, err = readCursor(ctx, r, t.filtersCursor(), &all)
	if err != nil || slices.ContainsFunc(all, t.isCurrent) {
		return all, err
	}
	// Until this package is deployed, workers of an older release may be loading.
	if err := r.engine.Check(ctx, r.dataset); err != nil {
		return nil, err
	}
	var upgraded time.Time
	if deployed, err := r.engine.Cursor(ctx, r.dataset, deployedCursor); err != nil {
		return nil, err
	} else if deployed == "" {
		upgraded = nextSecond(ctx) // The deploy has not got that far.
	}
	return t.begin(ctx, r, upgraded)
}

// begin is noteFilter, which first stores the time of an upgrade, if there has been one.
func (t *Trigger) begin(ctx context.Context, r record, upgraded time.Time) (filters, error) {
	if !upgraded.IsZero() {
		from, err := r.engine.Cursor(ctx, r.dataset, t.upgradeCursor())
		to, encodeErr := json.Marshal(upgraded.UTC())
		if err := cmp.Or(err, encodeErr); err != nil {
			return nil, err
		}
		if err := r.engine.MoveCursor(ctx, r.dataset, dialect.CursorMove{Name: t.upgradeCursor(), From: from, To: string(to)}); err != nil {
			return nil, err
		}
	}
	return t.noteFilter(ctx, r, upgraded)
}
