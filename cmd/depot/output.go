package main

import (
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/depot/depot/internal/txn"
)

// watched reports whether what goes to the file is for a person, and not for a program.
func (a *app) watched(file *os.File) bool { return term.IsTerminal(int(file.Fd())) && !a.forceJSON }

// print writes data as JSON for a program, or calls forPeople on a terminal.
func (a *app) print(data any, forPeople func()) error {
	if a.watched(os.Stdout) {
		forPeople()
		return nil
	}
	text, err := json.Marshal(data, txn.EvenTimes, jsontext.WithIndent("  "), json.Deterministic(true))
	if err == nil {
		_, err = fmt.Printf("%s\n", text)
	}
	return err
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

// harmless keeps a user's text from driving the terminal.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}
