package export

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

const (
	finalPrefix   = "part-"
	stagingPrefix = "_staged-"
	stampLayout   = "20060102T150405.000Z"
	idPattern     = `(\d{8}T\d{9}Z-[0-9a-f]{8}[no])`
)

var stagedName = regexp.MustCompile(`^` + stagingPrefix + idPattern + `/\d{5}\.tmp$`)

// ID tells one attempt at an export from every other, and a later one sorts higher. It is a time, a random
// number, and "o" if the export overwrites or "n" if not: 20261230T020000120Z-9f86d081n.
type ID string

func newID(stamp time.Time, overwrite bool) ID {
	random := make([]byte, 4)
	_, _ = rand.Read(random) // never fails
	mode := 'n'
	if overwrite {
		mode = 'o'
	}
	return idAt(stamp, fmt.Sprintf("%x%c", random, mode))
}

func idAt(stamp time.Time, suffix string) ID {
	return ID(strings.Replace(stamp.Format(stampLayout), ".", "", 1) + "-" + suffix)
}

// filesID is the id of the files that are written under a claim. Without overwrite it is the claim's, so that any overwrite
// which the claim did not see replaces them. An overwrite takes the present time, or a later one if the exports that are
// there had clocks that ran ahead.
func filesID(ctx context.Context, store *storage.Store, claim Claim) (ID, error) {
	if !claim.Overwrites() {
		return claim.ID, nil
	}
	claims, err := claimFiles(ctx, store, claim.Folder)
	if err != nil {
		return "", err
	}
	visible, err := finalFiles(ctx, store, claim.Folder)
	if err != nil {
		return "", err
	}
	stamp := txn.Now()
	for _, file := range slices.Concat(claims, visible) {
		other := file.export.stamp()
		if !other.Before(stamp) {
			stamp = other.Add(time.Millisecond)
		}
	}
	return idAt(stamp, claim.ID.suffix()), nil
}

// stamp is the zero time if the digits are not a date.
func (i ID) stamp() time.Time {
	stamp, _ := time.Parse(stampLayout, string(i[:15]+"."+i[15:19]))
	return stamp
}

// suffix is the same for a claim and its files.
func (i ID) suffix() string { return string(i[20:]) }

func (i ID) overwrites() bool { return strings.HasSuffix(string(i), "o") }

func (i ID) replaces(other ID) bool { return i.overwrites() && i > other }

// file is an object that some export wrote.
type file struct {
	storage.Object
	export ID
	// toSubFolder is true if its export was to a folder below the one that was searched.
	toSubFolder bool
}

func stagedFiles(ctx context.Context, store *storage.Store, folder string) ([]file, error) {
	return scan(ctx, store, folder, stagingPrefix, stagedName)
}

func scan(ctx context.Context, store *storage.Store, folder, prefix string, name *regexp.Regexp) ([]file, error) {
	var files []file
	for object, err := range store.Scan(ctx, folder+prefix) {
		if err != nil {
			return nil, err
		}
		match := name.FindStringSubmatch(object.URI[len(folder):])
		if match != nil {
			files = append(files, file{Object: object, export: ID(match[1])})
		}
	}
	return files, nil
}
