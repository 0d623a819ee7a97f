package trigger

import (
	"cmp"
	"context"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// recentFiles is how many change files a position names. It bounds both the position and each listing.
const recentFiles = 100

const startAgain = "To start again, remove the folder's old change files, empty the table and give the trigger a new name"

// dmsFeed gives the files of a table's folder that have not been applied, whichever of them the event is about.
type dmsFeed struct {
	store   *storage.Store
	trigger Trigger
	action  txn.Action
	event   Event
}

// dmsPosition is what has been applied. Names are paths below the folder.
type dmsPosition struct {
	// Loads is a digest of each LOAD file's name and ETag.
	Loads []string `json:"loads,omitempty"`
	// First is the first change file that was applied.
	First string `json:"first,omitzero"`
	// Floor is the last of the change files that are too old to name, and FloorTime is when the newest of them was written.
	Floor     string    `json:"floor,omitzero"`
	FloorTime time.Time `json:"floorTime,omitzero"`
	// Recent is the change files after Floor, in order.
	Recent []dmsFile `json:"recent,omitempty"`
}

type dmsFile struct {
	Name string `json:"name"`
	// Content is a digest of the ETag.
	Content string `json:"content"`
}

func (f *dmsFeed) Name() string { return f.trigger.Name }

func (f *dmsFeed) URI() string { return "s3://" + f.trigger.Bucket + "/" + f.trigger.prefix() }

func (f *dmsFeed) Cursor() string { return "dms/" + f.trigger.Name + "/" + digest(8, f.URI()) }

func (f *dmsFeed) Open(ctx context.Context, stored string) ([]storage.Object, string, error) {
	var position dmsPosition
	if err := decodePosition(stored, &position); err != nil {
		return nil, "", err
	}
	loads, changes, err := f.list(ctx, position)
	if err != nil {
		return nil, "", err
	}
	if loads, err = f.takeLoads(&position, loads); err != nil {
		return nil, "", err
	}
	if changes, err = f.takeChanges(&position, changes, txn.MaxFiles-len(loads)); err != nil {
		return nil, "", err
	}
	next, err := json.Marshal(position)
	return append(loads, changes...), string(next), err
}

// list gives the LOAD files, and the change files after the floor. If the event shows that files have turned up
// below the floor, it gives them from the first of those on.
func (f *dmsFeed) list(ctx context.Context, position dmsPosition) (loads, changes []storage.Object, err error) {
	found := listing{feed: f, position: position}
	if found.pattern, err = regexp.Compile(f.action.InputPattern); err != nil {
		return nil, nil, err
	}
	after := position.Floor
	if strings.TrimPrefix(f.event.URI(), f.URI()) <= after {
		own, exists, err := f.store.Stat(ctx, f.event.URI(), "")
		if err != nil {
			return nil, nil, err
		}
		if exists && own.Modified.After(position.FloorTime) {
			after = ""
		}
	}
	if err := found.add(f.store.List(ctx, f.URI(), after)); err != nil {
		return nil, nil, err
	}
	// That listing may have begun after the LOAD files, or stopped before them.
	if err := found.add(f.store.Scan(ctx, f.URI()+"LOAD")); err != nil {
		return nil, nil, err
	}
	loads, changes = inOrder(found.loads), inOrder(found.changes)
	// Lifecycle rules remove the oldest files first, so those after a late one are all there if one before it is.
	if len(changes) > 0 && f.name(changes[0]) < position.Floor && !found.passedOver && !f.lists(changes, position.First) {
		return nil, nil, tooLate(changes[0], position.First)
	}
	return loads, changes, nil
}

func (f *dmsFeed) lists(objects []storage.Object, name string) bool {
	return slices.ContainsFunc(objects, func(object storage.Object) bool { return f.name(object) == name })
}

// takeLoads picks the LOAD files that are new, and notes them in the position.
func (f *dmsFeed) takeLoads(position *dmsPosition, listed []storage.Object) ([]storage.Object, error) {
	applied := map[string]bool{}
	for _, load := range position.Loads {
		applied[load] = true
	}
	var due []storage.Object
	for _, object := range listed {
		load := digest(8, f.name(object), object.ETag)
		if applied[load] {
			continue
		}
		if position.Floor != "" || len(position.Recent) > 0 {
			return nil, invalidFile(object, "is new or has changed, and loading it would undo the changes applied since the full load")
		}
		due, position.Loads = append(due, object), append(position.Loads, load)
	}
	return due, nil
}

// takeChanges picks the change files from the first that is not applied as it now is, and notes them in the position.
// Applying those that follow a late one a second time leaves each id with its last change.
func (f *dmsFeed) takeChanges(position *dmsPosition, listed []storage.Object, room int) ([]storage.Object, error) {
	files := make([]dmsFile, len(listed))
	for i, object := range listed {
		files[i] = dmsFile{f.name(object), digest(4, object.ETag)}
	}
	first := slices.IndexFunc(files, func(file dmsFile) bool { return !slices.Contains(position.Recent, file) })
	if first < 0 {
		return nil, nil
	}
	end := min(len(files), first+max(room, 0))
	for _, applied := range append([]dmsFile{{Name: position.Floor}}, position.Recent...) {
		if applied.Name > files[first].Name && !f.lists(listed, applied.Name) {
			return nil, tooLate(listed[first], applied.Name)
		}
	}
	position.First = cmp.Or(position.First, files[0].Name)
	keep := max(0, end-recentFiles)
	if files[0].Name <= position.Floor {
		keep = max(keep, 1) // the floor moves to a file that was listed, so that none is left unaccounted for
	}
	for i, object := range listed[:keep] {
		position.Floor = files[i].Name
		if object.Modified.After(position.FloorTime) {
			position.FloorTime = object.Modified
		}
	}
	position.Recent = files[keep:end]
	return listed[first:end], nil
}

func (f *dmsFeed) name(object storage.Object) string { return strings.TrimPrefix(object.URI, f.URI()) }

func tooLate(object storage.Object, gone string) error {
	return invalidFile(object, "has come after later files were applied. They would have to be applied again, and files such as "+
		txn.Quote(gone)+" are gone: put them back, or remove the late file")
}

func invalidFile(object storage.Object, problem string) error {
	failure := txn.Errorf(txn.InvalidFile, "%s %s. %s", object.URI, problem, startAgain)
	failure.File = object.URI
	return failure
}

// listing sorts a folder's files into the two kinds.
type listing struct {
	feed           *dmsFeed
	position       dmsPosition
	pattern        *regexp.Regexp
	loads, changes []storage.Object
	// passedOver is true if there is an applied file before the first of changes.
	passedOver bool
}

// add stops once there are more change files than one transaction takes.
func (l *listing) add(objects iter.Seq2[storage.Object, error]) error {
	for object, err := range objects {
		if err != nil {
			return err
		}
		switch name := l.feed.name(object); {
		case !l.reads(name) || object.Size == 0:
		case format.IsDMSLoad(object.URI):
			l.loads = append(l.loads, object)
		case len(l.changes) > txn.MaxFiles+recentFiles:
			return nil
		case len(l.changes) > 0 && object.URI > l.changes[0].URI, name > l.position.Floor, object.Modified.After(l.position.FloorTime):
			l.changes = append(l.changes, object)
		default:
			l.passedOver = true
		}
	}
	return nil
}

func (l *listing) reads(name string) bool {
	return !storage.Hidden(name) && l.pattern.MatchString(name) &&
		strings.HasSuffix(name, l.feed.trigger.Suffix) && strings.HasSuffix(name, l.feed.action.InputSuffix)
}

func inOrder(objects []storage.Object) []storage.Object {
	slices.SortFunc(objects, func(a, b storage.Object) int { return strings.Compare(a.URI, b.URI) })
	return slices.CompactFunc(objects, func(a, b storage.Object) bool { return a.URI == b.URI })
}
