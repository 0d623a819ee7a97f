package enginetest

import (
	"fmt"
	"sync"
	"testing"

	"github.com/depot/depot/internal/txn"
)

const cursorLogs = "p.Log: {type: record, properties: {note: string}}\np.Copy: {type: record, properties: {note: string}}"

func readNew(target, uri, more string) string {
	return fmt.Sprintf(`{operation: INSERT_RECORD, target: %s, format: JSON, locationUri: "s3://files/%s", cursor: c%s}`, target, uri, more)
}

func (f *fixture) noteFile(name, note string) { f.file(name, fmt.Sprintf(`{"note": %q}`, note)) }

func testFileCursor(t *testing.T, backend Backend) {
	f, all := deployed(t, backend, cursorLogs), readNew("p.Log", "in/", "")
	f.counts(all, txn.Counts{})
	f.noteFile("in/m.json", "m")
	f.noteFile("in/n.txt", "n")
	f.dryRun("dry", false, all)
	f.fails(txn.Error{Code: txn.CheckFailed}, all, `{operation: ASSERT, source: p.Log}`)
	f.counts(readNew("p.Log", "in/", ", inputSuffix: .json"), txn.Counts{Inserted: 1})
	f.noteFile("in/a.json", "a")
	f.counts(all, txn.Counts{Inserted: 2})

	f.noteFile("in/a.json", "a")
	f.counts(all, txn.Counts{})
	for _, note := range []string{"other", "a"} {
		f.noteFile("in/a.json", note)
		f.counts(all, txn.Counts{Inserted: 1})
	}
	f.counts(all, txn.Counts{})
	f.wantRows("p.Log", "note", "a", "a", "m", "n", "other")
	f.fails(txn.Error{Code: txn.InvalidRequest, Message: "one file"}, readNew("p.Log", "in/a.json", ""))
}

func testFileCursorShared(t *testing.T, backend Backend) {
	f := deployed(t, backend, cursorLogs)
	const many = 1100 // more than a page
	for i := range many {
		f.noteFile(fmt.Sprintf("in/%d", i), "x")
	}
	f.noteFile("other/1", "y")
	for _, want := range [][]int64{{many, many, 1}, {1, 1, 0}} {
		var got []int64
		for _, result := range f.apply(readNew("p.Log", "in/", ""), readNew("p.Copy", "in", ""), readNew("p.Log", "other/", "")).ActionResults {
			got = append(got, result.Counts.Inserted)
		}
		equal(f, "rows inserted", got, want)
		f.noteFile("in/late", "z")
	}
}

func testFileCursorRace(t *testing.T, backend Backend) {
	f := deployed(t, backend, cursorLogs)
	processes := []*fixture{f, f.with(cursorLogs)}
	var notes []string
	for round := range 2 {
		notes = append(notes, fmt.Sprint(round))
		f.noteFile("in/"+notes[round], notes[round])
		var readers sync.WaitGroup
		for i := range 12 {
			submission := f.submission(fmt.Sprintf("r%d-%d", round, i), readNew("p.Log", "in/", ""))
			readers.Go(func() {
				result, err := processes[i%2].runner.Run(t.Context(), submission)
				if err != nil || result.Status != txn.Succeeded {
					t.Errorf("a reader gave %s: %v, %v", result.Status, result.Error, err)
				}
			})
		}
		readers.Wait()
	}
	f.wantRows("p.Log", "note", notes...)
}
