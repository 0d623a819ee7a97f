package docs_test

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

var (
	sectionStart = regexp.MustCompile(`(?m)^##+ `)
	// captioned finds a table under a line that names its schema, and gives the name, the caption's rest and the table.
	captioned  = regexp.MustCompile("(?m)`(shop\\.\\w+)`(.*):\n\n((?:\\|.*\n)+)")
	countsSaid = regexp.MustCompile(`after, with (.*):`)
)

// cells gives a table's header and rows. An empty cell is NULL, as harness.Query shows it.
func cells(table string) (header []string, rows [][]string) {
	for line := range strings.Lines(table) {
		row := strings.Split(line, "|")
		for i, cell := range row {
			row[i] = cmp.Or(strings.TrimSpace(cell), "NULL")
		}
		rows = append(rows, row[1:len(row)-1])
	}
	return rows[0], rows[2:]
}

func renderCounts(c *txn.Counts) string {
	if c == nil {
		return "no counts"
	}
	all := fmt.Sprintf("inserted %d, updated %d, deleted %d, unchanged %d, notFound %d", c.Inserted, c.Updated, c.Deleted, c.Unchanged, c.NotFound)
	return strings.Join(slices.DeleteFunc(strings.Split(all, ", "), func(count string) bool { return strings.HasSuffix(count, " 0") }), ", ")
}

// example is a deployment of the page's package, with no rows.
type example struct {
	*testing.T
	dsn, buckets string
	dataset      *catalog.Dataset
	runner       *runner.Runner
}

func (e example) run(action string) txn.ActionResult { return e.runRequest(requestOf(action)) }

// runRequest gives the result of the first action.
func (e example) runRequest(text string) txn.ActionResult {
	request := must(txn.Parse([]byte(text)))
	request.ID, request.IncludeActionResults = cmp.Or(request.ID, rand.Text()), true
	result := must(e.runner.Run(e.Context(), runner.Submission{Request: request, Message: request.ID, FileAccess: planner.LocalFilesToo}))
	if result.Status != txn.Succeeded {
		e.Fatal(result.Error)
	}
	return result.ActionResults[0]
}

func (e example) fill(name, table string) {
	schema := must(e.dataset.Schema(name))
	header, rows := cells(table)
	for _, row := range rows {
		if schema.Materialized { // no operation writes chosen rows to one
			harness.Exec(e, e.dsn, fmt.Sprintf("INSERT INTO %s VALUES ('%s')", schema.Table, strings.Join(row, "', '")))
			continue
		}
		fields, operation := map[string]string{}, txn.InsertRecord
		for i, column := range header {
			fields[column] = row[i]
		}
		if schema.Versioned() {
			operation = txn.Rollup
		}
		e.run(fmt.Sprintf(`{"operation": %q, "target": %q, "data": [%s]}`, operation, name, must(json.Marshal(fields))))
	}
}

func (e example) check(name, table string) {
	header, want := cells(table)
	got := harness.Query(e, e.dsn, fmt.Sprintf("SELECT %s FROM %s ORDER BY 1", strings.Join(header, ", "), must(e.dataset.Schema(name)).Table))
	if !slices.EqualFunc(got, want, slices.Equal) {
		e.Errorf("%s holds %v, and the page says %v", name, got, want)
	}
}

func (e example) checkCounts(result txn.ActionResult, after string) {
	if got, want := renderCounts(result.Counts), countsSaid.FindStringSubmatch(after)[1]; got != want {
		e.Errorf("the counts are %s, and the page says %s", got, want)
	}
}

func (e example) follow(opening, section string) txn.Operation {
	blocks := fence.FindAllStringSubmatch(section, -1)
	before, after, _ := strings.Cut(section, blocks[0][0])
	for _, table := range captioned.FindAllStringSubmatch(opening+before, -1) {
		e.fill(table[1], table[3])
	}
	if blocks[0][2] == "request" { // The example needs an earlier transaction.
		e.runRequest(blocks[0][3])
		blocks = blocks[1:]
	}
	result := e.run(blocks[0][3])
	e.checkCounts(result, after)
	if result.Export == nil {
		table := captioned.FindStringSubmatch(after)
		e.check(table[1], table[3])
	} else if got := read(filepath.Join(e.buckets, strings.TrimPrefix(result.Export.Files[0], "s3://"))); got != blocks[1][3] {
		e.Errorf("the file holds %q, and the page says %q", got, blocks[1][3])
	}
	return result.Operation
}

func TestOperationsDoAsShown(t *testing.T) {
	sections := sectionStart.Split(read("reference/operations.md"), -1)
	pkg := write(t, filepath.Join(t.TempDir(), "shop.yaml"), fence.FindStringSubmatch(sections[0])[3])
	for _, operation := range txn.Operations {
		if !slices.Contains(anchors("reference/operations.md"), strings.ToLower(string(operation))) {
			t.Errorf("%s has no section", operation)
		}
	}
	for _, section := range sections[1:] {
		title, _, _ := strings.Cut(section, "\n")
		if title == "Rules for every write" { // It has no example.
			continue
		}
		t.Run(title, func(t *testing.T) {
			e := example{T: t, dsn: harness.Postgres(t), buckets: t.TempDir()}
			c := catalogOf(t, pkg, e.dsn)
			e.dataset, e.runner = c.Datasets[0], runnerOf(t, c, e.buckets)
			must(control.New(e.runner).Deploy(t.Context(), dialect.DeployOptions{}))
			if operation := e.follow(sections[0], section); title == strings.ToUpper(title) && title != string(operation) {
				t.Errorf("the example is of %s", operation)
			}
		})
	}
}
