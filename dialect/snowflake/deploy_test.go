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
