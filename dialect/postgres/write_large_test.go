package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
)

const numbered = "p.A: {properties: {n: integer}}"

// numbers writes a file of the ids from 1 to last, each with the same n and then the lines of more, and gives the action that loads it.
func (d *database) numbers(last, n int, more ...string) string {
	var csv strings.Builder
	csv.WriteString("id,n\n")
	for id := 1; id <= last; id++ {
		fmt.Fprintf(&csv, "%d,%d\n", id, n)
	}
	d.file("numbers.csv", csv.String()+strings.Join(more, "\n"))
	return `{"operation": "UPSERT", "target": "p.A", "format": "CSV", "locationUri": "s3://files/numbers.csv"}`
}

func TestALargeWriteFollowsARowThatMoves(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy(numbered))
	d.wantCounts(<-d.start(d.numbers(2000, 1)), txn.Counts{Inserted: 2000})
	// A sequence keeps its number through a rollback, and so shows a second attempt.
	d.exec(`CREATE SEQUENCE attempts;
		CREATE FUNCTION count_attempt() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM nextval('public.attempts'); RETURN NULL; END$$;
		CREATE TRIGGER counted BEFORE INSERT ON d.p_a__history EXECUTE FUNCTION count_attempt()`)

	application := d.begin("UPDATE d.p_a SET n = 7 WHERE id = '1000'")
	done := d.start(d.numbers(2000, 2))
	d.awaitLockWait()
	application("COMMIT")
	d.wantCounts(<-done, txn.Counts{Updated: 2000})
	d.want("SELECT n, version, count(*) FROM d.p_a GROUP BY 1, 2", "2|2|2000")
	d.want("SELECT count(*) FROM d.p_a__history", "4000")
	d.want("SELECT last_value FROM attempts", "1")
}

func TestARowThatIsPutBackByHandGoesOnFromItsHistory(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy(numbered))
	d.wantSuccess(<-d.start(d.numbers(2000, 1)))
	d.exec("CREATE TABLE backup AS SELECT * FROM d.p_a WHERE id = '5'")
	d.wantSuccess(<-d.start(d.numbers(2000, 2)))
	d.wantSuccess(<-d.start(d.numbers(2000, 3)))
	d.exec("DELETE FROM d.p_a__history WHERE version < 3; DELETE FROM d.p_a WHERE id = '5'; INSERT INTO d.p_a TABLE backup")

	d.wantCounts(<-d.start(d.numbers(2000, 4)), txn.Counts{Updated: 2000})
	d.want("SELECT version, count(*) FROM d.p_a GROUP BY 1", "4|2000")
}

func TestAWriteThatChangesMostRows(t *testing.T) {
	const rows = 20_000
	d := newDatabase(t, "")
	d.must(d.tryDeploy(numbered))
	d.wantCounts(<-d.start(d.numbers(rows, 1, "same,0", "ahead,0")), txn.Counts{Inserted: rows + 2})
	d.exec("UPDATE d.p_a SET n = 0 WHERE id = 'ahead'; UPDATE d.p_a__history SET version = 5 WHERE id = 'ahead'")
	const summary = "SELECT count(*), sum(n), sum(version) FROM "
	before := d.query(summary + "d.p_a")

	d.wantError(<-d.start(d.numbers(rows, 2, "7,3")), txn.DuplicateID, "7")
	d.want(summary+"d.p_a", before)

	result := <-d.start(d.numbers(rows, 2, "same,0", "ahead,1", "new,0"))
	d.wantCounts(result, txn.Counts{Inserted: 1, Updated: rows + 1, Unchanged: 1})
	d.want("SELECT id, version FROM d.p_a WHERE id > 'a' ORDER BY 1", "ahead|6;new|1;same|1")
	d.want(summary+"d.p_a__history WHERE _transaction = '"+result.ID+"'", fmt.Sprintf("%d|%d|%d", rows+2, 2*rows+1, 2*rows+7))
	// The early update has a commit of its own, which shows that it ran.
	d.want("SELECT cardinality(ids) FROM d._depot_commits WHERE transaction_id = '"+result.ID+"' ORDER BY ordinal", fmt.Sprint(rows, ";2"))

	d.wantSuccess(<-d.start(`{"operation": "REVERT", "transaction": "` + result.ID + `"}`))
	d.want("SELECT count(*), sum(n) FROM d.p_a", fmt.Sprintf("%d|%d", rows+2, rows))

	d.wantCounts(<-d.start(d.numbers(rows, 7)), txn.Counts{Updated: rows})
	d.want("SELECT count(*) FROM d.p_a JOIN d.p_a__history AS h USING (id, version, n) WHERE n = 7", fmt.Sprint(rows))

	// An earlier action's rows have the same time, and so cannot be told from those of an early update.
	first := `{"operation": "UPSERT", "target": "p.A", "data": [{"id": "same", "n": 9}]}`
	result = <-d.start(first + ", " + d.numbers(rows, 3))
	d.wantSuccess(result)
	d.want("SELECT count(*), sum(n) FROM d.p_a__history WHERE _transaction = '"+result.ID+"'", fmt.Sprintf("%d|%d", rows+1, 3*rows+9))
}

