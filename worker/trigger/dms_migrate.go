package trigger

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/depot/depot/dialect"
)

// format1Position is how the first release kept what a DMS trigger had applied. Names are paths below the folder.
type format1Position struct {
	// Loads is a digest of each load file's name and ETag.
	Loads []string `json:"loads,omitempty"`
	// First is the first change file.
	First string `json:"first,omitzero"`
	// Floor is the last of the change files that are too old to name, and FloorTime is when the newest of them was written.
	Floor     string    `json:"floor,omitzero"`
	FloorTime time.Time `json:"floorTime,omitzero"`
	// Recent is the change files after Floor.
	Recent []format1File `json:"recent,omitempty"`
}

type format1File struct {
	Name string `json:"name"`
	// Content is a digest of the ETag.
	Content string `json:"content"`
}

// migrate takes the files that such a position covers as applied. The next commit puts them in the record.
func (d *dmsFolder) migrate(r record) {
	if d.position.Files > 0 {
		return // This release wrote it. The first one drops the fields that it does not know.
	}
	old, t := d.position.format1Position, d.trigger
	listed, loads := map[string]bool{}, 0
	for i := range d.files {
		file, name := &d.files[i], strings.TrimPrefix(d.files[i].URI, t.folder())
		isLoaded := slices.Contains(old.Loads, digest(8, name, file.ETag))
		if isLoaded {
			loads++
		}
		listed[name] = true
		if isLoaded || slices.Contains(old.Recent, format1File{name, digest(4, file.ETag)}) || name <= old.Floor && !file.Modified.After(old.FloorTime) {
			file.applied, d.migrated = true, append(d.migrated, file.upload)
		}
	}
	for i := range d.files {
		// A digest does not say which file it was, but one has gone and this is new.
		if file := &d.files[i]; file.isLoad && !file.applied && loads < len(old.Loads) {
			file.replaced = true
		}
	}
	for _, file := range old.Recent {
		if !listed[file.Name] {
			d.migrated = append(d.migrated, dialect.Upload{Feed: r.feed, Key: t.prefix() + file.Name, Modified: time.Unix(0, 0)})
		}
	}
	d.position = d.position.after(d.migrated, t)
	d.position.Files += len(old.Loads) - loads
}

// format1 is the position once the files in applying are applied too. Without it, the first release would apply
// the whole folder again after a rollback.
func (d *dmsFolder) format1(applying []dmsFile) (old format1Position) {
	const mostRecent = 100
	name := func(file dmsFile) string { return strings.TrimPrefix(file.URI, d.trigger.folder()) }
	var changes []dmsFile
	applied := slices.DeleteFunc(slices.Clone(d.files), func(file dmsFile) bool { return !file.applied })
	for _, file := range append(applied, slices.DeleteFunc(slices.Clone(applying), func(file dmsFile) bool { return file.applied })...) {
		// To that release, a parallel load's files are changes.
		if strings.HasPrefix(path.Base(file.URI), "LOAD") {
			old.Loads = append(old.Loads, digest(8, name(file), file.ETag))
		} else {
			changes = append(changes, file)
		}
	}
	slices.SortFunc(changes, func(a, b dmsFile) int { return strings.Compare(a.URI, b.URI) })
	for i, file := range changes {
		if i == 0 {
			old.First = name(file)
		}
		if i >= len(changes)-mostRecent {
			old.Recent = append(old.Recent, format1File{name(file), digest(4, file.ETag)})
			continue
		}
		old.Floor = name(file)
		if file.Modified.After(old.FloorTime) {
			old.FloorTime = file.Modified.UTC()
		}
	}
	return old
}
