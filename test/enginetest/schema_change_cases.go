package enginetest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
)

func testRenames(t *testing.T, backend Backend) {
	const schemas = `
%s: {type: sequence%s}
%s: {sequence: %[1]s, orderBy: [at]%[4]s, indexes: [[%[5]s]], properties: {at: integer!, %[5]s: {type: %[6]s%[7]s}}}
r.View: {type: view, using: {t: %[3]s}, sql: 'SELECT id, %[5]s FROM @{t}', properties: {id: string}}
r.Feed: {type: record, properties: {id: string}}`
	first := fmt.Sprintf(schemas, "r.Numbers", "", "r.Item", "", "qty", "string", "")
	second := fmt.Sprintf(schemas, "s.Ids", ", renamedFrom: r.Numbers", "s.Stock", ", renamedFrom: r.Item", "quantity", "integer", ", renamedFrom: qty")
	third := fmt.Sprintf(schemas, "s.Ids", "", "s.Stock", "", "quantity", "integer", "")
	const feed = "{operation: INSERT_RECORD, target: r.Feed, source: %s, cursor: feed}"

	old := deployed(t, backend, first)
	old.apply(`{operation: MERGE, target: r.Item, data: [{at: 1, qty: "7"}]}`,
		"{operation: MERGE, target: r.Item, data: [{id: gone, at: 5, _deleted: true}]}", fmt.Sprintf(feed, "r.Item"))
	wrong := old.apply(`{operation: PATCH, target: r.Item, data: [{id: "1", at: 2, qty: "8"}]}`)

	f := old.migrated(second)
	f.wantRows("s.Stock history", "id version quantity", "1|1|7", "1|2|8")
	f.counts("{operation: UPSERT, target: s.Stock, data: [{at: 1, quantity: 9}, {id: gone, at: 4}]}", txn.Counts{Inserted: 1, Unchanged: 1})
	f.apply("{operation: REVERT, transaction: " + wrong.ID + "}")
	f.counts(fmt.Sprintf(feed, "s.Stock"), txn.Counts{Inserted: 2})
	f.counts(fmt.Sprintf(feed, "s.Stock"), txn.Counts{})
	f.wantRows("s.Stock", "id quantity", "1|7", "2|9")

	f.migrated(third).migrated(first).wantRows("r.Item", "id qty", "1|7", "2|9")
	old.counts("{operation: UPSERT, target: r.Item, data: [{at: 1}]}", txn.Counts{Inserted: 1})
	old.wantRows("r.View", "id", "1", "2", "3")

	old.migrated(strings.Replace(first, "at: integer!", "at: integer!, quantity: integer", 1)).refusesDeploy(second, "has both columns")
}

func testTypeChanges(t *testing.T, backend Backend) {
	const types = `
t.Small: {type: enum, values: [S]}
t.Sizes: {type: enum, values: [S, M]}
t.Point: {type: struct, properties: {x: integer}}
t.Fixed: {type: struct, properties: {x: integer!}}
`
	const money = "{decimal: {precision: 10, scale: 2}}"
	cases := []struct{ from, to, fits, shown, refused string }{
		{"string", "integer", `"7"`, "7", `"007"`},
		{"string", "number", `"1.5"`, "1.5", `"#N/A"`},
		{"string", money, `"1.50"`, "1.5", `"1.505"`},
		{"string", "boolean", `"true"`, "true", `"yes"`},
		{"string", "date", `"2024-03-05"`, "2024-03-05", `"2024-02-30"`},
		{"string", "t.Small", `"S"`, "S", `"s"`},
		{"t.Sizes", "t.Small", `"S"`, "S", `"M"`},
		{"integer", "number", "9007199254740991", "9007199254740991", "9007199254740993"},
		{"integer", "boolean", "1", "true", "2"},
		{"number", "integer", "3", "3", "3.5"},
		{"decimal", money, "1.25", "1.25", "1.255"},
		{"decimal", "integer", "4", "4", "4.5"},
		{"integer", "{decimal: {precision: 3}}", "999", "999", "1000"},
		{"datetime", "date", `"2024-03-05T00:00:00Z"`, "2024-03-05", `"2024-03-05T00:00:01Z"`},
		{"any", "string", `"text"`, "text", "7"},
		{"any", "{array: integer}", "[1]", "[1]", `["1"]`},
		{"t.Point", "t.Fixed", `{"x": 1}`, `{"x":1}`, "{}"},
	}
	var from, to, fits, unfit, columns, shown []string
	for i, c := range cases {
		name := fmt.Sprint("p", i)
		from, to, columns = append(from, name+": {type: "+c.from+"}"), append(to, name+": {type: "+c.to+"}"), append(columns, name)
		fits, unfit, shown = append(fits, fmt.Sprintf("%q: %s", name, c.fits)), append(unfit, fmt.Sprintf("%q: %s", name, c.refused)), append(shown, c.shown)
	}
	schemas := func(properties []string) string {
		return types + "t.T: {properties: {" + strings.Join(properties, ", ") + "}}"
	}
	put := func(id string, values []string) string {
		return fmt.Sprintf(`{"operation": "UPSERT", "target": "t.T", "data": [{"id": %q, %s}]}`, id, strings.Join(values, ", "))
	}
	old := deployed(t, backend, schemas(from))
	old.apply(put("fits", fits), put("unfit", unfit), "{operation: DELETE, target: t.T, data: [{id: unfit}]}")
	_, err := control.New(old.with(schemas(to)).runner).Deploy(t.Context(), dialect.DeployOptions{})
	for i, c := range cases {
		if err == nil || !strings.Contains(err.Error(), "t.T."+columns[i]+" cannot") {
			t.Errorf("%s to %s, with %s in history, gave %v", c.from, c.to, c.refused, err)
		}
	}
	old.refusesDeploy(schemas(to), `history, "007"`)

	old.apply("{operation: ERASE, target: t.T, data: [{id: unfit}]}")
	before := old.rows("t.T history", strings.Join(columns, " "))
	f := old.migrated(schemas(to))
	equal(f, "converted values", strings.ReplaceAll(f.rows("t.T", strings.Join(columns, " "))[0], " ", ""), strings.Join(shown, "|"))
	equal(f, "history after going back", f.migrated(schemas(from)).rows("t.T history", strings.Join(columns, " ")), before)
}

