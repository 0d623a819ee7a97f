package storage

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/internal/txn"
)

// tableFormat keeps a log of which files in a folder count. Reading the files alone would bring back removed rows.
type tableFormat struct {
	name string
	// log is the sub-folder that marks a table.
	log string
	// entry is nil if any file in log does so.
	entry *regexp.Regexp
}

var tableFormats = []*tableFormat{
	{name: "Delta Lake", log: "_delta_log/"},
	{name: "Hudi", log: ".hoodie/"},
	// Manifests and Hadoop's checksums count too, since thousands may sort before the first metadata file.
	{name: "Iceberg", log: "metadata/", entry: regexp.MustCompile(
		`^\.?(?:(?:v\d+|\d{5,}-[^/]+)(?:\.gz)?\.metadata\.json(?:\.gz)?|snap-\d+-[^/]+\.avro|[0-9a-f-]{36}-m\d+\.avro|version-hint\.text)(?:\.crc)?$`)},
}

func (f *tableFormat) isEntry(name string) bool { return f.entry == nil || f.entry.MatchString(name) }

func isTableLog(folderName string) bool {
	return slices.ContainsFunc(tableFormats, func(f *tableFormat) bool { return f.log == folderName+"/" })
}

// probeTable asks, in one request, whether a folder is a table of this format. What may not be listed is not one.
func probeTable(ctx context.Context, in backend, folder string, f *tableFormat) (bool, error) {
	const enough = 50
	found, err := in.peek(ctx, folder+f.log, enough)
	if _, refused := errors.AsType[*txn.Error](err); refused {
		return false, nil
	}
	return slices.ContainsFunc(found, func(object Object) bool { return f.isEntry(strings.TrimPrefix(object.URI, folder+f.log)) }), err
}

func (f *tableFormat) refusal(uri, table string) error {
	return fileError(txn.InvalidFile, uri, "%s is part of the %s table at %s. Only the table's log says which of its files and rows still count, "+
		"and Depot does not read that: write the rows to a plain folder, with Spark, Athena's UNLOAD or DuckDB's COPY, and load that", uri, f.name, table)
}

// tableWatcher notes the tables that listings pass, which costs no request.
type tableWatcher struct {
	backend
	tables map[string]*tableFormat
}

func (w tableWatcher) list(ctx context.Context, prefix, after string, withHidden bool) objects {
	return where(w.backend.list(ctx, prefix, after, withHidden), func(object Object) bool {
		for _, format := range tableFormats {
			at := strings.LastIndex(object.URI, format.log)
			if at > 0 && object.URI[at-1] == '/' && format.isEntry(object.URI[at+len(format.log):]) {
				w.tables[object.URI[:at]] = format
			}
		}
		return true
	})
}

// refusal fails if the folder is a table, or if one of the files lies in one. A table whose files were all left out does no harm.
func (w tableWatcher) refusal(folder string, sets []Set) error {
	if len(w.tables) == 0 {
		return nil
	}
	if format := w.tables[folder]; format != nil {
		return format.refusal(folder, folder)
	}
	for _, set := range sets {
		for _, object := range set.Objects {
			for _, above := range foldersAbove(object.URI, len(folder)) {
				if format := w.tables[above]; format != nil {
					return format.refusal(object.URI, above)
				}
			}
		}
	}
	return nil
}

// foldersAbove is the starts of uri that end in a slash at from or later, the shortest first.
func foldersAbove(uri string, from int) (folders []string) {
	for i := from; i < len(uri); i++ {
		if uri[i] == '/' {
			folders = append(folders, uri[:i+1])
		}
	}
	return folders
}
