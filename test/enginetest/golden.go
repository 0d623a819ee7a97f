package enginetest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/depot/depot/internal/txn"
)

var update = flag.Bool("update", false, "rewrite the golden SQL under testdata")

// Golden holds the SQL of each operation, and of a deployment, against the files in the calling package's testdata.
// Each request is also run, so no file records SQL that the database would refuse.
func Golden(t *testing.T, backend Backend) {
	const anchor = "pet.Anchor: {type: sequence}\n"
	first := deployedAs(t, backend, "golden", anchor)
	table := first.table("id VARCHAR(8) PRIMARY KEY, name VARCHAR, age NUMERIC(5, 1), kennel VARCHAR", "('t', 'T', 4, 'x')")
	f := first.with(anchor + sqlPackage + fmt.Sprintf("pet.Bound: {table: %s, key: [id], properties: {id: string, age: decimal}}", table))
	f.matchGolden("deploy", strings.Join(f.pendingStatements(), ";\n\n")+";\n")
	f.deploy()
	f.file("many.csv", "note\n"+strings.Repeat("hello\n", 2000))
	dogs := "id,name,age,kennel\n"
	for i := range 2000 {
		dogs += fmt.Sprintf("%d,a dog with a name that takes some room,1,far\n", i)
	}
	f.file("dogs.csv", dogs)
	const dog = "target: pet.Dog, data: [{id: a, name: Rex, age: 3, version: 7}]"
	for _, c := range []struct{ name, action string }{
		{"upsert", "{operation: UPSERT, " + dog + "}"},
		{"upsert_from_large_file", `{operation: UPSERT, target: pet.Dog, locationUri: "s3://files/dogs.csv", format: CSV}`},
		{"insert_ignore", "{operation: INSERT_IGNORE, " + dog + "}"},
		{"patch", "{operation: PATCH, " + dog + "}"},
		{"merge", "{operation: MERGE, deleteMissing: true, scope: {query: inKennel, arguments: {k: x}}, " + dog + "}"},
		{"rollup", "{operation: ROLLUP, " + dog + "}"},
		{"delete", "{operation: DELETE, " + dog + "}"},
		{"insert_record", `{operation: INSERT_RECORD, target: pet.Visit, locationUri: "s3://files/many.csv", format: CSV}`},
		{"upsert_from_table", fmt.Sprintf(`{operation: UPSERT, target: pet.Dog, locationUri: "%s://%s"}`, backend.Executor.Type, table)},
		{"upsert_from_query", "{operation: UPSERT, target: pet.Copy, source: pet.OlderThan, arguments: {years: 2}}"},
		{"upsert_into_bound_table", "{operation: UPSERT, target: pet.Bound, data: [{id: a, age: 3}]}"},
		{"rejects", "{operation: MERGE, rejects: {max: 5}, expect: {deleted: {max: 0}}, " + dog + "}"},
		{"assert", "{operation: ASSERT, source: pet.OlderThan, arguments: {years: 99}}"},
		{"revert", "{operation: REVERT, transaction: upsert, skipChanged: true}"},
		{"cursor", "{operation: MERGE, target: pet.Copy, source: pet.Dog, cursor: copy}"},
		{"erase", "{operation: ERASE, " + dog + "}"},
		{"refresh", "{operation: REFRESH, target: pet.ByKennel}"},
		{"call", `{operation: CALL, target: pet.Birthday, arguments: {years: 1, suffix: "'s"}}`},
		{"export", `{operation: EXPORT, source: pet.Dog, locationUri: "s3://files/out", format: JSON}`},
	} {
		sql, err := f.runner.Explain(t.Context(), f.submission(c.name, c.action))
		f.must(err)
		f.matchGolden(c.name, sql)
		f.wantStatus(f.deliver(f.submission(c.name, c.action)), txn.Succeeded, false)
	}
}

func (f *fixture) matchGolden(name, sql string) {
	f.Helper()
	if f.backend.Steady != nil {
		sql = f.backend.Steady(sql)
	}
	path := filepath.Join("testdata", name+".sql")
	if *update {
		f.must(os.WriteFile(path, []byte(sql), 0o644))
	}
	want, err := os.ReadFile(path)
	f.must(err)
	if diff := cmp.Diff(string(want), sql); diff != "" {
		f.Errorf("%s has changed; if that is meant, run the test with -update (-want +got):\n%s", path, diff)
	}
}
