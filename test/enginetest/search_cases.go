package enginetest

import (
	"testing"
	"time"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
)

func testSearch(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	f.file("it's 100%_ü.json", `{"id": "a"}`)
	f.file("it's 100xxü.json", `{"id": "a", "name": "A"}`)
	load := func(target, file string) string {
		return `{operation: UPSERT, target: ` + target + `, locationUri: "s3://files/` + file + `", format: JSON}`
	}
	f.wantStatus(f.deliver(f.submission("nameless", load("pet.Dog", "it's 100%_ü.json"))), txn.Failed, false)
	f.wantStatus(f.deliver(f.submission("missing", load("pet.Copy", "missing.json"))), txn.Failed, false)
	brief := f.submission("named", load("pet.Dog", "it's 100xxü.json"))
	brief.Request.IncludeActionResults = false
	f.wantStatus(f.deliver(brief), txn.Succeeded, false)
	// The texts of these two match filters that the transactions do not.
	for _, id := range []string{"pet.Dog", "missing.json"} {
		f.wantStatus(f.deliver(f.submission(id, oneVisit)), txn.Succeeded, false)
	}
	search := control.New(f.runner)
	f.must(search.Announce(t.Context(), f.submission("queued", oneVisit).Request))

	for name, c := range map[string]struct {
		filter control.Filter
		want   []string
	}{
		"failures":              {control.Filter{Status: txn.Failed, Limit: 2}, []string{"missing", "nameless"}},
		"pending":               {control.Filter{Status: txn.Pending, Limit: 9}, []string{"queued"}},
		"the latest of a table": {control.Filter{Target: "pet.Dog", Limit: 1}, []string{"named"}},
		"failures of a table":   {control.Filter{Target: "pet.Dog", Status: txn.Failed, Limit: 9}, []string{"nameless"}},
		"a missing file":        {control.Filter{File: "missing.json", Limit: 1}, []string{"missing"}},
		"a file's exact text":   {control.Filter{File: "it's 100%_ü", Limit: 9}, []string{"nameless"}},
		"the last hour":         {control.Filter{Since: time.Now().Add(-time.Hour), Status: txn.Failed, Limit: 9}, []string{"missing", "nameless"}},
		"the future":            {control.Filter{Since: time.Now().Add(time.Hour), Status: txn.Failed, Limit: 9}, nil},
	} {
		c.filter.Dataset = f.dataset.Name
		found, err := search.Recent(t.Context(), c.filter)
		f.must(err)
		equal(f, name, append([]string(nil), sqlgen.Each(found, func(r txn.Result) string { return r.ID })...), c.want)
	}

	found, err := search.Find(t.Context(), f.dataset.Name, "named")
	if f.must(err); len(found) != 1 || len(found[0].ActionResults) != 1 {
		t.Fatalf("found %+v, want one result with its counts", found)
	}
	equal(f, "the counts", *found[0].ActionResults[0].Counts, txn.Counts{Inserted: 1})
	equal(f, "the target and the file", append(found[0].Targets, found[0].Files...), []string{"pet.Dog", "s3://files/it's 100xxü.json"})
}

func testLastLoads(t *testing.T, backend Backend) {
	f := deployed(t, backend, petPackage)
	wantLoads := func(want ...string) {
		t.Helper()
		tables, err := control.New(f.runner).Tables(t.Context(), f.dataset.Name)
		f.must(err)
		equal(f, "the last loads", sqlgen.Each(tables, func(table control.Table) string {
			if recent := time.Since(table.LastSuccess).Abs() < time.Hour; recent != (table.Transaction != "") {
				t.Errorf("%s was loaded by %q at %s", table.Target, table.Transaction, table.LastSuccess)
			}
			return table.Target + " " + table.Transaction
		}), want)
	}
	wantLoads("pet.Copy ", "pet.Dog ", "pet.Visit ")
	f.wantStatus(f.deliver(f.submission("both", threeDogs, oneVisit)), txn.Succeeded, false)
	f.wantStatus(f.deliver(f.submission("unchanged", threeDogs)), txn.Succeeded, false)
	wantLoads("pet.Copy ", "pet.Dog unchanged", "pet.Visit both")

	// None of these loads anything.
	f.wantStatus(f.deliver(f.submission("both", threeDogs, oneVisit)), txn.Succeeded, true)
	f.wantStatus(f.deliver(f.submission("bad", oneVisit, `{operation: UPSERT, target: pet.Dog, data: [{id: z}]}`)), txn.Failed, false)
	dry := f.submission("dry", threeDogs)
	dry.Request.DryRun = true
	f.wantStatus(f.deliver(dry), txn.Skipped, false)
	f.wantStatus(f.deliver(f.submission("checked", `{operation: ASSERT, source: pet.Copy}`)), txn.Succeeded, false)
	wantLoads("pet.Copy ", "pet.Dog unchanged", "pet.Visit both")
}
