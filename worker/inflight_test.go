package worker

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/depot/depot/internal/queue"
)

func TestLeaseIsNeverAskedPastTwelveHours(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lease = 5 * time.Hour
		h, start := newInFlightSet(), time.Now()
		h.sizeFor(1, lease)
		h.admit(queue.Message{ID: "a"}, time.Now(), false)
		var end time.Duration
		for range 13 * 60 {
			time.Sleep(time.Minute)
			for _, r := range h.dueForRenewal() {
				end = max(end, time.Since(start)+r.lease)
				h.renewed(r, time.Now(), nil)
			}
		}
		if end > queue.MaxLease || end < queue.MaxLease-2*time.Minute {
			t.Errorf("the lease ends after %v", end)
		}

		if h.admit(queue.Message{ID: "a", Receipt: "new"}, time.Now(), false) != nil {
			t.Fatal("a message that is held was admitted as new")
		}
		time.Sleep(lease / 2)
		if due := h.dueForRenewal(); len(due) != 1 || due[0].receipt != "new" || due[0].lease != lease {
			t.Errorf("the new lease is renewed as %+v", due)
		}
	})
}

func TestLeasesAreLongerWhileSQSIsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newInFlightSet()
		h.sizeFor(1, 3*time.Second)
		h.admit(queue.Message{ID: "a"}, time.Now(), false)
		for _, step := range []struct{ after, want, takes time.Duration }{
			{time.Second, 3 * time.Second, 20 * time.Millisecond},
			{time.Second, 3 * time.Second, time.Second},
			{time.Second, (3 + slackFactor) * time.Second, 0},
			{slackSpan, 3 * time.Second, 0},
		} {
			time.Sleep(step.after)
			due, asked := h.dueForRenewal(), time.Now()
			if len(due) != 1 || due[0].lease != step.want {
				t.Fatalf("got %+v, want a lease of %v", due, step.want)
			}
			time.Sleep(step.takes)
			h.renewed(due[0], asked, nil)
		}
	})
}

func TestTheWindowFollowsThePaceFromTheStartOfABurst(t *testing.T) {
	for each, want := range map[time.Duration][2]int{time.Second: {1, 2}, 5 * time.Millisecond: {45, 55}, 10 * time.Microsecond: {maxPace, maxPace}} {
		synctest.Test(t, func(t *testing.T) {
			h := newInFlightSet()
			h.sizeFor(0, time.Minute)
			for start := time.Now(); time.Since(start) < paceSpan/5; {
				d := h.admit(queue.Message{ID: "a"}, time.Now(), false)
				time.Sleep(each)
				h.finish(d)
			}
			if got := h.spare(); got < want[0] || got > want[1] {
				t.Errorf("with a message every %v, there is room for %d, want %v", each, got, want)
			}
		})
	}
}

func TestOnlyAFIFOGroupWaitsForItself(t *testing.T) {
	h := newInFlightSet()
	a1, b1 := h.admit(queue.Message{ID: "a1", Group: "a"}, time.Now(), true), h.admit(queue.Message{ID: "b1", Group: "b"}, time.Now(), true)
	a2, fair := h.admit(queue.Message{ID: "a2", Group: "a"}, time.Now(), true), h.admit(queue.Message{ID: "fair", Group: "a"}, time.Now(), false)
	if a1.after != nil || b1.after != nil || a2.after != a1 || fair.after != nil {
		t.Error("the wrong messages wait")
	}
	for _, d := range []*delivery{a1, b1, a2, fair} {
		h.finish(d)
	}
	if len(h.byID)+len(h.tails) > 0 {
		t.Error("something is still held")
	}
}

func TestWaitingMessagesAreBounded(t *testing.T) {
	for _, c := range []struct {
		lease      time.Duration
		size, most int
	}{{2 * time.Second, 1, 2 * aheadPerSecond}, {time.Hour, 1, maxInFlight}, {time.Hour, queue.MaxBytes, maxInFlightBytes / queue.MaxBytes}} {
		h, body := newInFlightSet(), string(make([]byte, c.size))
		h.sizeFor(1, c.lease)
		for want := 1; want > 0; want = min(h.await(t.Context(), 0), queue.MaxBatch) {
			for range want {
				h.admit(queue.Message{ID: fmt.Sprint(len(h.byID)), Body: body}, time.Now(), false)
			}
		}
		if held := len(h.byID); held < c.most || held > c.most+queue.MaxBatch {
			t.Errorf("%+v: holds %d", c, held)
		}
	}
}
