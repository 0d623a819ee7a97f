package trigger

import (
	"cmp"
	"context"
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

// startCursor holds the time from which uploads are the trigger's to find. It starts again if the trigger takes other objects.
func (t *Trigger) startCursor() string {
	return "uploads/start/" + t.Name + "/" + digest(8, t.Bucket, t.prefix(), t.Suffix)
}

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

// started gives the trigger's start, and makes that now if it has none.
func (t *Trigger) started(ctx context.Context, r record) (start time.Time, err error) {
	_, err = readCursor(ctx, r, t.startCursor(), &start)
	if err != nil || !start.IsZero() {
		return start, err
	}
	// Until this package is deployed, workers of an older release may be loading.
	if err := r.engine.Check(ctx, r.dataset); err != nil {
		return start, err
	}
	var upgraded time.Time
	if deployed, err := r.engine.Cursor(ctx, r.dataset, deployedCursor); err != nil {
		return start, err
	} else if deployed == "" {
		upgraded = nextSecond(ctx) // The deploy has not got that far.
	}
	return t.begin(ctx, r, upgraded)
}

// begin gives the trigger's start. It sets that if there is none, or if there has been an upgrade.
func (t *Trigger) begin(ctx context.Context, r record, upgraded time.Time) (time.Time, error) {
	if upgraded.IsZero() {
		return setTime(ctx, r, t.startCursor(), time.Now().Truncate(time.Second), false)
	}
	if _, err := setTime(ctx, r, t.upgradeCursor(), upgraded, true); err != nil {
		return upgraded, err
	}
	return setTime(ctx, r, t.startCursor(), upgraded, true)
}

// setTime gives the time that the cursor then holds, which another process may have set.
func setTime(ctx context.Context, r record, name string, at time.Time, replace bool) (stored time.Time, err error) {
	from, err := readCursor(ctx, r, name, &stored)
	if err != nil || from != "" && !replace {
		return stored, err
	}
	to, err := json.Marshal(at.UTC())
	if err == nil {
		err = r.engine.MoveCursor(ctx, r.dataset, dialect.CursorMove{Name: name, From: from, To: string(to)})
	}
	if err == nil {
		_, err = readCursor(ctx, r, name, &stored)
	}
	return cmp.Or(stored, at), err
}
