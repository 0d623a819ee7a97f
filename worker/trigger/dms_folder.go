package trigger

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// dmsFolder is a table's files, each with what the record says of it.
type dmsFolder struct {
	trigger  *Trigger
	position dmsPosition
	// files is in the order in which they apply.
	files []dmsFile
	// migrated is the files that only a format1Position shows to be applied.
	migrated []dialect.Upload
}

type dmsFile struct {
	storage.Object
	upload dialect.Upload
	isLoad bool
	// applied is true if this content was, and replaced if the key was applied with another, or at another time.
	applied, replaced bool
	// hasRow is true if the upload has any outcome.
	hasRow bool
}

func (t *Trigger) isDMSFile(object storage.Object) bool {
	action := t.Actions[slices.IndexFunc(t.Actions, catalog.IsDMSAction)]
	t.compiling.Do(func() {
		// The trigger's validation reports a bad pattern.
		t.pattern, _ = regexp.Compile(action.InputPattern)
	})
	key := t.key(object.URI)
	name := strings.TrimPrefix(key, t.prefix())
	return object.Size > 0 && !storage.Hidden(name) && !t.ignores(key) && (t.pattern == nil || t.pattern.MatchString(name)) &&
		strings.HasSuffix(name, t.Suffix) && strings.HasSuffix(name, action.InputSuffix)
}

func (t *Trigger) readFolder(ctx context.Context, r record, position dmsPosition) (*dmsFolder, error) {
	folder := &dmsFolder{trigger: t, position: position}
	for object, err := range t.runner.Store.List(ctx, t.folder(), "") {
		if err != nil {
			return nil, err
		}
		if t.isDMSFile(object) {
			file := dmsFile{Object: object, upload: t.uploadOf(object), isLoad: format.IsDMSLoad(object.URI)}
			file.upload.Feed = r.feed
			folder.files = append(folder.files, file)
		}
	}
	for files := range slices.Chunk(folder.files, keysPerQuery) {
		query := dialect.UploadQuery{Feed: r.feed}
		for _, file := range files {
			query.Keys = append(query.Keys, file.upload.Key)
		}
		rows, err := r.read(ctx, query)
		if err != nil {
			return nil, err
		}
		recorded := byKey(rows)
		for i := range files {
			files[i].compareWith(recorded)
		}
	}
	slices.SortFunc(folder.files, func(a, b dmsFile) int { return format.CompareDMS(a.URI, b.URI) })
	folder.migrate(r)
	return folder, nil
}

// compareWith goes by the key's last applied upload, since a file may be put back as it once was.
func (f *dmsFile) compareWith(recorded rowsByKey) {
	f.hasRow = len(recorded.of(f.upload)) > 0
	applied := slices.DeleteFunc(slices.Clone(recorded[f.upload.Key]), func(row dialect.Upload) bool { return !succeeded(row) })
	if slices.ContainsFunc(recorded.of(f.upload), succeeded) {
		f.applied = true
	} else if len(applied) > 0 {
		last := slices.MaxFunc(applied, func(a, b dialect.Upload) int { return a.Modified.Compare(b.Modified) })
		f.applied, f.replaced = last.ETag == f.ETag, true
	}
}

func (d *dmsFolder) uploads(wanted func(dmsFile) bool) (uploads []dialect.Upload) {
	for _, file := range d.files {
		if wanted(file) {
			uploads = append(uploads, file.upload)
		}
	}
	return uploads
}

