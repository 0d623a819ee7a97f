package trigger_test

import (
	"testing"
	"time"
)

func TestLastSuccessIsThatOfTheNewestUploadThatLoaded(t *testing.T) {
	onEachEngine(t, upserts, func(w *world) {
		p := w.process(nil)
		lastSuccess := func() time.Time {
			at, err := p.trigger.LastSuccess(w.Context())
			w.must(err)
			return at
		}
		equal(w, "the time before any upload", lastSuccess(), time.Time{})
		events := w.uploadEach("a", "b", "c")
		p.deliver(events[0], ok)
		newest := p.deliver(events[2], ok)
		p.deliver(events[1], ok)
		p.deliver(w.upload("d", `{"id": "d", "size": "bad"}`), failed)
		equal(w, "the time", lastSuccess(), newest.FinishedAt)
	})
}
