// Package export writes the files of an EXPORT action so that they appear only if its transaction commits.
//
// A Claim announces the export, Write stages the files in a hidden folder before the commit, and Promote copies
// them into view after it.
// Every file's name holds the id of its export, so exports never write to each other's files, and the
// names alone tell which files an overwrite may remove.
package export

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"strings"

	"github.com/depot/depot/internal/partition"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Spec says what to write where.
type Spec struct {
	// URI is a folder.
	URI     string
	Format  txn.Format
	Options txn.ExportOptions
	Columns []value.Column
}

// Keys is the partition columns.
func (s Spec) Keys() (partition.Keys, error) {
	return partition.KeysOf(s.Options.PartitionColumns, s.Columns, s.URI)
}

// Staged is an export that is written but not yet in view. The ledger stores it.
type Staged struct {
	// Folder ends in a slash.
	Folder    string `json:"folder"`
	ID        ID     `json:"id"`
	Extension string `json:"extension"`
	Files     int    `json:"files"`
	Rows      int64  `json:"rows"`
	// PartitionColumns and Partitions are empty if the files go straight in Folder.
	PartitionColumns []string    `json:"partitionColumns,omitempty"`
	Partitions       []Partition `json:"partitions,omitempty"`
}

// Partition is where the files go from FirstFile on, up to the next partition's.
type Partition struct {
	// Path is below the export's folder, and ends in a slash.
	Path      string `json:"path"`
	FirstFile int    `json:"first"`
}

// Result names the files as they will be once promoted.
func (s Staged) Result() *txn.ExportResult {
	files := make([]string, s.Files)
	for i := range files {
		files[i] = s.finalURI(i)
	}
	return &txn.ExportResult{Rows: s.Rows, Files: files}
}

func (s Staged) finalURI(part int) string {
	name := fmt.Sprintf("%s%s-%05d", finalPrefix, s.ID, part)
	if len(s.Partitions) == 0 {
		return s.Folder + name + s.Extension
	}
	next := sort.Search(len(s.Partitions), func(i int) bool { return s.Partitions[i].FirstFile > part })
	return fmt.Sprintf("%s%s%s-p%d%s", s.Folder, s.Partitions[next-1].Path, name, len(s.PartitionColumns), s.Extension)
}

func (s Staged) stagingFolder() string { return s.Folder + stagingPrefix + string(s.ID) + "/" }

// stagedURI has no extension of a data file, so that notifications which filter by one skip it.
func (s Staged) stagedURI(part int) string { return fmt.Sprintf("%s%05d.tmp", s.stagingFolder(), part) }

// Check fails with EXPORT_EXISTS if the export may not write to its folder.
func Check(ctx context.Context, store *storage.Store, spec Spec) error {
	// A load would read such a file in place of the folder. A role limited to the folder cannot ask about it.
	file, exists, err := store.Stat(ctx, strings.TrimSuffix(spec.URI, "/"), "")
	failure, ok := errors.AsType[*txn.Error](err)
	if err != nil && (!ok || failure.Code != txn.AccessDenied) {
		return err
	}
	if exists && file.Size > 0 {
		return txn.Errorf(txn.ExportExists, "%s is a file, and EXPORT writes a folder: choose another locationUri", file.URI)
	}
	if spec.Options.Overwrite {
		return nil
	}
	for file, err := range store.List(ctx, spec.URI, "") {
		if err != nil {
			return err
		}
		return txn.Errorf(txn.ExportExists, "The folder already holds %s: export to another, or set exportOptions.overwrite "+
			"to replace an earlier export's files", file.URI)
	}
	return nil
}
