package enginetest

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
)

// refusesDeploy wants the same of a dry run.
func (f *fixture) refusesDeploy(schemas, reason string) {
	f.Helper()
	deployer := control.New(f.with(schemas).runner)
	for _, dryRun := range []bool{true, false} {
		if _, err := deployer.Deploy(f.Context(), dialect.DeployOptions{DryRun: dryRun}); err == nil || !strings.Contains(err.Error(), reason) {
			f.Errorf("deploying %s (dry run: %t)\ngave the error %v, want one that says %q", schemas, dryRun, err, reason)
		}
	}
}

// migrated is a process with the package, which it has deployed.
func (f *fixture) migrated(schemas string) *fixture {
	f.Helper()
	next := f.with(schemas)
	next.pendingStatements()
	next.deploy()
	equal(next, "statements after a deployment", next.pendingStatements(), nil)
	return next
}

func (f *fixture) pendingStatements() []string {
	f.Helper()
	deployments, err := control.New(f.runner).Deploy(f.Context(), dialect.DeployOptions{DryRun: true})
	f.must(err)
	return deployments[0].Statements
}

func testMigration(t *testing.T, backend Backend) {
	const view = "p.View: {type: view, using: {a: p.A}, sql: 'SELECT id, n FROM @{a}', properties: {id: string, n: decimal}}\n"
	old := deployed(t, backend, view+`
p.A: {history: DISABLED, properties: {n: integer!, day: date, flag: boolean, gone: string!, size: p.Size}}
p.Size: {type: enum, values: [S]}`)
	old.apply(`{operation: UPSERT, target: p.A, data: [{id: a, "n": 1, day: "2024-03-05", flag: true, gone: kept}]}`)
	equal(old, "statements for a package that is deployed", old.pendingStatements(), nil)

	const next = view + `
p.A: {properties: {n: decimal, day: datetime, flag: string, size: p.Size, added: string, state: {type: string!, default: new}}}
p.B: {properties: {n: decimal}}
p.Size: {type: enum, values: [S, M]}`
	f := old.with(next)
	const load = `{operation: UPSERT, target: p.A, data: [{id: b, "n": "1.5", size: M, added: x}, {id: c}]}`
	if len(f.pendingStatements()) == 0 {
		t.Error("the dry run lists no statements")
	}
	f.fails(txn.Error{Code: txn.NotDeployed, Message: "depot deploy"}, load)

	var both sync.WaitGroup
	for _, deployer := range []*fixture{f, f.with(next)} {
		both.Go(func() {
			if _, err := control.New(deployer.runner).Deploy(t.Context(), dialect.DeployOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	both.Wait()
	equal(f, "statements after the migration", f.pendingStatements(), nil)
	f.apply(load, `{operation: UPSERT, target: p.B, source: p.View}`)
	f.wantRows("p.A", "id n day added state", "a|1|2024-03-05T00:00:00Z|~|new", "b|1.5|~|x|new", "c|~|~|~|new")
	f.wantRows("p.A", "flag", "true", "~", "~")
	f.wantRows("p.A history", "id version", "a|1", "b|1", "c|1")
	f.wantRows("p.B", "n", "1", "1.5", "~")
	old.wantRows("p.A", "gone", "kept", "~", "~")
}

func testRefusedMigrations(t *testing.T, backend Backend) {
	const schemas = `
p.A: {properties: {n: decimal, text: string, size: p.Size, list: {array: string}}}
p.Size: {type: enum, values: [S, M]}`
	f := deployed(t, backend, schemas)
	const load = `{operation: UPSERT, target: p.A, data: [{id: a, "n": "1.505", size: M, list: [x]}, {id: b, text: XL}]}`
	f.apply(load)
	for _, c := range []struct{ from, to, reason string }{
		{"n: decimal", "n: integer", "p.A.n"},
		{"n: decimal", "n: {decimal: {precision: 30, scale: 2}}", "p.A.n"},
		{"text: string", "text: p.Size", "p.A.text"},
		{"text: string", "text: string!", "p.A.text"},
		{"text: string", "text: string, added: string!", "p.A.added"},
		{"[S, M]", "[S]", "p.A.size"},
		{"array: string", "array: integer", "p.A.list"},
		{"p.A: {", "p.A: {type: record, ", "p.A"},
		{"p.A: {", "p.V: {type: view, using: {b: p.B}, sql: 'SELECT nothing FROM @{b}', properties: {nothing: string}}\np.B: {}\np.A: {", "p.V"},
	} {
		f.refusesDeploy(strings.Replace(schemas, c.from, c.to, 1), c.reason)
	}
	f.counts(load, txn.Counts{Unchanged: 2})
}

func testRollingUpgrade(t *testing.T, backend Backend) {
	old := deployed(t, backend, petPackage)
	done := old.submission("done", oneVisit)
	old.deliver(done)
	next := old.with(petPackage + "pet.Cat: {properties: {name: string}}")

	// A worker that is ahead of the tables still knows what has succeeded, and records what it refuses.
	old.wantStatus(next.deliver(done), txn.Succeeded, true)
	old.wantStatus(next.deliver(next.submission("early", oneVisit)), txn.Failed, false)
	old.wantStatus(next.status("early"), txn.Failed, false)

	next.deploy()
	for _, action := range []string{oneVisit, `{operation: UPSERT, target: pet.Cat, data: []}`} {
		if result, err := old.runner.Run(t.Context(), old.submission("late", action)); !errors.Is(err, dialect.ErrSuperseded) {
			t.Errorf("the old worker gave %s, %v for %s", result.Status, err, action)
		}
	}
	equal(old, "the status of what the old worker left", next.status("late"), txn.Result{})
	if _, err := control.New(old.runner).Deploy(t.Context(), dialect.DeployOptions{ForwardOnly: true}); !errors.Is(err, dialect.ErrSuperseded) {
		t.Errorf("an old worker's deploy gave %v", err)
	}
	old.must(next.engine.Check(t.Context(), next.dataset))

	old.deploy() // going back on purpose
	old.apply(oneVisit)
	old.wantRows("pet.Visit", "note", "hello", "hello")
}
