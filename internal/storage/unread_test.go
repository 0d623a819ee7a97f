package storage_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

func TestAFilterDoesNotChangeTheLayout(t *testing.T) {
	everywhere(t, func(t *testing.T, at place) {
		at.put("in/a/B/old", "x")
		at.put("in/stray", "x")
		search, err := at.store.AsFolder(t.Context(), storage.Search{URI: at.root + "in", Schemas: []string{"a.B"}, Target: "a.B"})
		if err != nil {
			t.Fatal(err)
		}
		search.Filter = func(page []storage.Object) ([]storage.Object, error) {
			return slices.DeleteFunc(page, func(o storage.Object) bool { return strings.HasSuffix(o.URI, "old") }), nil
		}
		if sets, err := at.store.Find(t.Context(), search); len(sets) > 0 || err != nil {
			t.Errorf("got %v, %v", sets, err)
		}
		search.URI += "/stray"
		if _, err := at.store.AsFolder(t.Context(), search); outcome(err) != string(txn.InvalidRequest) {
			t.Errorf("one file gave %v", err)
		}
	})
}

func TestContentTagFollowsOnlyTheContent(t *testing.T) {
	everywhere(t, func(t *testing.T, at place) {
		tag := func(content string) string {
			at.put("f", content)
			object, _, _ := at.store.Stat(t.Context(), at.root+"f", "")
			tag, err := at.store.ContentTag(t.Context(), object)
			if err != nil {
				t.Fatal(err)
			}
			return tag
		}
		if first := tag("a"); first == tag("b") || first != tag("a") {
			t.Error("the tag does not follow the content")
		}
	})
}
