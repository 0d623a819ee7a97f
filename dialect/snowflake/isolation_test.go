package snowflake_test

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/snowflake"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/test/snowflaketest"
)

const (
	pause     = `{operation: PATCH, target: app.Pause, data: [{k: 0, n: 1}]}`
	copyInbox = `{operation: UPSERT, target: app.Archive, source: app.Inbox}`
)

// besideApplication has bound tables, each with the row (0, 0).
func besideApplication(t *testing.T) *fixture {
	first, schemas := deployed(t, snowflaketest.Emulator(t).Executor(), visits), visits
	for _, name := range []string{"Inbox", "Archive", "Pause", "Copy"} {
		first.sql("CREATE TABLE PUBLIC."+name+" (K INTEGER, N INTEGER, NOTE VARCHAR)", "INSERT INTO PUBLIC."+name+" (K, N) VALUES (0, 0)")
		schemas += fmt.Sprintf("app.%s: {table: PUBLIC.%[1]s, key: [k], properties: {k: integer!, n: integer}}\n", name)
	}
	f := first.with(schemas + `
app.Total: {type: query, using: {c: app.Archive}, sql: "SELECT 9 AS K, SUM(N) AS N FROM @{c}", properties: {k: integer, n: integer}}
app.Ready: {type: query, using: {i: app.Inbox, c: app.Copy}, sql: "SELECT i.K, i.N FROM @{i} AS i, @{c} AS c WHERE c.N IN (i.N, -1)", properties: {k: integer, n: integer}}
app.Check: {type: procedure, sql: "SELECT 1"}
app.Bump: {type: procedure, using: {i: app.Inbox}, sql: "UPDATE @{i} SET N = N + 1"}`)
	f.deploy()
	return f
}

// runAround runs the actions, and the application's statements while the action pause waits for its table.
func (f fixture) runAround(statements []string, actions ...string) {
	f.Helper()
	holder := snowflaketest.Connect(f.T, f.executor)
	holder.Query(f.T, "USE DATABASE "+f.dataset.SQLName, "BEGIN TRANSACTION", "UPDATE PUBLIC.PAUSE SET N = N")
	submission, done := f.submission(rand.Text(), actions...), make(chan struct{})
	go func() {
		defer close(done)
		if result, err := f.runner.Run(f.Context(), submission); err != nil || result.Status != txn.Succeeded {
			f.Errorf("got %v, %v", result.Error, err)
		}
	}()
	for lockWaiters(f.T, f.executor) == 0 && !f.Failed() {
		time.Sleep(time.Millisecond)
	}
	f.sql(statements...)
	holder.Query(f.T, "ROLLBACK")
	<-done
}

func TestCopyThenDeleteKeepsARowThatTheCopyDidNotSee(t *testing.T) {
	for name, deletion := range map[string]string{
		"DELETE":        `{operation: DELETE, target: app.Inbox, source: app.Inbox}`,
		"deleteMissing": `{operation: MERGE, target: app.Inbox, deleteMissing: true, data: [{k: 5, n: 5}]}, {operation: DELETE, target: app.Inbox, data: [{k: 5}]}`,
		"after a write": `{operation: UPSERT, target: app.Inbox, data: [{k: 5, n: 5}]}, {operation: DELETE, target: app.Inbox, source: app.Inbox}`,
		"after a CALL":  `{operation: CALL, target: app.Check}, {operation: DELETE, target: app.Inbox, source: app.Inbox}`,
	} {
		t.Run(name, func(t *testing.T) {
			f := besideApplication(t)
			f.runAround([]string{"INSERT INTO PUBLIC.INBOX (K, N) VALUES (1, 1)"}, copyInbox, pause, deletion)
			f.wantRows("SELECT K FROM PUBLIC.INBOX", "1")
			f.wantRows("SELECT K FROM PUBLIC.ARCHIVE", "0")
		})
	}
}

func TestCopyThenDeleteKeepsARowThatHasSinceEnteredTheSource(t *testing.T) {
	for name, source := range map[string]string{"a query": `source: app.Ready`, "the application's view": `locationUri: "snowflake://public.ready"`} {
		t.Run(name, func(t *testing.T) {
			f := besideApplication(t)
			f.sql("INSERT INTO PUBLIC.INBOX (K, N) VALUES (1, 1)",
				"CREATE VIEW PUBLIC.READY AS SELECT i.K, i.N FROM PUBLIC.INBOX AS i JOIN PUBLIC.COPY AS c ON c.N = i.N")
			f.runAround([]string{"INSERT INTO PUBLIC.COPY (K, N) VALUES (1, 1)", "INSERT INTO PUBLIC.INBOX (K, N) VALUES (2, 0)"},
				`{operation: UPSERT, target: app.Archive, `+source+`}`, pause, `{operation: DELETE, target: app.Inbox, `+source+`}`)
			f.wantRows("SELECT K FROM PUBLIC.INBOX", "1", "2")
			f.wantRows("SELECT K FROM PUBLIC.ARCHIVE", "0")
		})
	}
}

func TestDeleteByAViewSeesEarlierActions(t *testing.T) {
	f := besideApplication(t)
	f.sql("CREATE VIEW PUBLIC.UNSEEN AS SELECT K, N FROM PUBLIC.INBOX WHERE K NOT IN (SELECT K FROM PUBLIC.ARCHIVE)", "INSERT INTO PUBLIC.INBOX (K, N) VALUES (1, 1)")
	const archive, deletion = `{operation: UPSERT, target: app.Archive, locationUri: "snowflake://public.unseen"}`, `{operation: DELETE, target: app.Inbox, locationUri: "snowflake://public.unseen"}`
	equal(t, "the error", f.run(archive, deletion).Error, nil)
	equal(t, "the error", f.run(archive, `{operation: UPSERT, target: app.Inbox, data: [{k: 2, n: 2}]}`, deletion).Error, nil)
	f.wantRows("SELECT K FROM PUBLIC.INBOX", "0", "1")
}