func TestAColumnThatRoundsIsUpdatedOnce(t *testing.T) {
	const rows = 20_000
	for column, commits := range map[string]string{"timestamptz": "2", "timestamptz(0)": "1"} {
		t.Run(column, func(t *testing.T) {
			d := newDatabase(t, "")
			d.must(d.tryDeploy("p.A: {properties: {at: datetime, price: {type: {decimal: {precision: 6, scale: 2}}}}}"))
			d.exec("ALTER TABLE d.p_a ALTER at TYPE " + column)
			load := func(last int, at string) txn.Result {
				var csv strings.Builder
				for id := 1; id <= last; id++ {
					fmt.Fprintf(&csv, "%d,%s,1\n", id, at)
				}
				d.file("times.csv", "id,at,price\n"+csv.String())
				return <-d.start(`{"operation": "UPSERT", "target": "p.A", "format": "CSV", "locationUri": "s3://files/times.csv"}`)
			}
			d.wantSuccess(load(rows, "2026-01-01T00:00:00Z"))
			result := load(rows+1, "2026-01-02T00:00:00.4Z")
			d.wantCounts(result, txn.Counts{Inserted: 1, Updated: rows})
			// An early update has a commit of its own.
			d.want("SELECT count(*) FROM d._depot_commits WHERE transaction_id = '"+result.ID+"'", commits)
		})
	}
}

func TestDeleteLimitGoesByTheScopeBeforeTheWrite(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy("p.A: {properties: {n: integer}, queries: {two: {expression: n == 2}}}"))
	d.wantSuccess(<-d.start(d.numbers(20_200, 1)))
	d.exec("UPDATE d.p_a SET n = 2 WHERE id::integer > 20000")
	snapshot := strings.Replace(d.numbers(20_000, 2), `"UPSERT"`, `"MERGE", "deleteMissing": true, "scope": {"query": "two"}`, 1)
	d.wantError(<-d.start(snapshot), txn.TooManyDeletes, "200 of")
}

func TestALargeWriteNeedsOnlyGrantsOnColumns(t *testing.T) {
	const rows = 20_000
	d := newDatabase(t, "")
	d.dsn = harness.PlainRole(t, d.dsn)
	d.must(d.tryDeploy(numbered))
	d.wantSuccess(<-d.start(d.numbers(rows, 1)))
	d.exec("REVOKE SELECT ON d.p_a FROM CURRENT_USER; GRANT SELECT (id, version, created, updated, n) ON d.p_a TO CURRENT_USER")
	d.want("SELECT has_table_privilege('d.p_a', 'SELECT')", "f")
	d.wantCounts(<-d.start(d.numbers(rows, 2)), txn.Counts{Updated: rows})
}

