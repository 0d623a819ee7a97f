package trigger

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
)

// Set is the config's triggers, in its order, as one process serves them.
type Set []*Trigger

// Reporter hears the result of each upload that a listing found, and that this process ran.
type Reporter func(ctx context.Context, trigger string, result txn.Result) error

// NewSet makes no call. report may be nil.
func NewSet(r *runner.Runner, report Reporter) Set {
	set := make(Set, len(r.Catalog.Triggers))
	for i, config := range r.Catalog.Triggers {
		set[i] = &Trigger{Trigger: config, set: set, runner: r, report: report, prefetches: make(chan struct{}, prefetchEvents)}
	}
	return set
}

// Named gives nil if there is no such trigger.
func (s Set) Named(name string) *Trigger {
	return s.first(func(t *Trigger) bool { return t.Name == name })
}

// Match finds the first trigger that takes a created object, or nil.
func (s Set) Match(bucket, key string) *Trigger {
	return s.first(func(t *Trigger) bool {
		return t.covers(bucket, key) && strings.HasSuffix(key, t.Suffix) && !t.ignores(key)
	})
}

// IsHidden reports whether an object that no trigger takes is expected under one's prefix:
// a marker, an unfinished file, or a part that waits for its marker.
func (s Set) IsHidden(bucket, key string) bool {
	return nil != s.first(func(t *Trigger) bool {
		return t.covers(bucket, key) && (t.ignores(key) || storage.Hidden(path.Base(key)) || t.loadsLater(key))
	})
}

// loadsLater reports whether the object is in a folder that the trigger loads whole when a marker arrives.
func (t *Trigger) loadsLater(key string) bool {
	uri := "s3://" + t.Bucket + "/" + key
	return !t.readsObject() && slices.ContainsFunc(t.Actions, func(action txn.Action) bool {
		return action.LocationURI != "" && action.Operation != txn.Export &&
			strings.HasPrefix(uri, strings.TrimSuffix(action.LocationURI, "/")+"/")
	})
}

func (s Set) first(holds func(*Trigger) bool) *Trigger {
	if index := slices.IndexFunc(s, holds); index >= 0 {
		return s[index]
	}
	return nil
}

func (t *Trigger) covers(bucket, key string) bool {
	return bucket == t.Bucket && strings.HasPrefix(key, t.prefix())
}

// sidecars end the names of objects that hold no rows: EMR's folder markers, and what Athena writes beside a result.
var sidecars = []string{"_$folder$", ".metadata"}

// ignores is for a key under the prefix.
func (t *Trigger) ignores(key string) bool {
	isSidecar := func(ending string) bool {
		return strings.HasSuffix(key, ending) && !strings.HasSuffix(t.Suffix, ending)
	}
	if strings.HasSuffix(key, "/") || slices.ContainsFunc(sidecars, isSidecar) {
		return true
	}
	prefix := t.prefix()
	rest := key[len(prefix):]
	if prefix != "" && !strings.HasSuffix(prefix, "/") {
		rest = "x" + rest // the prefix has begun this name
	}
	if t.Suffix != "" {
		rest, _ = path.Split(rest) // the suffix has told data from markers and checksums
	}
	// Tools write their unfinished files under hidden names, and then copy them. A marker such as _SUCCESS
	// may still start actions that read something else.
	return storage.Hidden(rest) && t.readsObject()
}