// check fails if going on would not leave the table equal to its source.
func (d *dmsFolder) check() error {
	if tables := d.tables(); len(tables) > 1 {
		return txn.Errorf(txn.InvalidFile, "%s holds the files of several tables, in %s. Give each table's folder a trigger of its own",
			d.trigger.folder(), strings.Join(tables[:min(len(tables), 10)], ", "))
	}
	hadChanges := d.position.LastChange != ""
	hasChanges := slices.ContainsFunc(d.files, func(file dmsFile) bool { return !file.isLoad && (file.applied || file.replaced) })
	for _, file := range d.files {
		switch {
		case file.isLoad && file.replaced && (!file.applied || hadChanges && !hasChanges):
			return d.invalid(file.URI, "has changed since it was applied, so DMS has loaded the table again")
		case file.isLoad && !file.applied && hadChanges:
			return d.invalid(file.URI, "is new, and loading it would undo the changes applied since the full load")
		}
	}
	expiry := d.trigger.FilesExpireAfter.Duration
	expired := expiry > 0 && time.Since(d.position.Newest) >= expiry
	if d.position.Files > 0 && !expired && !slices.ContainsFunc(d.files, func(file dmsFile) bool { return file.applied || file.replaced }) {
		return d.invalid(d.trigger.folder(), "has lost every file that was applied, as it does when the source is truncated or loaded again. "+
			"If a lifecycle rule removes them, set filesExpireAfter on the trigger")
	}
	return nil
}

// dateFolders matches what any of DMS's date layouts adds to a table's folder.
var dateFolders = regexp.MustCompile(`(^|/)[\d_/-]*$`)

// tables gives the sub-folders, if several have load files or several have change files. One of each kind may be one table's.
func (d *dmsFolder) tables() []string {
	loads, changes := map[string]bool{}, map[string]bool{}
	for _, file := range d.files {
		folder, _ := path.Split(strings.TrimPrefix(file.URI, d.trigger.folder()))
		switch table := dateFolders.ReplaceAllString(folder, ""); {
		case table == "":
		case file.isLoad:
			loads[table+"/"] = true
		default:
			changes[table+"/"] = true
		}
	}
	if len(loads) < 2 && len(changes) < 2 {
		return nil
	}
	maps.Copy(loads, changes)
	return slices.Sorted(maps.Keys(loads))
}

// toApply gives the files that are new, and those after a late one. Applying these again leaves each id with its last change.
func (d *dmsFolder) toApply(ctx context.Context, r record, all bool) ([]dmsFile, error) {
	first := slices.IndexFunc(d.files, func(file dmsFile) bool { return !file.applied })
	if first < 0 {
		return nil, nil
	}
	files := slices.DeleteFunc(slices.Clone(d.files[first:]), func(file dmsFile) bool { return file.isLoad && file.applied })
	if d.position.LastChange != "" && format.CompareDMS(files[0].URI, d.trigger.uri(d.position.LastChange)) < 0 {
		return files, d.checkLaterFiles(ctx, r, files)
	} else if all {
		return files, nil
	}
	return files[:min(len(files), txn.MaxFiles)], nil
}

// checkLaterFiles fails unless files, whose first is late, has every applied file that follows that.
func (d *dmsFolder) checkLaterFiles(ctx context.Context, r record, files []dmsFile) error {
	rows, err := r.read(ctx, dialect.UploadQuery{Feed: r.feed, From: &dialect.Upload{}, ByName: true})
	for _, row := range slices.Concat(slices.DeleteFunc(rows, func(row dialect.Upload) bool { return !succeeded(row) }), d.migrated) {
		uri := d.trigger.uri(row.Key)
		_, listed := slices.BinarySearchFunc(files, uri, func(file dmsFile, uri string) int { return format.CompareDMS(file.URI, uri) })
		if !listed && format.CompareDMS(uri, files[0].URI) > 0 {
			return d.invalid(files[0].URI, "has come after later files were applied. They would have to be applied again, and files such as "+
				txn.Quote(row.Key)+" are gone: put them back, or remove the late file")
		}
	}
	return err
}

func (d *dmsFolder) invalid(uri, problem string) error {
	failure := txn.Errorf(txn.InvalidFile, "%s %s. To start again from what the folder now holds, run: depot backfill %s --restart", uri, problem, d.trigger.Name)
	failure.File = uri
	return failure
}
