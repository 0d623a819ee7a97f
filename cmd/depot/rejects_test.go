package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/xuri/excelize/v2"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
)

// rejectsOf gives a reject for each row, and then the error.
func rejectsOf(end error, rows ...string) control.Rejects {
	return control.Rejects{Committed: true, Each: func(_ context.Context, yield func(txn.Reject) error) error {
		for i, row := range rows {
			if err := yield(txn.Reject{File: "a.csv", Line: int64(i + 2), RejectDetail: txn.RejectDetail{Message: "bad", Row: jsontext.Value(row)}}); err != nil {
				return err
			}
		}
		return end
	}}
}

func TestRejectsFileHasEveryColumnAndNoFormula(t *testing.T) {
	var out bytes.Buffer
	_, err := writeRejects(t.Context(), rejectsOf(nil, `"=raw"`, `{"id": "=1", "n": null}`, `{"@x": "y", "id": "b"}`), &out, txn.CSV)
	want := "\uFEFF" + `reject_file,reject_line,reject_column,reject_message,id,n,"'@x",reject_text
a.csv,2,,bad,,,,"'=raw"
a.csv,3,,bad,"'=1",,,
a.csv,4,,bad,b,,y,
`
	if got := strings.ReplaceAll(out.String(), "\r", ""); err != nil || got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestRejectsSheetTakesAnyText(t *testing.T) {
	var out bytes.Buffer
	if _, err := writeRejects(t.Context(), rejectsOf(nil, `{"a": "=1\u0000", "b": "`+strings.Repeat("é", 40_000)+`"}`), &out, txn.XLSX); err != nil {
		t.Fatal(err)
	}
	book, err := excelize.OpenReader(&out)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := book.GetCellValue(book.GetSheetName(0), "E2")
	if formula, _ := book.GetCellFormula(book.GetSheetName(0), "E2"); formula != "" || !strings.HasPrefix(text, "=1") {
		t.Errorf("got the text %q and the formula %q", text, formula)
	}
}

func TestRejectsThatEndInAnErrorLeaveNoFile(t *testing.T) {
	folder := t.TempDir()
	_, err := saveRejects(t.Context(), rejectsOf(errors.New("lost"), `"x"`), filepath.Join(folder, "out.csv"))
	if files, _ := os.ReadDir(folder); err == nil || len(files) > 0 {
		t.Errorf("got %v and %v", err, files)
	}
}

func TestTablesShowRowsAndNoControlCodes(t *testing.T) {
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	if err != nil {
		t.Fatal(err)
	}
	stdout := os.Stdout
	os.Stdout = screen
	showResult(txn.Result{Status: txn.Failed, Error: &txn.Error{More: []txn.RowError{{File: "\x1b[2J", Line: 7, Message: "second\u009b"}}}})
	showResult(txn.Result{ID: "a b", Status: txn.Succeeded, ActionResults: []txn.ActionResult{{Counts: &txn.Counts{Rejected: 2}}}})
	showResult(txn.Result{Status: txn.Skipped, DryRun: true, Preview: []txn.RowChange{
		{Target: "T", Before: jsontext.Value(`{"id": "a", "n": "1"}`), After: jsontext.Value(`{"id": "a", "n": null}`)},
		{Target: "T", After: jsontext.Value(`{"id": "\u001b]0;\u202e", "n": "2"}`)},
	}})
	err = showRejects(t.Context(), rejectsOf(nil, `{"\u001bid": "\r"}`, `"raw\u0007"`))
	os.Stdout = stdout
	shown, readErr := os.ReadFile(screen.Name())
	if err := errors.Join(err, readErr, screen.Close()); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"second", "Rejected", "depot rejects 'a b'", "1 → (null)", "insert", "raw"} {
		if !bytes.Contains(shown, []byte(want)) {
			t.Errorf("no %q", want)
		}
	}
	if bytes.ContainsAny(shown, "\x1b\a\r\u009b\u202e") {
		t.Error("a control code got through")
	}
	t.Logf("\n%s", shown)
}
