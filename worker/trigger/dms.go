package trigger

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

// longFolder is how many files make it worth a query to spare a repeated event the listing.
const longFolder = 1000

// dmsFeed gives the files of a table's folder that have not been applied, whichever of them set it off.
type dmsFeed struct {
	trigger *Trigger
	// event is nil if a listing found the uploads in found.
	event *Event
	found []dialect.Upload
	// restart gives every file, and begins a new record.
	restart bool

	// fresh is the files that the last attempt found to have no row at all, and due those that it was the first to apply.
	fresh, due []dialect.Upload
}

// dmsPosition sums up the record. It changes with each file that is applied, so it also keeps two attempts apart.
// Its JSON is a stored format.
type dmsPosition struct {
	// Restarts names the record, since each begins a new one.
	Restarts int `json:"restarts,omitzero"`
	Files    int `json:"files,omitzero"`
	// Newest is when the newest applied file was uploaded, and LastChange is the key of the last change file in their order.
	Newest     time.Time `json:"newest,omitzero"`
	LastChange string    `json:"lastChange,omitzero"`
	format1Position
}

func (f *dmsFeed) Name() string { return f.trigger.Name }

func (f *dmsFeed) URI() string { return f.trigger.folder() }

func (t *Trigger) folder() string { return t.uri(t.prefix()) }

func (t *Trigger) dmsCursor() string { return "dms/" + t.Name + "/" + digest(8, t.folder()) }

func (t *Trigger) dmsFeedName(p dmsPosition) string {
	return t.dmsCursor() + "/" + strconv.Itoa(p.Restarts)
}

// currentRecord is r, unless the trigger is one that can be restarted.
func (t *Trigger) currentRecord(ctx context.Context, r record) (_ record, err error) {
	if t.ReadsDMS() {
		var position dmsPosition
		_, err = readCursor(ctx, r, t.dmsCursor(), &position)
		r.feed = t.dmsFeedName(position)
	}
	return r, err
}

func (f *dmsFeed) Open(ctx context.Context) (choice runner.Choice, err error) {
	t := f.trigger
	f.fresh, f.due = nil, nil
	r, err := t.record()
	if err != nil {
		return choice, err
	}
	var position dmsPosition
	choice.Cursor = &dialect.CursorMove{Name: t.dmsCursor()}
	choice.Cursor.From, err = readCursor(ctx, r, t.dmsCursor(), &position)
	if err != nil {
		return choice, err
	}
	if f.restart {
		// A rollback loses the number, so a count could name a record that has been used.
		position = dmsPosition{Restarts: max(position.Restarts+1, int(time.Now().Unix()))}
	}
	r.feed = t.dmsFeedName(position)
	if repeated, err := f.isRepeat(ctx, r, position); repeated || err != nil {
		return runner.Choice{}, err
	}
	folder, err := t.readFolder(ctx, r, position)
	if err != nil {
		return choice, err
	}
	f.fresh = folder.uploads(func(file dmsFile) bool { return !file.applied && !file.hasRow })
	if err := folder.check(); err != nil {
		return choice, err
	}
	files, err := folder.toApply(ctx, r, f.restart)
	if err != nil {
		return choice, err
	}
	choice.Again = map[string]bool{}
	for _, file := range files {
		choice.Objects, choice.Again[file.URI] = append(choice.Objects, file.Object), file.applied
		if !file.applied {
			f.due = append(f.due, file.upload)
		}
	}
	choice.Uploads = slices.Concat(folder.migrated, f.due)
	position = position.after(choice.Uploads, t)
	position.format1Position = folder.format1(files)
	next, err := json.Marshal(position)
	choice.Cursor.To = string(next)
	return choice, err
}

// isRepeat is true of an event whose file has been applied, in a folder that is long to list.
func (f *dmsFeed) isRepeat(ctx context.Context, r record, position dmsPosition) (bool, error) {
	if f.event == nil || position.Files < longFolder || format.IsDMSLoad(f.event.URI()) {
		return false, nil
	}
	rows, err := r.read(ctx, dialect.UploadQuery{Feed: r.feed, Keys: []string{f.event.Key}})
	return slices.ContainsFunc(rows, func(row dialect.Upload) bool { return succeeded(row) && row.ETag == f.event.ETag }), err
}

func (p dmsPosition) after(uploads []dialect.Upload, t *Trigger) dmsPosition {
	p.Files, p.format1Position = p.Files+len(uploads), format1Position{}
	for _, upload := range uploads {
		if upload.Modified.After(p.Newest) {
			p.Newest = upload.Modified.UTC()
		}
		if uri := t.uri(upload.Key); !format.IsDMSLoad(uri) && (p.LastChange == "" || format.CompareDMS(uri, t.uri(p.LastChange)) > 0) {
			p.LastChange = upload.Key
		}
	}
	return p
}

// Unloaded keeps a listing from running the same files again. The folder's next event still tries them.
func (f *dmsFeed) Unloaded(context.Context, txn.Status) []dialect.Upload {
	if f.restart {
		return nil
	}
	return f.fresh
}

func (f *dmsFeed) Finished() {
	for _, upload := range f.due {
		f.trigger.known.add(upload)
	}
}

// dueDMSFiles is what an event would now apply for the first time.
func (t *Trigger) dueDMSFiles(ctx context.Context, restart bool) ([]dialect.Upload, error) {
	feed := &dmsFeed{trigger: t, restart: restart}
	_, err := feed.Open(ctx)
	return feed.due, err
}

// dmsID is the same while the position and the files are, so a run that is interrupted and repeated leaves nothing pending.
func (t *Trigger) dmsID(ctx context.Context, feed *dmsFeed) (string, error) {
	r, err := t.record()
	if err != nil {
		return "", err
	}
	position, err := r.engine.Cursor(ctx, r.dataset, t.dmsCursor())
	parts := []string{t.folder(), position, strconv.FormatBool(feed.restart)}
	for _, upload := range feed.found {
		parts = append(parts, t.listedID(upload))
	}
	return t.id(parts...), err
}

// loadDMS applies the folder in one transaction.
func (t *Trigger) loadDMS(ctx context.Context, feed *dmsFeed, report Reporter) error {
	key := t.prefix()
	if len(feed.found) > 0 {
		key = feed.found[0].Key
	}
	id, err := t.dmsID(ctx, feed)
	if err != nil {
		return err
	}
	submission := t.submission(id, key, feed)
	for i, action := range t.Actions {
		if restarted := &submission.Request.Actions[i]; feed.restart && catalog.IsDMSAction(action) {
			restarted.Operation, restarted.DeleteMissing, restarted.MaxDeletePercent = txn.Merge, true, new(100.0)
		}
	}
	result, err := t.run(ctx, submission)
	if err != nil || result.Replayed {
		return err
	}
	uploads := feed.due
	if result.Status != txn.Succeeded {
		uploads = feed.found
	}
	if len(uploads) == 0 && result.Status != txn.Succeeded {
		return fmt.Errorf("transaction %s is %s: depot status says why", result.ID, result.Status)
	}
	return t.reportEach(ctx, report, result, uploads)
}
