package postgres_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

func TestExportHasEveryRowWhereverAFetchEnds(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE size (last integer, bad integer); INSERT INTO size VALUES (0, 0)")
	d.must(d.tryDeploy(`Numbers: {type: view, properties: {n: integer},
  sql: "SELECT n + 0 / (n - (SELECT bad FROM public.size)) AS n FROM generate_series(1, (SELECT last FROM public.size)) AS n"}`))
	const export = `{"operation": "EXPORT", "source": "Numbers", "format": "CSV", "locationUri": "s3://files/out", "exportOptions": {"overwrite": true}}`
	exportInParts(t, d, export)
	// An export that another action follows is read through a cursor.
	exportInParts(t, d, export+", "+strings.Replace(export, "files/out", "files/again", 1))
}

func exportInParts(t *testing.T, d *database, export string) {
	// The fetches that were sent ahead fail too, and must not hide the cause.
	d.exec("UPDATE size SET last = 9000, bad = 2500")
	d.wantError(<-d.start(export), txn.SQLError, "division by zero")

	for _, rows := range []int{0, 1, 999, 1000, 1001, 5000, 12345} {
		d.exec(fmt.Sprintf("UPDATE size SET last = %d, bad = 0", rows))
		result := <-d.start(export)
		d.wantSuccess(result)
		var want strings.Builder
		want.WriteString("n\n")
		for n := range rows {
			fmt.Fprintln(&want, n+1)
		}
		got, err := os.ReadFile(filepath.Join(d.folder, strings.TrimPrefix(result.ActionResults[0].Export.Files[0], "s3://")))
		if d.must(err); string(got) != want.String() {
			t.Errorf("an export of %d rows has %d lines, or the wrong ones", rows, strings.Count(string(got), "\n"))
		}
	}
}

func TestExportRestartsTheStatementTimeout(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy(`Starts: {type: view, properties: {at: datetime},
  sql: "SELECT statement_timestamp() AS at FROM generate_series(1, 2500)"}`))
	result := <-d.start(`{"operation": "EXPORT", "source": "Starts", "format": "CSV", "locationUri": "s3://files/out", "exportOptions": {"includeHeader": false}}`)
	d.wantSuccess(result)
	got, err := os.ReadFile(filepath.Join(d.folder, strings.TrimPrefix(result.ActionResults[0].Export.Files[0], "s3://")))
	d.must(err)
	if starts := strings.Fields(string(got)); starts[0] == starts[len(starts)-1] {
		t.Error("the export was one statement")
	}
}
