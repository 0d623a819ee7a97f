package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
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

// harmless keeps a user's text from driving the terminal.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}

// newTable starts a table that Render prints.
func newTable(header ...any) table.Writer {
	t := table.NewWriter()
	t.SetOutputMirror(os.Stdout)
	t.SetStyle(table.StyleRounded)
	t.Style().Format.Header = text.FormatDefault
	t.AppendHeader(header)
	return t
}

// harmlessWriter keeps a database's messages from driving the terminal.
type harmlessWriter struct{ io.Writer }

func (w harmlessWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.Writer, harmless(string(text)))
	return len(text), err
}
