package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
)

const margin = "            "

func (t tour) say(format string, args ...any) { _, _ = fmt.Fprintf(t.out, format+"\n", args...) }

// quote sets text under the line before it.
func (t tour) quote(text string) {
	for line := range strings.Lines(text) {
		t.say("%s%s", margin, strings.TrimRight(line, "\n"))
	}
}

func (t tour) showResult(result txn.Result) {
	how := fmt.Sprintf("in %v", result.FinishedAt.Sub(result.StartedAt))
	if result.Replayed {
		how = "(replayed: this is the stored result, and nothing ran)"
	}
	t.say("   result   %s %s", result.Status, how)
	if result.Error != nil {
		t.quote(result.Error.Error() + "\n" + result.Error.Place())
	}
	for _, action := range result.ActionResults {
		line := fmt.Sprintf("%s %s", action.Operation, *cmp.Or(action.Target, new("")))
		c := action.Counts
		if c != nil {
			line += fmt.Sprintf(": %d inserted, %d updated, %d deleted, %d unchanged", c.Inserted, c.Updated, c.Deleted, c.Unchanged)
		}
		t.quote(line)
	}
}

// showTable reads a schema's rows with plain SQL.
func (t tour) showTable(ctx context.Context, name string) error {
	schema, err := t.catalog.Datasets[0].Schema(name)
	if err != nil {
		return err
	}
	conn, err := pgconn.Connect(ctx, t.dsn)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	sql := "SELECT id, version, name, breed, age, status FROM " + sqlgen.Table(schema.Table) + " ORDER BY id"
	found := conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	if found.Err != nil {
		return found.Err
	}
	grid := table.NewWriter()
	grid.SetStyle(table.StyleRounded)
	grid.Style().Format.Header = text.FormatDefault
	grid.AppendHeader(table.Row{"id", "version", "name", "breed", "age", "status"})
	for _, cells := range found.Rows {
		var row table.Row
		for _, cell := range cells {
			row = append(row, string(cell))
		}
		grid.AppendRow(row)
	}
	t.say("   table    %s", schema.Table)
	t.quote(grid.Render())
	return nil
}
