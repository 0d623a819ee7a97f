package binding

import (
	"net/url"
	"path"
	"strings"
)

// The sources that columnMapping may name for facts about a row's file.
const (
	FileColumn     = "_file"
	LineColumn     = "_line"
	ModifiedColumn = "_modified"
)

// IsAboutFile reports whether columnMapping takes the field from a fact about the file.
func (f Field) IsAboutFile() bool {
	return f.Mapped && (f.Source == FileColumn || f.Source == LineColumn || f.Source == ModifiedColumn)
}

// Path splits a mapped source such as properties.mag at its first dot. It is false for any other.
func (f Field) Path() (column, rest string, isPath bool) {
	column, rest, isPath = strings.Cut(f.Source, ".")
	return column, rest, isPath && f.Mapped && column != ""
}

// Partition is a name=value folder, decoded.
type Partition struct{ Name, Value string }

// Partitions gives those in a file's URI, the outermost first.
func Partitions(uri string) (partitions []Partition) {
	folders, _ := path.Split(uri)
	if !strings.Contains(folders, "=") {
		return nil
	}
	for folder := range strings.SplitSeq(folders, "/") {
		if name, value, ok := strings.Cut(folder, "="); ok && name != "" {
			partitions = append(partitions, Partition{unescape(name), unescape(value)})
		}
	}
	return partitions
}

// unescape leaves text with a bare % as it is, since people name folders too.
func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}