func TestQueryOverBoundTablesIsReadAtTheFirstMoment(t *testing.T) {
	f := besideApplication(t)
	f.runAround([]string{"INSERT INTO PUBLIC.INBOX (K, N) VALUES (1, 0)"}, copyInbox, pause, `{operation: UPSERT, target: app.Archive, source: app.Ready}`)
	f.wantRows("SELECT K FROM PUBLIC.ARCHIVE", "0")
}

func TestQuerySeesAnEarlierActionThroughAView(t *testing.T) {
	first := deployed(t, snowflaketest.Emulator(t).Executor(), dogs)
	first.sql("CREATE VIEW PUBLIC.AGES AS SELECT 0 AS K, MAX(AGE) AS N FROM PET.DOG")
	f := first.with(dogs + `
pet.One: {properties: {name: string}}
pet.Seen: {type: record, properties: {n: integer}}
pet.Ages: {table: PUBLIC.AGES, key: [k], properties: {k: integer!, n: integer}}
pet.Bound: {type: query, using: {a: pet.Ages}, sql: "SELECT N FROM @{a}", properties: {n: integer}}
pet.Listed: {type: query, using: {o: pet.One}, sql: "SELECT a.N FROM @{o} AS o, PUBLIC.AGES AS a", properties: {n: integer}}`)
	f.deploy()
	f.counts(`{operation: UPSERT, target: pet.One, data: [{id: a}]}`, txn.Counts{Inserted: 1})
	result := f.run(upsertDog("a", 3), `{operation: INSERT_RECORD, target: pet.Seen, source: pet.Bound}`, `{operation: INSERT_RECORD, target: pet.Seen, source: pet.Listed}`)
	equal(t, "the error", result.Error, nil)
	f.wantRows("SELECT N FROM PET.SEEN", "3", "3")
}

func TestCopyThenDeleteStartsAgainIfACopiedRowChanges(t *testing.T) {
	f := besideApplication(t)
	f.runAround([]string{"UPDATE PUBLIC.INBOX SET N = 7"}, copyInbox, pause, `{operation: DELETE, target: app.Inbox, source: app.Inbox}`)
	f.wantRows("SELECT K FROM PUBLIC.INBOX")
	f.wantRows("SELECT K, N FROM PUBLIC.ARCHIVE", "0|7")
}

func TestSourcesAreReadAtOneMoment(t *testing.T) {
	f := besideApplication(t)
	f.runAround([]string{"UPDATE PUBLIC.INBOX SET N = 1", "UPDATE PUBLIC.COPY SET N = 1"},
		copyInbox, pause, `{operation: UPSERT, target: app.Archive, locationUri: "snowflake://public.copy"}`)
	f.wantRows("SELECT N FROM PUBLIC.ARCHIVE", "0")
}

func TestLaterActionsSeeEarlierOnes(t *testing.T) {
	f := besideApplication(t)
	f.sql("UPDATE PUBLIC.INBOX SET N = 3", "CREATE VIEW PUBLIC.OVER_ARCHIVE AS SELECT K + 1 AS K, N FROM PUBLIC.ARCHIVE")
	result := f.run(copyInbox, `{operation: UPSERT, target: app.Copy, source: app.Total}`,
		`{operation: UPSERT, target: app.Copy, locationUri: "snowflake://public.over_archive"}`,
		`{operation: CALL, target: app.Bump}`, `{operation: UPSERT, target: app.Copy, source: app.Inbox}`, `{operation: DELETE, target: app.Inbox, source: app.Inbox}`)
	equal(t, "the error", result.Error, nil)
	f.wantRows("SELECT K, N FROM PUBLIC.COPY", "0|4", "1|3", "9|3")
	f.wantRows("SELECT K FROM PUBLIC.INBOX")
}

func TestSnapshotShowsAnotherLocationOneMoment(t *testing.T) {
	f := besideApplication(t)
	inputs := []*planner.Input{f.job(copyInbox).Plan.Steps[0].Input(), f.job(`{operation: UPSERT, target: app.Archive, source: app.Copy}`).Plan.Steps[0].Input()}
	f.sql("UPDATE PUBLIC.COPY SET N = 5")
	var got []int64
	f.must(f.engine.(dialect.Snapshotter).Snapshot(t.Context(), inputs, "", func(snapshot dialect.Snapshot) error {
		for _, input := range inputs {
			f.must(snapshot.Read(input)(func(row *value.Row) error {
				got = append(got, row.Values[1].Int)
				return nil
			}))
			f.sql("UPDATE PUBLIC.COPY SET N = 6")
		}
		return nil
	}))
	equal(t, "n of each source", got, []int64{0, 5})
}

func TestBlockOutlastsTheLockTimeout(t *testing.T) {
	f := deployed(t, snowflaketest.Executor(t), visits)
	f.engine.(*snowflake.Engine).GiveUpOnLocksAtOnce()
	holder := snowflaketest.Connect(t, f.executor)
	holder.Query(t, "USE DATABASE "+f.dataset.SQLName, "BEGIN TRANSACTION", "UPDATE _DEPOT.GATE SET TURN = TURN")
	var waits []bool
	_, err := f.engine.Apply(dialect.WithLockWaitHook(t.Context(), func(waiting bool) {
		if waits = append(waits, waiting); waiting {
			holder.Query(t, "ROLLBACK")
		}
	}), f.job(oneVisit))
	f.must(err)
	equal(t, "what the scheduler heard", waits, []bool{true, false})
	f.wantRows("SELECT NOTE FROM PET.VISIT", "hello")
}