func testDeployChecksEveryDataset(t *testing.T, backend Backend) {
	const own, others = "a.T: {properties: {v: string}}", "b.T: {properties: {v: string}}"
	f, other := deployed(t, backend, own).besides(own, others, true)
	other.apply("{operation: UPSERT, target: b.T, data: [{id: a, v: text}]}")
	next := func(otherSchemas string) control.Control {
		path := f.folder + "/next.yaml"
		f.must(os.WriteFile(path, []byte(otherSchemas), 0o600))
		return control.New(f.with("a.T: {properties: {v: string, w: string}}", func(config *catalog.Config) {
			config.Datasets = append(config.Datasets, catalog.DatasetConfig{Name: other.dataset.Name, Location: "db", Package: path})
		}).runner)
	}
	refused := next("b.T: {properties: {v: date}}")
	if _, err := refused.Deploy(t.Context(), dialect.DeployOptions{}); err == nil {
		t.Fatal("text became a date")
	}
	f.apply("{operation: UPSERT, target: a.T, data: [{id: a, v: text}]}")

	// The second dataset's view uses a column that the first has yet to get.
	view := fmt.Sprintf("\nb.V: {type: view, using: {t: {dataset: %s, schema: a.T}}, sql: 'SELECT w FROM @{t}', properties: {w: string}}", f.dataset.Name)
	planned, err := next(others+view).Deploy(t.Context(), dialect.DeployOptions{DryRun: true})
	f.must(err)
	equal(f, "the summary", [][]string{planned[0].Changes, planned[1].Changes}, [][]string{{"a.T: add w (string)"}, {"b.V: create or replace the view"}})
	done, err := refused.Deploy(t.Context(), dialect.DeployOptions{}, f.dataset.Name)
	f.must(err)
	equal(f, "datasets deployed by name", len(done), 1)
}

func testAlteredTables(t *testing.T, backend Backend) {
	f := deployed(t, backend, "d.T: {properties: {removed: string, lost: string, gross: string}}").migrated("d.T: {properties: {lost: string, gross: string}}")
	drift := func(f *fixture) (found []string) {
		drifts, err := f.engine.Drift(t.Context(), f.dataset)
		f.must(err)
		for _, d := range drifts {
			_, detail, _ := strings.Cut(strings.ToLower(d.Detail), " ")
			found = append(found, fmt.Sprint(d.Harmless, " ", strings.Join(strings.Fields(detail)[:4], " ")))
		}
		return found
	}
	equal(f, "drift of untouched tables", drift(f), nil)
	for _, change := range []string{"DROP COLUMN lost", "DROP COLUMN gross", "ADD COLUMN gross DATE", "ADD COLUMN added VARCHAR"} {
		backend.Exec(t, "ALTER TABLE "+sqlgen.Table(f.dataset.Schemas[0].Table)+" "+change)
	}
	equal(f, "drift", drift(f), []string{"false has no column lost", "false has the column gross", "true has a column added,"})
	equal(f, "drift once the package agrees", drift(f.migrated("d.T: {properties: {lost: string, gross: date}}")), nil)
}

func testPropertyThatReturns(t *testing.T, backend Backend) {
	const wide = "r.Item: {properties: {n: integer, note: string}}"
	f := deployed(t, backend, wide)
	f.apply("{operation: UPSERT, target: r.Item, data: [{id: a, n: 1}, {id: b, n: 1}]}")
	f.apply("{operation: UPSERT, target: r.Item, data: [{id: a, n: 2, note: kept}]}")
	f.migrated("r.Item: {properties: {n: integer}}").apply("{operation: UPSERT, target: r.Item, data: [{id: a, n: 3}, {id: b, n: 3}]}")
	f.deploy()
	f.wantRows("r.Item history", "id version note", "a|1|~", "a|2|kept", "a|3|kept", "b|1|~", "b|2|~")
	wrong := f.apply("{operation: UPSERT, target: r.Item, data: [{id: a, n: 4}]}")
	f.apply("{operation: REVERT, transaction: " + wrong.ID + "}")
	f.wantRows("r.Item", "id n note", "a|3|kept", "b|3|~")
}
