//go:build unix

package fault

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/txn"
)

const (
	releasedSoakTriggers = `triggers:
  - {name: append, prefix: append/, actions: [{operation: INSERT_RECORD, target: p.Log, format: CSV}], %s}
  - {name: dms, prefix: dms/, actions: [{operation: MERGE, target: p.Mirror, format: DMS, columnOrder: [id, n]}], %[1]s}
`
	soakTriggers = releasedSoakTriggers +
		"  - {name: ordered, prefix: ordered/, actions: [{operation: UPSERT, target: p.Ordered, format: CSV}], %[1]s}\n"
)

// sentUpload is a file that the soak put under a trigger's prefix.
type sentUpload struct {
	uri      string
	hasEvent bool
	// sharesCommit is true of a DMS file, which any event may apply.
	sharesCommit bool
}

func (s *soak) uploadAppend() {
	note := s.nextFileNote()
	s.upload("append/"+note+".csv", "note\n"+note+"\n")
}

// nextFileNote is for a file that no request names. p.Log must end with one row that holds it.
func (s *soak) nextFileNote() string {
	s.fileNotes = append(s.fileNotes, fmt.Sprint("file", len(s.fileNotes)))
	return s.fileNotes[len(s.fileNotes)-1]
}

func (s *soak) uploadOrdered() {
	n, rows := s.ordered.write("%s,%d\n")
	s.upload(fmt.Sprintf("ordered/%09d.csv", n), "id,n\n"+strings.Join(rows, ""))
}

func (s *soak) uploadDMS() {
	n, rows := s.mirror.write("U,%s,%d\n")
	s.upload(fmt.Sprintf("dms/20260101-%09d.csv", n), strings.Join(rows, ""))
}

// upload loses one event in five, once there are workers that reconcile. It shuffles the rest, and repeats some.
func (s *soak) upload(key, text string) {
	event := s.putWithEvent(key, text, len(s.uploads)+1)
	lost := s.upgraded && len(s.uploads)%5 == 0
	s.uploads = append(s.uploads, sentUpload{uri: "s3://" + s.Bucket + "/" + key, hasEvent: !lost, sharesCommit: strings.HasPrefix(key, "dms/")})
	if lost {
		return
	}
	s.delayed = append(s.delayed, event)
	if s.random.IntN(10) == 0 {
		s.delayed = append(s.delayed, event)
	}
}

// awaitUploads gives reconciliation a minute. The checker names whatever is still missing then.
func (s *soak) awaitUploads() {
	isShort := func(o *orderedTable) bool { return s.number("SELECT count(*) FROM "+s.db.table(o.name)) < len(o.want) }
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if !isShort(&s.ordered) && !isShort(&s.mirror) && s.number("SELECT count(DISTINCT note) FROM {log} WHERE note LIKE 'file%'") == len(s.fileNotes) {
			return
		}
	}
}

func (s *soak) checkUploads(e evidence, r *report) {
	for _, note := range s.fileNotes {
		r.note(lost, note, e.of(note).rows == 0)
		r.note(doubled, note, e.of(note).rows > 1)
	}
	// An event for an upload that a listing has loaded replays that transaction, so each file has one id.
	ids := map[string]map[string]bool{}
	for _, result := range s.published {
		var context struct {
			URI string `json:"uri"`
		}
		if result.Context == nil {
			continue
		}
		s.must(json.Unmarshal(result.Context, &context))
		r.note(unexpected, context.URI+": "+outcome(result), result.Status != txn.Succeeded)
		if ids[context.URI] == nil {
			ids[context.URI] = map[string]bool{}
		}
		ids[context.URI][result.ID] = true
	}
	for _, upload := range s.uploads {
		r.note(lost, "the result of "+upload.uri, upload.hasEvent && len(ids[upload.uri]) == 0)
		r.note(doubled, fmt.Sprint(upload.uri, slices.Collect(maps.Keys(ids[upload.uri]))), !upload.sharesCommit && len(ids[upload.uri]) > 1)
	}
}
