package trigger

import (
	"slices"
	"strings"
	"time"

	"github.com/depot/depot/dialect"
)

// format1Position is how the first release kept what a DMS trigger had applied. Names are paths below the folder.
type format1Position struct {
	// Loads is a digest of each load file's name and ETag.
	Loads []string `json:"loads,omitempty"`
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
