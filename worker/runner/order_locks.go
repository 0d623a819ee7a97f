package runner

import (
	"context"
	"slices"

	"github.com/depot/depot/worker/scheduler"
)

// orderLocks makes this process run one trigger's transactions, its exports to one folder, and its reads with one cursor, in order.
// The locks are taken separately, the trigger's first, so that a transaction can let go of its folders while its feed waits.
type orderLocks struct {
	trigger, folders *scheduler.Grant
	// batch is for a feed whose transactions run side by side. It is held for one attempt, while the next batch forms.
	batch *scheduler.Grant
}

func (t *transaction) feedLock(name string) scheduler.Request {
	return scheduler.Request{Locks: []string{"trigger " + name}, NoSlot: true, Since: t.UploadedAt}
}

// lockInOrder waits for those that are not held yet.
func (t *transaction) lockInOrder(ctx context.Context, locks *orderLocks) (err error) {
	if t.Feed != nil && locks.trigger == nil {
		locks.trigger, err = t.acquire(ctx, t.feedLock(t.Feed.Name()))
	}
	folders := slices.Concat(t.exporter.folders, t.fileCursorLocks())
	if err == nil && len(folders) > 0 && locks.folders == nil {
		locks.folders, err = t.acquire(ctx, scheduler.Request{Locks: folders, NoSlot: true})
	}
	return err
}

func (locks *orderLocks) releaseFolders() { releaseOnce(&locks.folders) }

func (locks *orderLocks) releaseBatch() { releaseOnce(&locks.batch) }

func (locks *orderLocks) release() {
	locks.releaseBatch()
	locks.releaseFolders()
	releaseOnce(&locks.trigger)
}

func releaseOnce(grant **scheduler.Grant) {
	if *grant != nil {
		(*grant).Release(nil)
		*grant = nil
	}
}
