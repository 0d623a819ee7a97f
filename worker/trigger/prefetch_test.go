package trigger_test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/runner"
	"github.com/depot/depot/worker/trigger"
)

// prefetched reads the event's file as if it waited behind another event, and gives a way to run it afterwards.
func (p *process) prefetched(event trigger.Event) (run func() txn.Status) {
	p.Cleanup(p.trigger.Submission(event).Feed.(runner.Prefetcher).Prefetch(p.Context()))
	submission := p.trigger.Submission(event)
	submission.Message = rand.Text()
	p.Cleanup(submission.Feed.(runner.Prefetcher).Prefetch(p.Context()))
	trigger.AwaitPrefetch(submission.Feed)
	submission.Feed = struct{ runner.Feed }{submission.Feed} // so that Run starts no other
	return func() txn.Status {
		result, err := p.runner.Run(p.Context(), submission)
		p.must(err)
		return result.Status
	}
}

func TestWaitingEventReadsItsFileBeforeItsTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	applying, resume := make(chan struct{}, 2), make(chan struct{})
	p := w.process(newSpy(func(apply func() error) error {
		applying <- struct{}{}
		<-resume
		return apply()
	}).wrap)
	first, second := w.upload("a", item("1", "a")), w.upload("b", item("1", "b"))
	statuses := make(chan txn.Status, 2)
	run := func(submission runner.Submission) {
		submission.Message = rand.Text()
		result, _ := p.runner.Run(t.Context(), submission)
		statuses <- result.Status
	}
	go run(p.trigger.Submission(first))
	<-applying
	waiting := p.trigger.Submission(second)
	feed := announcedFeed{waiting.Feed, make(chan struct{})}
	waiting.Feed = feed
	go run(waiting)
	<-feed.started
	trigger.AwaitPrefetch(feed.Feed)
	w.remove("b") // Any further request would find it gone.
	close(resume)
	equal(w, "the results", []txn.Status{<-statuses, <-statuses}, []txn.Status{txn.Succeeded, txn.Succeeded})
	w.wantItems("1|b")
}

// announcedFeed closes started once its prefetch has begun.
type announcedFeed struct {
	runner.Feed
	started chan struct{}
}

func (f announcedFeed) Prefetch(ctx context.Context) func() {
	defer close(f.started)
	return f.Feed.(runner.Prefetcher).Prefetch(ctx)
}

func TestPrefetchedFileDoesNotOverwriteItsReplacement(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	p := w.process(nil)
	run := p.prefetched(w.upload("a", item("1", "old")))
	w.clock = w.clock.Add(-time.Second) // in the same second
	w.upload("a", item("1", "newer"))
	w.process(nil).reconcile(txn.Succeeded)
	equal(w, "the result", run(), txn.Skipped)
	w.wantItems("1|newer")
}

func TestPrefetchedFileThatIsLateStaysBehind(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	p := w.process(nil)
	run := p.prefetched(w.upload("a", item("1", "a")+item("2", "a")))
	w.process(nil).deliver(w.upload("b", item("1", "b")), txn.Succeeded)
	equal(w, "the result", run(), txn.Succeeded)
	w.wantItems("1|b", "2|a")
}

func TestLargeFileThatGoesAfterItsPrefetchIsSkipped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	p, large := w.process(nil), item("1", strings.Repeat("x", 300<<10))
	removed, replaced := p.prefetched(w.upload("a", large)), p.prefetched(w.upload("b", large))
	w.remove("a")
	w.upload("b", item("1", "newer"))
	equal(w, "the results", []txn.Status{removed(), replaced()}, []txn.Status{txn.Skipped, txn.Skipped})
	w.wantItems()
}

func TestReplacementCountsAfterThePrefetchedFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, postgres(t), upserts)
	p := w.process(nil)
	run := p.prefetched(w.upload("a", item("1", "old")))
	w.clock = w.clock.Add(-time.Second) // in the same second
	w.upload("a", item("1", "newer"))
	equal(w, "the result", run(), txn.Succeeded)
	p.reconcile(txn.Succeeded)
	w.wantItems("1|newer")
}