func TestALargeReloadFindsARepeatedID(t *testing.T) {
	const rows = 3000
	d := newDatabase(t, "")
	d.must(d.tryDeploy(numbered))
	d.wantSuccess(<-d.start(d.numbers(rows, 1)))
	d.exec("ANALYZE d.p_a")
	// The first 1,000 rows are held back before the COPY starts. No row here changes, so only the count of ids can tell.
	for _, id := range []string{"1", "1001", "3000"} {
		d.wantError(<-d.start(d.numbers(rows, 1, id+",1")), txn.DuplicateID, id)
	}
	d.wantError(<-d.start(d.numbers(rows, 1, ",1")), txn.NullID, "")
	d.wantCounts(<-d.start(d.numbers(rows, 1, "new,1")), txn.Counts{Inserted: 1, Unchanged: rows})
}

func TestAnEmptyIDIsNoIDAnywhereInALargeInput(t *testing.T) {
	const rows = 3000
	many, empty := strings.Trim(rowsJSON(rows, `{"id": "x%d"}`), "[]"), `{"id": ""}`
	d := newDatabase(t, "")
	d.must(d.tryDeploy(numbered + "\np.B: {sequence: p.N, properties: {n: integer}}\np.N: {type: sequence}"))
	for i, data := range []string{empty + "," + many, many + "," + empty} {
		d.wantError(<-d.start(`{"operation": "UPSERT", "target": "p.A", "data": [`+data+`]}`), txn.NullID, "")
		d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "p.B", "data": [`+data+`]}`), txn.Counts{Inserted: rows + 1})
		d.want("SELECT id FROM d.p_b WHERE id NOT LIKE 'x%'", fmt.Sprint(i+1))
		d.exec("TRUNCATE d.p_b")
	}
}

func TestALargeReloadFindsARepeatedComputedID(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy("p.A: {id: {expression: code}, properties: {code: string}}"))
	csv := "id,code\n"
	for i := range 2000 {
		csv += fmt.Sprintf("%d,c%d\n", i, i)
	}
	const load = `{"operation": "UPSERT", "target": "p.A", "format": "CSV", "locationUri": "s3://files/codes.csv"}`
	d.file("codes.csv", csv)
	d.wantSuccess(<-d.start(load))
	d.exec("ANALYZE d.p_a")
	d.file("codes.csv", csv+"other,c7\n")
	d.wantError(<-d.start(load), txn.DuplicateID, "c7")
}

func TestAReloadOfATableInKeyOrderLeavesTriggersTheirHashJoins(t *testing.T) {
	const rows = 3000
	d := newDatabase(t, "")
	d.must(d.tryDeploy(numbered))
	d.wantSuccess(<-d.start(d.numbers(rows, 1, "gone,1")))
	d.exec(`ANALYZE d.p_a; CREATE TABLE seen (setting text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO public.seen VALUES (current_setting('enable_hashjoin')); RETURN NEW; END$$;
		CREATE TRIGGER noted BEFORE INSERT ON d.p_a FOR EACH ROW EXECUTE FUNCTION note()`)
	d.want("SELECT correlation > 0.9 FROM pg_stats WHERE tablename = 'p_a' AND attname = 'id'", "t")

	snapshot := strings.Replace(d.numbers(rows, 1, "new,1"), `"UPSERT"`, `"MERGE", "deleteMissing": true`, 1)
	d.wantCounts(<-d.start(snapshot), txn.Counts{Inserted: 1, Deleted: 1, Unchanged: rows})
	d.want("TABLE seen", "on")
}

func TestALargeSnapshotMayDeleteExactlyItsShare(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy(numbered))
	d.wantSuccess(<-d.start(d.numbers(2000, 1)))
	snapshot := func(rows int) string {
		return strings.Replace(d.numbers(rows, 1), `"UPSERT"`, `"MERGE", "deleteMissing": true`, 1)
	}
	d.wantError(<-d.start(snapshot(1599)), txn.TooManyDeletes, "401 of")
	d.wantCounts(<-d.start(snapshot(1600)), txn.Counts{Deleted: 400, Unchanged: 1600})
}

func TestASequenceNumbersALargeFileInItsOrder(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy("p.A: {sequence: p.N, properties: {n: integer}}\np.N: {type: sequence}"))
	var csv strings.Builder
	csv.WriteString("id,n\n")
	const rows = 40_000 // several chunks
	for n := 1; n <= rows; n++ {
		fmt.Fprintf(&csv, ",%d\nx%d,0\n", n, n*7919%rows)
	}
	d.file("mixed.csv", csv.String())
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "p.A", "format": "CSV", "locationUri": "s3://files/mixed.csv"}`), txn.Counts{Inserted: 2 * rows})
	d.want("SELECT count(*) FROM d.p_a WHERE id = n::text", fmt.Sprint(rows))
}

