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
	"github.com/depot/depot/worker/control"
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
	} else if result.DryRun {
		how = "(dry run: nothing was written)"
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
			if c.Rejected > 0 {
				line += fmt.Sprintf(", %d rejected", c.Rejected)
			}
		}
		t.quote(line)
	}
}

// showRejects reads them as `depot rejects` does.
func (t tour) showRejects(ctx context.Context, id string) error {
	rejects, _, err := control.New(t.runner).Rejects(ctx, t.catalog.Datasets[0].Name, id)
	if err != nil {
		return err
	}
	return rejects.Each(ctx, func(r txn.Reject) error {
		t.say("   reject   line %d, column %s: %s", r.Line, r.Column, r.Message)
		return nil
	})
}

// showDogs reads the store's table with plain SQL.
func (t tour) showDogs(ctx context.Context) error {
	schema, err := t.catalog.Datasets[0].Schema("petstore.Dog")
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
