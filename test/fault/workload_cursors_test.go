//go:build unix

package fault

import (
	"fmt"
	"maps"
	"slices"
)

func (s *soak) sendChanges() {
	s.submitWithNote(s.next(), randomChanges(s.random, "p.Original", len(s.sent)))
}

// p.Feed is a record, so it shows a change that the cursor gave twice.
func (s *soak) readChanges() {
	s.submitWithNote(s.next(),
		`{"operation":"MERGE","target":"p.Replica","source":"p.Original","cursor":"replica"}`,
		`{"operation":"INSERT_RECORD","target":"p.Feed","source":"p.Original","cursor":"feed"}`)
}

func (s *soak) readFolder() {
	note := s.nextFileNote()
	s.Put(s.Bucket, "folder/"+note+".csv", "note\n"+note+"\n")
	s.submitWithNote(s.next(), fmt.Sprintf(`{"operation":"INSERT_RECORD","target":"p.Log","format":"CSV","locationUri":"s3://%s/folder/","cursor":"folder"}`, s.Bucket))
}

// checkCursors needs a read to have followed the last change.
func (s *soak) checkCursors(r *report) {
	const names, versions = "SELECT id, name FROM ", "SELECT id, max(version) FROM %s GROUP BY id"
	for _, id := range differingKeys(s.texts(names+s.db.table("Original")), s.texts(names+s.db.table("Replica"))) {
		r.note(diverged, "Replica/"+id, true)
	}
	for _, id := range differingKeys(s.texts(fmt.Sprintf(versions, s.db.history("Original"))), s.texts(fmt.Sprintf(versions, s.db.table("Feed")))) {
		r.note(diverged, "Feed/"+id, true)
	}
	for _, row := range s.db.query("SELECT id, version FROM " + s.db.table("Feed") + " GROUP BY id, version HAVING count(*) > 1") {
		r.note(doubled, "Feed/"+row[0]+"@"+row[1], true)
	}
}

func differingKeys(a, b map[string]string) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(key string) bool {
		left, inA := a[key]
		right, inB := b[key]
		return inA && inB && left == right
	})
}
