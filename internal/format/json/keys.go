package json

import (
	"bytes"
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/value/jsonwalk"
)

// cachedKey is a key as a row wrote it, with the fields that it fills.
type cachedKey struct {
	quoted  []byte
	matches []binding.Match
	// isKept is true if it goes into the field that takes unknown keys.
	isKept bool
}

// Keys past these bounds are not remembered, so that odd rows cannot pile up memory.
const (
	maxCachedKeys    = 4096
	maxCachedKeySize = 1024
)

func (r *reader) keyAt(position int, quoted []byte) *cachedKey {
	position = min(position, maxCachedKeys)
	if position == len(r.keys) {
		r.keys = append(r.keys, cachedKey{})
	}
	key := &r.keys[position]
	if bytes.Equal(key.quoted, quoted) {
		return key
	}
	key.quoted = key.quoted[:0]
	if len(quoted) <= maxCachedKeySize {
		key.quoted = append(key.quoted, quoted...)
	}
	name := jsonwalk.Unquote(&r.unquoted, quoted)
	key.matches = r.rows.Matcher.AppendMatches(key.matches[:0], name)
	for _, found := range key.matches {
		r.found[found.Field] = true
	}
	isUnknown := len(key.matches) == 0 && r.rows.IsUnknown(name)
	key.isKept, r.names = isUnknown && r.rows.KeepsUnknown(), listed(r.names, name)
	if isUnknown {
		r.unknown = listed(r.unknown, name)
	}
	return key
}

// listed adds a name to those that a message can show.
func listed(names []string, name []byte) []string {
	name = name[:min(len(name), maxCachedKeySize)]
	if len(names) > binding.MaxListed || slices.ContainsFunc(names, func(n string) bool { return n == string(name) }) {
		return names
	}
	return append(names, strings.ToValidUTF8(string(name), ""))
}

// checkKeys checks a whole file's keys. An absent key is null, so without this a wrong file would load as nulls.
func (r *reader) checkKeys() error {
	fields := r.rows.Fields
	if len(r.unknown) > 0 && !r.rows.KeepsUnknown() && fields.WantsProperty() && !fields.FoundProperty(r.rows.WithOrigins(r.found)) {
		return r.rows.WrongFile(r.names)
	}
	if failure := r.rows.CompareKeys(r.unknown, r.found); failure != nil {
		return failure
	}
	return nil
}
