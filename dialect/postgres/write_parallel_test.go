package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

const fromSource = `{"operation": "UPSERT", "target": "p.A", "locationUri": "postgres://public.source"}`

// parallelDatabase has 2,000 rows in p.A and in the source, and counts them as enough for workers.
func parallelDatabase(t *testing.T) *database {
	t.Helper()
	d := newDatabase(t, setForDatabase("min_parallel_table_scan_size = 1")+setForDatabase("parallel_setup_cost = 0")+
		"CREATE TABLE source AS SELECT g::text AS id, 1::bigint AS n FROM generate_series(1, 2000) AS g")
	d.must(d.tryDeploy(numbered))
	d.wantCounts(<-d.start(fromSource), txn.Counts{Inserted: 2000})
	d.exec("ANALYZE")
	return d
}

func TestLargeTablesAreComparedBeforeTheWrite(t *testing.T) {
	d := parallelDatabase(t)
	d.exec(`CREATE TABLE seen (compared boolean, cost text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			INSERT INTO public.seen VALUES (to_regclass('pg_temp.depot_compared') IS NOT NULL, current_setting('parallel_tuple_cost')); RETURN NEW; END$$;
		CREATE TRIGGER noted BEFORE INSERT ON d.p_a FOR EACH ROW EXECUTE FUNCTION note()`)
	d.wantCounts(<-d.start(fromSource), txn.Counts{Unchanged: 2000})

	d.exec("UPDATE source SET n = 2 WHERE id LIKE '%0'; INSERT INTO source VALUES ('new', 1), ('7', 1)")
	d.wantError(<-d.start(fromSource), txn.DuplicateID, "7")

	d.exec("DELETE FROM source WHERE id = '7'")
	d.wantSuccess(<-d.start(fromSource + ", " + fromSource))
	d.want("SELECT count(*), sum(n), sum(version) FROM d.p_a", "2001|2201|2201")
	d.want("SELECT count(*) FROM d.p_a__history", "2201")
	d.want("TABLE seen", "t|0.1")
}

func TestAParallelComparisonFollowsARowThatMoves(t *testing.T) {
	d := parallelDatabase(t)
	d.exec("UPDATE source SET n = 2")
	application := d.begin("UPDATE d.p_a SET n = 7 WHERE id = '1000'")
	done := d.start(fromSource)
	d.awaitLockWait()
	application("COMMIT")
	d.wantCounts(<-done, txn.Counts{Updated: 2000})
	d.want("SELECT n, version, count(*) FROM d.p_a GROUP BY 1, 2", "2|2|2000")
}

func TestAComparisonDoesWithoutWorkersThatLackMemory(t *testing.T) {
	d := parallelDatabase(t)
	d.exec(`UPDATE source SET n = 2; CREATE SEQUENCE refusals;
		CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
			IF current_setting('max_parallel_workers_per_gather') <> '0' THEN PERFORM nextval('public.refusals'); RAISE disk_full; END IF; END$$;
		CREATE EVENT TRIGGER short ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS') EXECUTE FUNCTION refuse()`)
	d.wantCounts(<-d.start(fromSource), txn.Counts{Updated: 2000})
	d.want("SELECT last_value, is_called FROM refusals", "1|t")
}

func TestAParallelSnapshotCountsItsTargetOnce(t *testing.T) {
	d := parallelDatabase(t)
	d.exec(`DELETE FROM source WHERE id::integer <= 200; INSERT INTO source VALUES ('new', 1); CREATE TABLE seen (scans bigint);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			INSERT INTO public.seen VALUES (pg_stat_get_xact_numscans(tg_relid)); RETURN NEW; END$$;
		CREATE TRIGGER noted BEFORE INSERT ON d.p_a FOR EACH ROW EXECUTE FUNCTION note()`)
	snapshot := strings.Replace(fromSource, `"UPSERT"`, `"MERGE", "deleteMissing": true`, 1)
	d.wantCounts(<-d.start(snapshot), txn.Counts{Inserted: 1, Deleted: 200, Unchanged: 1800})
	d.want("SELECT scans < 20 FROM seen", "t")
}

func TestTablesOfTheMostColumnsAreComparedAsUsual(t *testing.T) {
	var properties []string
	for i := range 1590 {
		properties = append(properties, fmt.Sprintf("c%d: boolean", i))
	}
	d := newDatabase(t, setForDatabase("min_parallel_table_scan_size = 0"))
	schema := "{history: DISABLED, properties: {" + strings.Join(properties, ", ") + "}}"
	d.must(d.tryDeploy("p.A: " + schema + "\np.B: " + schema))
	d.wantSuccess(<-d.start(`{"operation": "UPSERT", "target": "p.B", "data": [{"id": "a", "c1": true}]}`))
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "p.A", "source": "p.B"}`), txn.Counts{Inserted: 1})
}
