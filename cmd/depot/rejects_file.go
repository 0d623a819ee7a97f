package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/worker/control"
)

const (
	// rawColumn holds a line that could not be split into columns.
	rawColumn = "reject_text"
	// longestSheetCell is in bytes, which keeps a text within Excel's 32,767 characters.
	longestSheetCell = 32_000
)

// problemColumns start each row. The prefix keeps them apart from the sender's own, which may well include "line".
var problemColumns = []value.Column{
	{Name: "reject_file", Type: value.Of(value.String)},
	{Name: "reject_line", Type: value.Of(value.Integer)},
	{Name: "reject_column", Type: value.Of(value.String)},
	{Name: "reject_message", Type: value.Of(value.String)},
}

type rejectsFile struct {
	File string `json:"file"`
	Rows int64  `json:"rows"`
}

// rejectsFormat is empty for a name that shows neither format.
func rejectsFormat(path string) txn.Format {
	return map[string]txn.Format{".csv": txn.CSV, ".xlsx": txn.XLSX}[strings.ToLower(filepath.Ext(path))]
}

// saveRejects names the file only once it is whole, so that no one sends on a part.
func saveRejects(ctx context.Context, rejects control.Rejects, path string) (rejectsFile, error) {
	draft, err := os.Create(path + "." + rand.Text()[:8] + ".tmp")
	if err != nil {
		return rejectsFile{}, usageError{err}
	}
	defer os.Remove(draft.Name())
	rows, err := writeRejects(ctx, rejects, draft, rejectsFormat(path))
	if err := cmp.Or(err, draft.Close()); err != nil {
		return rejectsFile{}, err
	}
	return rejectsFile{path, rows}, os.Rename(draft.Name(), path)
}

// writeRejects reads the rejects twice, since the header needs the columns of all and they may not fit in memory.
func writeRejects(ctx context.Context, rejects control.Rejects, w io.Writer, as txn.Format) (rows int64, err error) {
	columns, positions, err := rejectColumns(ctx, rejects)
	if err != nil {
		return 0, err
	}
	writer, err := format.NewWriter(w, as, columns, txn.ExportOptions{Spreadsheet: true})
	if err != nil {
		return 0, err
	}
	row := value.Row{Values: make([]value.Value, len(columns))}
	set := func(position int, text string) {
		if as == txn.XLSX && len(text) > longestSheetCell {
			text = strings.ToValidUTF8(text[:longestSheetCell], "") + "…"
		}
		if text != "" {
			row.Values[position] = value.Value{State: value.Present, Bytes: []byte(text)}
		}
	}
	err = rejects.Each(ctx, func(reject txn.Reject) error {
		clear(row.Values)
		set(0, reject.File)
		if reject.Line > 0 {
			row.Values[1] = value.Value{State: value.Present, Int: reject.Line}
		}
		set(2, reject.Column)
		set(3, reject.Message)
		for _, field := range fieldsOf(reject.Row) {
			if position, ok := positions[field.name]; ok {
				set(position, field.text)
			}
		}
		rows++
		return writer.Write(&row)
	})
	return rows, cmp.Or(err, writer.Close())
}

// rejectColumns gives the file's columns, and the position of each that comes from the rows.
func rejectColumns(ctx context.Context, rejects control.Rejects) (columns []value.Column, positions map[string]int, err error) {
	columns, positions = append(columns, problemColumns...), map[string]int{}
	add := func(name string) {
		if _, ok := positions[name]; !ok {
			positions[name] = len(columns)
			columns = append(columns, value.Column{Name: cmp.Or(name, rawColumn), Type: value.Of(value.String)})
		}
	}
	anyRaw := false
	err = rejects.Each(ctx, func(reject txn.Reject) error {
		for _, field := range fieldsOf(reject.Row) {
			if field.name == "" {
				anyRaw = true
			} else {
				add(field.name)
			}
		}
		return nil
	})
	if anyRaw {
		add("")
	}
	return columns, positions, err
}
