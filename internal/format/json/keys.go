package json

import (
	"bytes"
	"slices"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/value/jsonwalk"
)

// cachedKey is a key as a row wrote it, with the fields that it fills.
type cachedKey struct {
	quoted  []byte
	matches []binding.Match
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
	r.unknown = r.unknown || len(key.matches) == 0 && r.rows.Matcher.Unknown(name)
	name = name[:min(len(name), maxCachedKeySize)]
	if len(r.names) <= binding.MaxListed && !slices.ContainsFunc(r.names, func(n string) bool { return n == string(name) }) {
		r.names = append(r.names, string(name))
	}
	return key
}

// checkKeys checks a whole file's keys. An absent key is null, so without this a wrong file would load as nulls.
func (r *reader) checkKeys() error {
	fields := r.rows.Fields
	if r.unknown && fields.WantsProperty() && !fields.FoundProperty(r.found) {
		return r.rows.WrongFile(r.names)
	}
	return nil
}