func TestALargeLoadKeepsEachRowsValuesMarkerAndPlace(t *testing.T) {
	d := newDatabase(t, "")
	d.must(d.tryDeploy("p.A: {properties: {label: string, gift: boolean, day: date, n: integer}}"))
	const rows, header = 1500, "id,label,gift,day,n,_deleted\n"
	load := func(operation, lastRows string) string {
		var csv strings.Builder
		for id := 1; id <= rows; id++ {
			fmt.Fprintf(&csv, "%d,x%[1]d,true,2024-03-05,%[1]d,\n", id)
		}
		d.file("parts/1.csv", header+csv.String())
		d.file("parts/2.csv", header+lastRows)
		return `{"operation": "` + operation + `", "target": "p.A", "format": "CSV", "locationUri": "s3://files/parts/"}`
	}
	d.wantCounts(<-d.start(load("UPSERT", "a,,,,,false\nb,,,,,\nc,,,,,\n")), txn.Counts{Inserted: rows + 3})
	d.want("SELECT count(*) FROM d.p_a WHERE label = 'x' || id AND gift AND day = '2024-03-05' AND n::text = id", fmt.Sprint(rows))

	const deletesC = "a,,,,,false\nb,,,,,\nc,,,,,true\n"
	refused := <-d.start(load("UPSERT", deletesC))
	if d.wantError(refused, txn.InvalidValue, "_deleted"); refused.Error.Line != 4 || !strings.Contains(refused.Error.Place(), "parts/2.csv") {
		t.Errorf("the error is at %q, want line 4 of the second file", refused.Error.Place())
	}
	d.wantCounts(<-d.start(load("MERGE", deletesC)), txn.Counts{Deleted: 1, Unchanged: rows + 2})
	d.want("SELECT string_agg(id, '' ORDER BY id) FROM d.p_a WHERE n IS NULL", "ab")
}

func TestAWideBoundTableFitsItsStagedRows(t *testing.T) {
	columns, properties, header, row := "k integer PRIMARY KEY", "k: integer", "k", ""
	for i := range 520 {
		columns += fmt.Sprintf(", b%d boolean, n%[1]d integer", i)
		properties += fmt.Sprintf(", b%d: boolean, n%[1]d: integer", i)
		header, row = header+fmt.Sprintf(",b%d,n%[1]d", i), row+",true,1"
	}
	d := newDatabase(t, "CREATE TABLE wide ("+columns+")")
	d.must(d.tryDeploy("Wide: {table: wide, key: [k], properties: {" + properties + "}}"))
	const rows = 40 // too many bytes to travel with the block
	for k := range rows {
		header += fmt.Sprint("\n", k, row)
	}
	d.file("wide.csv", header)
	d.wantCounts(<-d.start(`{"operation": "UPSERT", "target": "Wide", "format": "CSV", "locationUri": "s3://files/wide.csv"}`), txn.Counts{Inserted: rows})
}
