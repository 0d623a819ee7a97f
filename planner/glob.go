package planner

import (
	"regexp"
	"strings"

	"github.com/depot/depot/internal/txn"
)

var wildcard = regexp.MustCompile(`\*\*/|\*+|\?|\[!?[\pL\pN_-]+\]|\{[^{}/*?]*,[^{}/*?]*\}`)

// noInput is the failure for a URI with no files. A name may really have a * in it, so only now is it taken for a glob.
func noInput(uri string) error {
	folder, pattern, isGlob := splitGlob(uri)
	if !isGlob {
		return txn.Errorf(txn.NoInput, "No files to read at %s: check the path, or set allowEmpty if that can be right", uri)
	}
	const literal = "No files to read at %s, and a URI has no wildcards: "
	if _, err := regexp.Compile(pattern); err != nil || strings.HasSuffix(folder, "://") {
		return txn.Errorf(txn.NoInput, literal+"name a folder, and choose its files with inputPattern, a regular expression", uri)
	}
	return txn.Errorf(txn.NoInput, literal+`set "locationUri": %q and "inputPattern": %q`, uri, folder, pattern)
}

// splitGlob gives the folder above the first wildcard, and a regular expression for the paths below it that the glob means.
func splitGlob(uri string) (folder, pattern string, isGlob bool) {
	first := wildcard.FindStringIndex(uri)
	if first == nil {
		return "", "", false
	}
	folder = uri[:strings.LastIndex(uri[:first[0]], "/")+1]
	rest, done := strings.TrimSuffix(uri[len(folder):], "/"), 0
	for _, at := range wildcard.FindAllStringIndex(rest, -1) {
		pattern += regexp.QuoteMeta(rest[done:at[0]]) + wildcardPattern(rest[at[0]:at[1]])
		done = at[1]
	}
	if folder == "" {
		folder = "."
	}
	// A glob may match a folder as well as a file.
	return folder, "^" + pattern + regexp.QuoteMeta(rest[done:]) + "(/|$)", true
}

func wildcardPattern(glob string) string {
	switch {
	case glob == "**/":
		return "(.*/)?"
	case glob == "*":
		return "[^/]*"
	case glob == "?":
		return "[^/]"
	case glob[0] == '[':
		return strings.Replace(glob, "!", "^", 1)
	case glob[0] == '{':
		return "(" + strings.ReplaceAll(regexp.QuoteMeta(glob[1:len(glob)-1]), ",", "|") + ")"
	}
	return ".*"
}
