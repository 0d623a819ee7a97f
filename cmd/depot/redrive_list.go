package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/deadletter"
)

func (a *app) listDeadLetters(ctx context.Context, letters deadletter.Queue) error {
	spinner := a.spinner("looking for dead letters")
	listing, err := letters.List(ctx)
	ledgerErr := letters.Explain(ctx, listing.Letters)
	_ = spinner.Finish()
	if err != nil && len(listing.Letters) == 0 {
		return err
	}
	err = errors.Join(err, a.print(listing, func() { showDeadLetters(listing.Letters) }))
	if ledgerErr != nil {
		fmt.Fprintln(os.Stderr, "depot: some errors' messages could not be read:", harmless(ledgerErr.Error()))
	}
	warnOfUnseen(letters, listing.Unseen)
	return err
}

func showDeadLetters(letters []deadletter.Letter) {
	if len(letters) == 0 {
		fmt.Println("No dead letters found.")
		return
	}
	t := newTable("Id", "Dataset", "File", "Error")
	t.SetColumnConfigs([]table.ColumnConfig{{Name: "File", WidthMax: 50}, {Name: "Error", WidthMax: 50, WidthMaxEnforcer: text.WrapSoft}})
	for _, letter := range letters {
		id, failure := letter.ID, "None recorded: SQS moves a message here after too many receives"
		if letter.MessageID != id {
			id += "\nmessage " + letter.MessageID
		}
		if letter.Error != nil {
			failure = inBrief(letter.Error)
		}
		if letter.Status != "" && letter.Status != txn.Failed {
			failure += fmt.Sprintf("\nThe id is now %s", letter.Status)
		}
		t.AppendRow(table.Row{harmless(id), harmless(letter.Dataset), harmless(strings.Join(letter.Files, "\n")), harmless(failure)})
	}
	t.Render()
}
