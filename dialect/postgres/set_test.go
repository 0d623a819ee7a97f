package postgres_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/seed"
	"github.com/depot/depot/worker/runner"
)

const setSchemas = `
s.Plain:
  properties: &properties {code: string, n: integer, note: string, blob: binary, extra: any, price: {type: {decimal: {precision: 6, scale: 2}}}}
s.Ordered: {properties: *properties, orderBy: [n]}
s.Computed: {properties: *properties, id: {expression: "this.code + '_'"}}
s.Bare: {properties: *properties, history: DISABLED}
`

// jobCollector keeps the jobs that it is given, and applies none.
type jobCollector struct {
	dialect.Engine
	jobs []*dialect.Job
}

func (c *jobCollector) Apply(_ context.Context, jobs ...*dialect.Job) ([]dialect.Entry, error) {
	c.jobs = append(c.jobs, jobs...)
	return []dialect.Entry{jobs[0].Entry}, nil
}

// startBatch applies the jobs in the background.
func (c *jobCollector) startBatch(ctx context.Context) <-chan error {
	applied := make(chan error, 1)
	go func() {
		_, err := c.Engine.Apply(ctx, c.jobs...)
		applied <- err
	}()
	return applied
}

// request is a transaction's id and its one action.
type request struct{ id, action string }

func (d *database) submit(to *runner.Runner, dataset string, r request) txn.Result {
	d.Helper()
	parsed, err := txn.Parse(fmt.Appendf(nil, `{"id": %q, "dataset": %q, "includeActionResults": true, "actions": [%s]}`, r.id, dataset, r.action))
	d.must(err)
	result, err := to.Run(d.Context(), runner.Submission{Request: parsed, Message: r.id})
	d.must(err)
	return result
}

// applyBatch gives dataset d's engine the requests as one batch.
func (d *database) applyBatch(requests ...request) ([]dialect.Entry, error) {
	d.Helper()
	collector := d.collect(requests...)
	return collector.Engine.Apply(d.Context(), collector.jobs...)
}

func (d *database) collect(requests ...request) *jobCollector {
	d.Helper()
	collector := &jobCollector{}
	planning := runner.New(d.runner.Catalog, runner.Options{Store: d.runner.Store, Connect: func(executor *catalog.Executor) (_ dialect.Engine, err error) {
		collector.Engine, err = backend(d.dsn).Connect(executor)
		return collector, err
	}})
	d.Cleanup(planning.Close)
	for _, r := range requests {
		d.wantSuccess(d.submit(planning, "d", r))
	}
	if d.expectsUpdates {
		collector.Engine.(*postgres.Engine).ExpectUpdates(collector.jobs[0].Plan.Written[0].Table)
	}
	return collector
}

// eachWayOfUpdating runs the test with sets that update early, and with sets that do not.
func eachWayOfUpdating(t *testing.T, test func(*database)) {
	for name, isEarly := range map[string]bool{"usual": false, "early": true} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, "SELECT")
			d.expectsUpdates = isEarly
			test(d)
		})
	}
}

// randomAction has a few rows with keys below the limit. kind is its operation and options.
func randomAction(random *rand.Rand, target, kind string, keys int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	chosen := random.Perm(keys)[:random.IntN(5)]
	if len(chosen) > 0 && strings.Contains(kind, "LAST") {
		chosen = append(chosen, chosen[0])
	}
	var rows []string
	for _, key := range chosen {
		row := fmt.Sprintf(`"code": "k\\\"%d", "n": %d`, key, random.IntN(4))
		if target != "Computed" {
			row += fmt.Sprintf(`, "id": "{%d,\\"`, key)
		}
		if !strings.Contains(kind, "PATCH") || random.IntN(2) == 0 {
			row += fmt.Sprintf(`, "note": %s, "blob": %s, "extra": %s, "price": %s`, pick(`null`, `"NULL"`, `""`, `" é\n\"{,}\\"`),
				pick(`null`, `"AFwi"`), pick(`null`, `{"a": ["\\\""]}`), pick(`null`, `1.50`))
		}
		if strings.Contains(kind, "MERGE") || strings.Contains(kind, "ROLLUP") {
			row += `, "_deleted": ` + pick("true", "false", "false")
		}
		if strings.Contains(kind, "ROLLUP") {
			row += fmt.Sprintf(`, "version": %d`, 1+random.IntN(12))
		}
		rows = append(rows, "{"+row+"}")
	}
	return fmt.Sprintf(`{"operation": %s, "target": "s.%s", "data": [%s]}`, kind, target, strings.Join(rows, ", "))
}

