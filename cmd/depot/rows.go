package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/depot/depot/internal/txn"
)

// A terminal's table wraps a text at cellWidth, and cuts it at cellLength.
const (
	cellWidth  = 50
	cellLength = 300
)

// field is one column of a rejected or changed row.
type field struct {
	name, text string
	null       bool
}

// fieldsOf keeps the order of a row's columns. A line that could not be split is one field with no name.
func fieldsOf(row jsontext.Value) (fields []field) {
	if row.Kind() == '"' {
		return []field{fieldOf("", row)}
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(row))
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return nil
	}
	for decoder.PeekKind() == '"' {
		var name string
		var raw jsontext.Value
		if json.UnmarshalDecode(decoder, &name) != nil || json.UnmarshalDecode(decoder, &raw) != nil {
			break
		}
		fields = append(fields, fieldOf(name, raw))
	}
	return fields
}

func fieldOf(name string, raw jsontext.Value) field {
	f := field{name: name, null: raw.Kind() == 'n'}
	if json.Unmarshal(raw, &f.text) != nil {
		f.text = string(raw)
	}
	return f
}

// shown tells null from an empty text.
func (f field) shown() string {
	if f.null {
		return "(null)"
	}
	return cmp.Or(f.text, `""`)
}

// rowText is a row on one line.
func rowText(row jsontext.Value) string {
	var parts []string
	for _, f := range fieldsOf(row) {
		if f.name == "" {
			return f.text
		}
		parts = append(parts, f.name+": "+f.shown())
	}
	return strings.Join(parts, ", ")
}

// cell fits a user's text into a table.
func cell(s string) string {
	if runes := []rune(s); len(runes) > cellLength {
		s = string(runes[:cellLength]) + "…"
	}
	lines := strings.Split(text.WrapSoft(harmless(s), cellWidth), "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.Join(lines, "\n")
}

// problemCells is a bad row's file, line, column and message.
func problemCells(row txn.RowError) table.Row {
	line := ""
	if row.Line > 0 {
		line = strconv.FormatInt(row.Line, 10)
	}
	return table.Row{cell(row.File), line, cell(row.Column), cell(row.Message)}
}

func showMoreErrors(rows []txn.RowError) {
	if len(rows) == 0 {
		return
	}
	fmt.Println("More bad rows:")
	t := newTable("File", "Line", "Column", "Problem")
	for _, row := range rows {
		t.AppendRow(problemCells(row))
	}
	t.SuppressEmptyColumns()
	t.Render()
	if len(rows) == txn.MaxRowErrors-1 {
		fmt.Printf("There may be others: a result lists the first %d.\n", txn.MaxRowErrors)
	}
}

// showPreview prints a table for each action and target.
func showPreview(changes []txn.RowChange) {
	for len(changes) > 0 {
		first := changes[0]
		end := slices.IndexFunc(changes, func(c txn.RowChange) bool { return c.Action != first.Action || c.Target != first.Target })
		if end < 0 {
			end = len(changes)
		}
		fmt.Printf("Rows that action %d would change in %s (at most %d are shown):\n", first.Action, harmless(first.Target), txn.PreviewRows)
		showChanges(changes[:end])
		changes = changes[end:]
	}
}

// showChanges gives a row one line, in which a value that changes reads "before → after".
func showChanges(changes []txn.RowChange) {
	var names []string
	header := table.Row{"Change"}
	for _, change := range changes {
		for _, f := range append(fieldsOf(change.Before), fieldsOf(change.After)...) {
			if !slices.Contains(names, f.name) {
				names, header = append(names, f.name), append(header, cell(f.name))
			}
		}
	}
	t := newTable(header...)
	for _, change := range changes {
		before, after := shownByName(change.Before), shownByName(change.After)
		row := table.Row{"update"}
		if len(before) == 0 {
			row[0] = "insert"
		} else if len(after) == 0 {
			row[0] = "delete"
		}
		for _, name := range names {
			if was, is := before[name], after[name]; was != "" && is != "" && was != is {
				row = append(row, cell(was)+" → "+cell(is))
			} else {
				row = append(row, cell(cmp.Or(is, was)))
			}
		}
		t.AppendRow(row)
	}
	t.Render()
}

func shownByName(row jsontext.Value) map[string]string {
	shown := map[string]string{}
	for _, f := range fieldsOf(row) {
		shown[f.name] = f.shown()
	}
	return shown
}
