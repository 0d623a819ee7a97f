package txn

import (
	"fmt"
	"slices"
	"strings"
)

// Candidates lists the names to choose from, as in "one of a, b, c". It suggests none, since a wrong guess would load.
func Candidates(names []string) string {
	const most = 20
	sorted := slices.Sorted(slices.Values(names))
	switch {
	case len(sorted) == 0:
		return "the dataset has none that fits"
	case len(sorted) == 1:
		return "only " + sorted[0] + " fits"
	case len(sorted) > most:
		return fmt.Sprintf("one of %s and %d more", strings.Join(sorted[:most], ", "), len(sorted)-most)
	}
	return "one of " + strings.Join(sorted, ", ")
}
