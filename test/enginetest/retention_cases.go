package enginetest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

func testHistoryRetention(t *testing.T, backend Backend) {
	const schemas = "p.Item: {history: {retain: 2160h}, properties: {name: string}}"
	const old = "'2001-01-01 00:00:00'"
	f := deployed(t, backend, schemas)
	schema, fold := f.dataset.Schemas[0], f.dataset.Location.Engine.Fold
	commits := catalog.TableName{Schema: f.dataset.SQLName, Name: "_depot_commits"}
	if backend.Executor.Type == catalog.Snowflake {
		commits = catalog.TableName{Database: f.dataset.SQLName, Schema: "_DEPOT", Name: "COMMITS"}
	}
	write := func(id string, items ...string) dialect.Entry {
		rows := sqlgen.Each(items, func(item string) string { return fmt.Sprintf(`{"id": %q, "name": %q}`, item, id) })
		f.deliver(f.submission(id, `{"operation": "UPSERT", "target": "p.Item", "data": [`+strings.Join(rows, ",")+`]}`))
		state, err := f.engine.Lookup(t.Context(), f.dataset, id)
		f.must(err)
		return *state.Entry
	}
	prune := func(versions []string, wantCommits string) {
		t.Helper()
		f.must(f.engine.PruneHistory(t.Context(), schema))
		f.wantRows("p.Item history", "id name", versions...)
		text := value.Of(value.String)
		input := &planner.Input{Relation: &planner.Relation{RelationID: planner.RelationID{Schema: schema, Table: commits}},
			Fields: []planner.Field{{Name: "id", Type: text, From: &planner.Column{Name: fold("transaction_id"), Type: text, Size: -1}}}}
		var got []string
		f.must(f.engine.Read(t.Context(), input, 0)(func(row *value.Row) error {
			got = append(got, show(text, row.Values[0]))
			return nil
		}))
		equal(f, "commits", strings.Join(got, ","), wantCommits)
	}

	write("t1", "a", "b")
	unfinished := write("t2", "a")
	write("t3", "a", "b")
	write("t4", "a", "c")
	write("t5", "a")
	backend.Exec(t, fmt.Sprintf("UPDATE %s SET %s = %s WHERE name <> 't5'", sqlgen.Table(*schema.History), sqlgen.Name(fold("updated")), old))
	backend.Exec(t, "DELETE FROM "+sqlgen.Table(commits))
	for i, id := range []string{"", "t1", "t2", "t3", "t4", "t6"} {
		backend.Exec(t, fmt.Sprintf("INSERT INTO %s (target, ordinal, transaction_id, written_at, is_revert) VALUES ('p.Item', %d, '%s', %s, FALSE)",
			sqlgen.Table(commits), i, id, old))
	}
	unfinished.PostCommit = []byte("{}")
	unfinished, err := f.engine.Amend(t.Context(), f.dataset, unfinished)
	f.must(err)

	later := f.with(strings.Replace(schemas, "2160h", "1ms", 1))
	if later.engine.PruneHistory(t.Context(), later.dataset.Schemas[0]) == nil {
		t.Error("a package that was never deployed has pruned")
	}
	prune([]string{"a|t2", "a|t4", "a|t5", "b|t3", "c|t4"}, ",t2,t3,t4,t6")
	unfinished.PostCommit = nil
	_, err = f.engine.Amend(t.Context(), f.dataset, unfinished)
	f.must(err)
	prune([]string{"a|t4", "a|t5", "b|t3", "c|t4"}, ",t3,t4,t6")

	later.deploy()
	if err := f.engine.PruneHistory(t.Context(), schema); !errors.Is(err, dialect.ErrSuperseded) {
		t.Errorf("a superseded package gave %v", err)
	}
}
