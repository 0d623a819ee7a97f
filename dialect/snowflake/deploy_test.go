package snowflake_test

import (
	"strings"
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
)

func (f fixture) pending() []string {
	f.Helper()
	deployment, err := f.engine.Deploy(f.Context(), f.dataset, dialect.DeployOptions{DryRun: true})
	f.must(err)
	return deployment.Statements
}

func TestDeployThatStopsAnywhereCanBeRepeated(t *testing.T) {
	const (
		before = "p.A: {history: DISABLED, properties: {n: integer!, small: {type: {decimal: {precision: 19, scale: 0}}}}}"
		after  = "p.A: {properties: {n: decimal!, small: {type: {decimal: {precision: 22, scale: 0}}}, state: {type: string!, default: new}}}"
	)
	for done, all := 1, 1; done <= all; done++ {
		old := deployed(t, snowflaketest.Executor(t), before)
		old.counts(`{operation: UPSERT, target: p.A, data: [{id: a, "n": 7, small: 8}]}`, txn.Counts{Inserted: 1})
		f := old.with(after)
		statements := f.pending()
		all = len(statements)
		f.sql(statements[:done]...)

		f.deploy()
		for _, table := range []string{"P.A", "P_HISTORY.A"} {
			equal(t, table+" after stopping at "+statements[done-1], f.sql("SELECT ID, N, SMALL, STATE FROM "+table), []string{"a|7.000000|8|new"})
		}
		equal(t, "what is left to do", f.pending(), nil)
	}
}

func TestRefusedDeployChangesNothing(t *testing.T) {
	old := deployed(t, snowflaketest.Executor(t), dogs)
	old.counts(oneDog, txn.Counts{Inserted: 1})
	const cat = "a.Cat: {properties: {name: string}}\n"
	for schemas, reason := range map[string]string{
		cat + strings.Replace(dogs, "age: integer", "age: integer!", 1):                                             "is required",
		cat + strings.Replace(dogs, "age: integer", "age: integer, owner: string!", 1):                              "is required",
		cat + dogs + `pet.Old: {type: view, using: {d: pet.Dog}, sql: "SELECT id FROM @{d}", properties: {x: any}}`: "Column not found",
	} {
		f := old.with(schemas)
		if _, err := f.engine.Deploy(t.Context(), f.dataset, dialect.DeployOptions{}); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("deploying %s gave %v", schemas, err)
		}
		f.wantRows("SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA IN ('A', 'PET')", "DOG")
	}
}

func TestStructuredPropertyCanBecomeRequired(t *testing.T) {
	old := deployed(t, snowflaketest.Executor(t), "p.A: {properties: {note: any}}")
	old.counts(`{operation: UPSERT, target: p.A, data: [{id: a, note: [1]}]}`, txn.Counts{Inserted: 1})
	f := old.with("p.A: {properties: {note: any!, more: {type: any!, default: 7}}}")
	f.deploy()
	equal(t, "what is left to do", f.pending(), nil)
	f.wantRows("SELECT TO_JSON(NOTE), TO_JSON(MORE) FROM P.A", "[1]|7")
	for _, operation := range []string{"UPSERT", "PATCH"} {
		if result := f.run(`{operation: ` + operation + `, target: p.A, data: [{id: a, note: null}]}`); result.Status != txn.Failed {
			t.Errorf("%s of a null gave %s", operation, result.Status)
		}
	}
}

func TestOnlyAReplacedViewCopiesGrants(t *testing.T) {
	const view = `pet.Names: {type: view, using: {d: pet.Dog}, sql: "SELECT name FROM @{d}", properties: {name: string}}`
	copies := func(f *fixture) bool { return strings.Contains(strings.Join(f.pending(), "\n"), "COPY GRANTS") }
	f := deployed(t, snowflaketest.Executor(t), dogs).with(dogs + view)
	equal(t, "a new view", copies(f), false)
	f.deploy()
	equal(t, "a replaced view", copies(f.with(widerDogs+view)), true)
}

func TestViewOfEveryColumnSurvivesANewOne(t *testing.T) {
	const view = `pet.All: {type: view, using: {d: pet.Dog}, sql: "SELECT * FROM @{d}", properties: {name: string}}`
	old := deployed(t, snowflaketest.Executor(t), dogs+view)
	old.counts(oneDog, txn.Counts{Inserted: 1})
	f := old.with(strings.Replace(dogs, "age: integer", "age: integer, owner: string", 1) + view)
	f.deploy()
	f.wantRows(`SELECT NAME FROM PET."ALL"`, "Rex")
	equal(t, "what is left to do", f.pending(), nil)
}

func TestRenamingDeployThatStopsAnywhereCanBeRepeated(t *testing.T) {
	const (
		before = "p.A: {properties: {qty: string!}}"
		after  = "q.B: {renamedFrom: p.A, properties: {quantity: {type: integer!, renamedFrom: qty}}}"
	)
	for done, all := 1, 1; done <= all; done++ {
		old := deployed(t, snowflaketest.Executor(t), before)
		old.counts(`{operation: UPSERT, target: p.A, data: [{id: a, qty: "7"}]}`, txn.Counts{Inserted: 1})
		f := old.with(after)
		statements := f.pending()
		all = len(statements)
		f.sql(statements[:done]...)

		f.deploy()
		for _, table := range []string{"Q.B", "Q_HISTORY.B"} {
			equal(t, table+" after stopping at "+statements[done-1], f.sql("SELECT ID, VERSION, QUANTITY FROM "+table), []string{"a|1|7"})
		}
		equal(t, "what is left to do", f.pending(), nil)
		drifts, err := f.engine.Drift(t.Context(), f.dataset)
		f.must(err)
		equal(t, "drift after stopping at "+statements[done-1], drifts, nil)
	}
}
