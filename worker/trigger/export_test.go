package trigger

import "github.com/depot/depot/worker/runner"

// AwaitPrefetch returns once an event's prefetch has ended.
func AwaitPrefetch(feed runner.Feed) { <-feed.(*eventFeed).prefetch.done }

// IsOrdered reports whether the trigger's events run one at a time.
func IsOrdered(t *Trigger) bool { return t.isOrdered() }

const OverlapsLife = overlapsLife