// Dataset d takes transactions in batches, and e takes the same ones one by one.
func TestSetsEqualTransactionsInOrder(t *testing.T) {
	for stream, target := range []string{"Plain", "Ordered", "Computed", "Bare"} {
		t.Run(target, func(t *testing.T) {
			d, random := newDatabase(t, "SELECT"), seed.Rand(t, uint64(stream))
			d.must(d.tryDeploy(setSchemas, setSchemas))
			table, hasHistory := "s_"+strings.ToLower(target), target != "Bare"
			kinds := []string{`"UPSERT"`, `"PATCH"`, `"MERGE"`, `"DELETE"`, `"INSERT_IGNORE"`, `"UPSERT", "duplicates": "LAST"`, `"MERGE"`}
			if target == "Ordered" {
				kinds[5] = `"UPSERT"`
			}
			const columns = "id, version, code, n, note, note IS NULL, blob, extra, price"
			queries := []string{"SELECT " + columns + " FROM @." + table + " ORDER BY id", "SELECT * FROM @._depot_deletions ORDER BY row_key, order_values"}
			if hasHistory {
				kinds = append(kinds, `"ROLLUP"`)
				queries = append(queries,
					"SELECT "+columns+", _deleted, _transaction FROM @."+table+"__history ORDER BY id, version",
					`SELECT transaction_id, ARRAY(SELECT k::text FROM unnest(ids, versions) AS k ORDER BY 1),
					  (SELECT count(*) FROM @.`+table+`__history WHERE (_transaction, updated) = (transaction_id, written_at))
					FROM @._depot_commits ORDER BY ordinal`)
			}
			compare := func() {
				for _, query := range queries {
					d.want(strings.ReplaceAll(query, "@", "d"), d.query(strings.ReplaceAll(query, "@", "e")))
				}
			}
			sameResult := func(r request, got txn.Result) {
				want := d.submit(d.runner, "e", r)
				if diff := cmp.Diff(want.ActionResults, got.ActionResults); diff != "" || got.Status != want.Status {
					t.Fatalf("%s gave %s, want %s %v (-want +got):\n%s", r.action, got.Status, want.Status, want.Error, diff)
				}
			}

			for round, kind := range slices.Concat(kinds, kinds) {
				d.expectsUpdates = round >= len(kinds)
				requests := make([]request, 12)
				for i := range requests {
					requests[i] = request{fmt.Sprintf(`%d"%d\`, round, i), randomAction(random, target, kind, 30)}
				}
				// One of another kind divides the batch.
				requests[8].action = randomAction(random, target, kinds[random.IntN(len(kinds))], 30)
				entries, err := d.applyBatch(requests...)
				d.must(err)
				for i, r := range requests {
					sameResult(r, entries[i].Result)
				}
				compare()
				if hasHistory {
					revert := request{fmt.Sprint("revert ", round), fmt.Sprintf(`{"operation": "REVERT", "transaction": %q, "skipChanged": true}`, requests[random.IntN(12)].id)}
					sameResult(revert, d.submit(d.runner, "d", revert))
					compare()
				}
			}
			if hasHistory {
				d.want("SELECT count(DISTINCT written_at) < count(*) FROM d._depot_commits", "t") // The jobs of a set share their time.
			}
		})
	}
}

func upsertOf(target, row string) request {
	return request{row, fmt.Sprintf(`{"operation": "UPSERT", "target": %q, "duplicates": "LAST", "data": [{%s}]}`, target, row)}
}

func TestSetsOnlyWhereOrderIsHidden(t *testing.T) {
	for name, c := range map[string]struct{ change, statements string }{
		"plain":        {"CREATE INDEX ON d.s_bare (n)", "1"},
		"unique index": {"CREATE UNIQUE INDEX ON d.s_bare (n)", "2"},
		"foreign key":  {"ALTER TABLE d.s_bare ADD parent text REFERENCES d.s_bare", "2"},
		"default":      {"ALTER TABLE d.s_bare ADD number serial", "2"},
		"trigger":      {"CREATE TRIGGER t BEFORE UPDATE ON d.s_bare FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, "SELECT")
			d.must(d.tryDeploy("s.Bare: {history: DISABLED, properties: {n: integer}}"))
			d.exec(c.change)
			_, err := d.applyBatch(upsertOf("s.Bare", `"id": "a", "n": 1`), upsertOf("s.Bare", `"id": "b", "n": 2`))
			d.must(err)
			d.want("SELECT count(DISTINCT cmin::text) FROM d.s_bare", c.statements)
		})
	}
}

func (d *database) fillKept(rows int) {
	d.Helper()
	d.exec(fmt.Sprintf("INSERT INTO d.s_kept SELECT g, 1, now(), now(), 0 FROM generate_series(1, %d) AS g; ANALYZE d.s_kept", rows))
}

// applyBehind applies the jobs, and commits an application's statement once they wait for it.
func (d *database) applyBehind(collector *jobCollector, statement string) {
	d.Helper()
	application := d.begin(statement)
	applied := collector.startBatch(d.Context())
	d.awaitLockWait()
	application("COMMIT")
	d.must(<-applied)
}

func TestSetWritesARowThatAnotherWriterMoved(t *testing.T) {
	eachWayOfUpdating(t, func(d *database) {
		d.must(d.tryDeploy("s.Kept: {properties: {n: integer}}"))
		d.fillKept(5000)
		collector := d.collect(upsertOf("s.Kept", `"id": "1", "n": 1`), upsertOf("s.Kept", `"id": "2", "n": 2`))
		d.applyBehind(collector, "UPDATE d.s_kept SET n = 9 WHERE id = '2'")
		d.want("SELECT id, version, n FROM d.s_kept WHERE n > 0 ORDER BY id", "1|2|1;2|2|2")
		d.want("SELECT id, version, n FROM d.s_kept__history ORDER BY id", "1|2|1;2|2|2")
	})
}

func TestSetKeepsARowThatAnotherWriterMadeLater(t *testing.T) {
	eachWayOfUpdating(t, func(d *database) {
		d.must(d.tryDeploy("s.Kept: {orderBy: [n], properties: {n: integer}}"))
		d.fillKept(5000)
		upsert := func(id string) request {
			return request{id, `{"operation": "UPSERT", "target": "s.Kept", "data": [{"id": "` + id + `", "n": 5}]}`}
		}
		collector := d.collect(upsert("1"), upsert("2"))
		d.applyBehind(collector, "UPDATE d.s_kept SET n = 9 WHERE id = '2'")
		d.want("SELECT id, version, n FROM d.s_kept WHERE n > 0 ORDER BY id", "1|2|5;2|1|9")
	})
}

// An application that locks rows in that order too then meets no deadlock.
func TestSetWritesInTheOrderOfItsIDs(t *testing.T) {
	eachWayOfUpdating(t, func(d *database) {
		d.must(d.tryDeploy("s.Kept: {properties: {n: integer}}"))
		d.fillKept(20000)
		collector := d.collect(upsertOf("s.Kept", `"id": "2", "n": 2`), upsertOf("s.Kept", `"id": "1", "n": 1`))
		application := d.begin("UPDATE d.s_kept SET n = 9 WHERE id = '1'")
		applied := collector.startBatch(d.Context())
		d.awaitLockWait()
		application("SELECT FROM d.s_kept WHERE id = '2' FOR UPDATE NOWAIT")
		application("COMMIT")
		d.must(<-applied)
	})
}

func TestSetFailsAsAWhole(t *testing.T) {
	d := newDatabase(t, "SELECT")
	d.must(d.tryDeploy(`s.Joined: {id: {expression: "this.a + this.b"}, properties: {a: string, b: string}}`))
	for name, row := range map[string]string{"one id from other values": `"a": "xy", "b": "z"`, "no id": `"a": "", "b": ""`} {
		if _, err := d.applyBatch(upsertOf("s.Joined", `"a": "x", "b": "yz"`), upsertOf("s.Joined", row)); err == nil {
			t.Errorf("%s: the batch was applied", name)
		}
	}
	d.want("SELECT (SELECT count(*) FROM d.s_joined) + (SELECT count(*) FROM d._depot_ledger)", "0")
}

func TestSetNumbersARowThatIsBehindItsHistory(t *testing.T) {
	eachWayOfUpdating(t, func(d *database) {
		d.must(d.tryDeploy("s.Kept: {properties: {n: integer}}"))
		for _, n := range []string{"1", "2"} {
			d.wantSuccess(d.submit(d.runner, "d", upsertOf("s.Kept", `"id": "a", "n": `+n)))
		}
		d.exec("UPDATE d.s_kept SET version = 1; INSERT INTO d.s_kept VALUES ('b', 7, now(), now(), 0)")
		_, err := d.applyBatch(upsertOf("s.Kept", `"id": "a", "n": 3`), upsertOf("s.Kept", `"id": "b", "n": 3`))
		d.must(err)
		d.want("SELECT id, version FROM d.s_kept__history WHERE n = 3 ORDER BY id", "a|3;b|8")
	})
}

func TestSetIsUndoneByARowWithNoID(t *testing.T) {
	eachWayOfUpdating(t, func(d *database) {
		d.must(d.tryDeploy("s.Kept: {properties: {n: integer}}"))
		d.exec("INSERT INTO d.s_kept VALUES ('a', 1, now(), now(), 0)")
		if _, err := d.applyBatch(upsertOf("s.Kept", `"id": "a", "n": 1`), upsertOf("s.Kept", `"id": "", "n": 1`)); err == nil {
			d.Error("the batch was applied")
		}
		d.want("SELECT id, version, n FROM d.s_kept", "a|1|0")
	})
}

func TestSetsExpectWhatTheLastBatchDid(t *testing.T) {
	d := newDatabase(t, "SELECT")
	d.must(d.tryDeploy("s.Kept: {properties: {n: integer}}"))
	var requests []request
	for i, n := range []int{1, 1, 2, 2, 2, 3} {
		requests = append(requests, request{fmt.Sprint(i), upsertOf("s.Kept", fmt.Sprintf(`"id": "%d", "n": %d`, i%2, n)).action})
	}
	collector := d.collect(requests...)
	engine, table := collector.Engine.(*postgres.Engine), collector.jobs[0].Plan.Written[0].Table
	for i, batch := range []string{"inserts", "updates", "half unchanged"} {
		_, err := engine.Apply(d.Context(), collector.jobs[2*i:2*i+2]...)
		d.must(err)
		if got := engine.ExpectsUpdates(table); got != (batch == "updates") {
			t.Errorf("after %s, it expects updates: %v", batch, got)
		}
	}
}
