package binding

import (
	"slices"
	"strings"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Fold is the form in which names are compared: without case, spaces, _ and -.
func Fold(name string) string { return string(value.AppendFoldedName(nil, []byte(name))) }

// IndexExact is the position of the column that has the first of the names that any has, or -1.
func IndexExact(columns []string, names ...string) int {
	for _, name := range names {
		if i := slices.Index(columns, name); i >= 0 {
			return i
		}
	}
	return -1
}

// IndexFolded is the position of the first column whose name folds as name does, or -1.
func IndexFolded(columns []string, name string) int {
	folded := Fold(name)
	return slices.IndexFunc(columns, func(column string) bool { return Fold(column) == folded })
}

// Index is the position of the column with exactly that name, else of the first that folds alike, or -1.
func Index(columns []string, name string) int {
	if i := IndexExact(columns, name); i >= 0 {
		return i
	}
	return IndexFolded(columns, name)
}

// MaxListed is how many names List shows.
const MaxListed = 20

// List quotes names for an error message.
func List(names []string) string {
	if len(names) == 0 {
		return "no columns"
	}
	quoted := make([]string, min(len(names), MaxListed))
	for i := range quoted {
		quoted[i] = txn.Quote(names[i])
	}
	if len(names) > MaxListed {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}
