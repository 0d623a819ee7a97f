package txn

import (
	"slices"
	"strings"
)

// Subjects is what a status shows of a request, and finds it by. A URI of any other kind may be a pasted connection string.
func (r Request) Subjects() (targets, files []string) {
	const most, longest = 20, 2048
	add := func(list []string, name string) []string {
		if name == "" || len(name) > longest || len(list) == most || slices.Contains(list, name) {
			return list
		}
		return append(list, strings.ToValidUTF8(name, "?"))
	}
	for _, action := range r.Actions {
		targets = add(targets, action.Target)
		isPath := action.Format != "" && !strings.Contains(action.LocationURI, "://")
		if isPath || strings.HasPrefix(action.LocationURI, "s3://") || strings.HasPrefix(action.LocationURI, "file://") {
			files = add(files, action.LocationURI)
		}
	}
	return targets, files
}
