package export

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
)

// finalName matches the path of an export's file below a folder. A partitioned export's file ends in -p and
// the number of its partition columns, which tells it from an export straight to a folder called day=1.
var finalName = regexp.MustCompile(`^((?:[^/=]+=[^/]*/)*)` + finalPrefix + idPattern +
	`-\d{5}(?:-p(\d+))?(?:` + strings.ReplaceAll(strings.Join(format.Extensions(), "|"), ".", `\.`) + `)$`)

// finalFiles finds the exports' files that are in view in a folder, and in its name=value folders.
func finalFiles(ctx context.Context, store *storage.Store, folder string) ([]file, error) {
	var files []file
	add := func(object storage.Object) {
		if match := finalName.FindStringSubmatch(object.URI[len(folder):]); match != nil {
			levels, _ := strconv.Atoi(match[3])
			files = append(files, file{Object: object, export: ID(match[2]), toSubFolder: levels < strings.Count(match[1], "/")})
		}
	}
	var columns []string
	for child, err := range store.Children(ctx, folder) {
		if err != nil {
			return nil, err
		}
		column, _, isPair := strings.Cut(child.URI[len(folder):], "=")
		if !strings.HasSuffix(child.URI, "/") {
			add(child)
		} else if isPair && !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	for _, column := range columns {
		for object, err := range store.Scan(ctx, folder+column+"=") {
			if err != nil {
				return nil, err
			}
			add(object)
		}
	}
	return files, nil
}

// covers reports whether a file in view lies where the export writes. An export to a sub-folder does so
// only if that is named as one of this export's partitions would be.
func (s Staged) covers(f file) bool {
	if !f.toSubFolder {
		return true
	}
	return len(s.PartitionColumns) > 0 && strings.HasPrefix(f.URI, s.Folder+s.PartitionColumns[0]+"=")
}
