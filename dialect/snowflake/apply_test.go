package snowflake_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/test/snowflaketest"
)

const (
	visits   = "pet.Visit: {type: record, properties: {note: string}}\n"
	oneVisit = `{operation: INSERT_RECORD, target: pet.Visit, data: [{note: hello}]}`
)

func TestCommitWhoseReplyAndSessionAreLostTakesEffectOnce(t *testing.T) {
	server := snowflaketest.Emulator(t)
	f := deployed(t, server.Executor(), visits)
	server.LoseReply(endingSessions(server))
	result := f.run(oneVisit)
	equal(t, "the status", result.Status, txn.Succeeded)
	equal(t, "the counts", *result.ActionResults[0].Counts, txn.Counts{Inserted: 1})
	f.wantRows("SELECT NOTE FROM PET.VISIT", "hello")
}

// A gate that is ahead of the ledger is what a session sees when it misses the last commit.
func TestStaleReadWritesNothing(t *testing.T) {
	f := deployed(t, snowflaketest.Executor(t), visits)
	f.sql("UPDATE _DEPOT.GATE SET TURN = TURN + 1")
	_, err := f.engine.Apply(t.Context(), f.job(oneVisit))
	wantTransient(t, err, txn.Conflict)
	f.wantRows("SELECT NOTE FROM PET.VISIT")

	f.sql("INSERT INTO _DEPOT.LEDGER (TURN, FINISHED_AT) SELECT TURN, SYSDATE() FROM _DEPOT.GATE")
	f.counts(oneVisit, txn.Counts{Inserted: 1})
}

func TestCancellingRollsBackAndFreesTheGate(t *testing.T) {
	f := deployed(t, snowflaketest.Executor(t), visits+`
pet.Slow: {type: procedure, using: {v: pet.Visit}, sql: "INSERT INTO @{v} SELECT SYSDATE(), 'slow'; SELECT SYSTEM$WAIT(600)"}`)
	ctx, cancel := context.WithCancel(t.Context())
	job := f.job(`{operation: CALL, target: pet.Slow}`)
	job.Progress = onQuery(func() { cancel() })
	if _, err := f.engine.Apply(ctx, job); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	f.counts(oneVisit, txn.Counts{Inserted: 1})
	f.wantRows("SELECT NOTE FROM PET.VISIT", "hello")
}

func TestProceduresCannotLeaveTheTransaction(t *testing.T) {
	f := deployed(t, snowflaketest.Executor(t), visits+`
pet.Returns: {type: procedure, sql: "SELECT 'CREATE; COMMIT'; RETURN 'early'"}
pet.Hides: {type: procedure, sql: "EXECUTE IMMEDIATE 'CREATE TEMPORARY TABLE SCRATCH (N INTEGER)'"}`)
	equal(t, "the status", f.run(`{operation: CALL, target: pet.Returns}`, oneVisit).Status, txn.Succeeded)
	f.fails(txn.Error{Code: txn.SQLError}, `{operation: CALL, target: pet.Hides}`, oneVisit)
	f.counts(oneVisit, txn.Counts{Inserted: 1})
	f.wantRows("SELECT NOTE FROM PET.VISIT", "hello", "hello")

	for _, sql := range []string{"commit", "SELECT 1;\n  DROP TABLE X", "IF (TRUE) THEN ROLLBACK; END IF"} {
		next := f.with(fmt.Sprintf("pet.Bad: {type: procedure, sql: %q}", sql))
		if _, err := next.engine.Deploy(t.Context(), next.dataset, dialect.DeployOptions{}); err == nil || !strings.Contains(err.Error(), "end the transaction") {
			t.Errorf("deploying %q gave %v", sql, err)
		}
	}
}

func TestLargeInputGoesInParts(t *testing.T) {
	f := deployed(t, snowflaketest.Executor(t), "pet.Photo: {type: record, properties: {image: binary}}")
	job := f.job(`{operation: INSERT_RECORD, target: pet.Photo, data: [{}]}`)
	job.Source = fixedRows(func(yield func(*value.Row) error) (err error) {
		noise, image := rand.NewChaCha8([32]byte{}), make([]byte, 1<<20)
		for read := 0; read < 36 && err == nil; read++ {
			_, _ = noise.Read(image)
			err = yield(&value.Row{Values: []value.Value{{State: value.Present, Bytes: image}}})
		}
		return err
	})
	_, err := f.engine.Apply(t.Context(), job)
	f.must(err)
	f.wantRows("SELECT COUNT(DISTINCT IMAGE) FROM PET.PHOTO", "36")
}

func TestBufferedRowsGoWithThePostCommitWork(t *testing.T) {
	f := deployed(t, snowflaketest.Executor(t), visits)
	const export = `{operation: EXPORT, source: pet.Visit, locationUri: "s3://files/out", format: JSON, exportOptions: {overwrite: true}}`
	equal(t, "the rows of an empty export", f.run(export).ActionResults[0].Export.Rows, 0)
	result := f.run(oneVisit, export)
	equal(t, "the rows", result.ActionResults[1].Export.Rows, 1)
	f.wantRows("SELECT COUNT(*) FROM _DEPOT.HELD", "0")

	// A delivery that comes late must not take that for an export of no rows.
	columns := []value.Column{{Name: "note", Type: value.Of(value.String)}}
	wantTransient(t, f.engine.(dialect.ExportBuffer).BufferedRows(t.Context(), f.dataset, dialect.Entry{Result: result}, 1, columns)(nil), txn.Overtaken)
}

func TestSnowflakesOwnTypes(t *testing.T) {
	first := deployed(t, snowflaketest.Executor(t), visits)
	first.sql("CREATE TABLE PUBLIC.RAW (K VARCHAR, AT TIMESTAMP_TZ(3), CLOCK TIME(0), LIST ARRAY, DOC VARIANT)")
	f := first.with(`
raw.Row: {table: PUBLIC.RAW, key: [k], properties: {k: string!, at: datetime, clock: string, list: {type: {array: integer}}, doc: any}}
raw.Copy: {properties: {at: datetime, clock: string, list: any, doc: integer}}`)
	f.deploy()
	const load = `{operation: UPSERT, target: raw.Row, data: [{k: a, at: "2024-03-05T10:00:00.125+02:00", clock: "08:30:00", list: [1], doc: 7}]}`
	f.counts(load, txn.Counts{Inserted: 1})
	f.counts(load, txn.Counts{Unchanged: 1})
	f.fails(txn.Error{Code: txn.InvalidValue, Line: 1, Column: "at"}, strings.Replace(load, ".125", ".1251", 1))
	f.fails(txn.Error{Code: txn.InvalidValue, Line: 1, Column: "clock"}, strings.Replace(load, "08:30:00", "noon", 1))

	const copied = `{operation: UPSERT, target: raw.Copy, locationUri: "snowflake://public.raw", columnMapping: {id: k}}`
	f.counts(copied, txn.Counts{Inserted: 1})
	f.wantRows("SELECT AT, CLOCK, TO_JSON(LIST), DOC FROM RAW.COPY", "2024-03-05T08:00:00.125Z|08:30:00|[1]|7")
	f.sql("UPDATE PUBLIC.RAW SET DOC = PARSE_JSON('null')")
	f.counts(copied, txn.Counts{Updated: 1})
	f.sql("UPDATE PUBLIC.RAW SET DOC = PARSE_JSON('7.5')")
	f.fails(txn.Error{Code: txn.InvalidValue, Column: "doc"}, copied)
}
