package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/depot/depot/internal/txn"
)

// spinner shows that a command is waiting, on a terminal only.
func (a *app) spinner(description string) *progressbar.ProgressBar {
	visible := a.watched(os.Stderr)
	return progressbar.NewOptions(-1, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(visible),
		progressbar.OptionSetDescription(description), progressbar.OptionSpinnerType(14), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(100*time.Millisecond))
}

// meter gives a function that draws a progress bar once a load has taken a while, and one that clears it.
func (a *app) meter() (update func(read, total int64), clear func()) {
	const patience = 500 * time.Millisecond
	if !a.watched(os.Stderr) {
		return nil, func() {}
	}
	var bar *progressbar.ProgressBar
	started := time.Now()
	update = func(read, total int64) {
		if bar == nil && time.Since(started) < patience {
			return
		}
		if bar == nil {
			bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowBytes(true),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetDescription("reading"))
		}
		// The bar stays one byte short while the database applies the rows.
		bar.ChangeMax64(total + 1)
		if read == total {
			bar.Describe("applying")
		}
		_ = bar.Set64(read)
	}
	return update, func() {
		if bar != nil {
			_ = bar.Finish()
		}
	}
}

// doing is what an unfinished transaction is about, in a few words.
func doing(state txn.Result) string {
	text := cmp.Or(string(state.Phase), "waiting for a worker")
	if state.WaitingFor != "" {
		text = "waiting for " + harmless(state.WaitingFor)
	}
	if state.Attempt > 1 {
		text += fmt.Sprintf(", attempt %d", state.Attempt)
	}
	if state.CancelRequested {
		text += ", cancel requested"
	}
	return text
}
