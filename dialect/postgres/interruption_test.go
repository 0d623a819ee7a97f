package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
)

const oneRow = `{"operation": "UPSERT", "target": "T", "data": [{"id": %q}]}`

func TestTransactionThatCrashesTheServerFailsAlone(t *testing.T) {
	t.Parallel()
	d := &database{T: t, dsn: harness.OwnPostgres(t).DSN(), folder: t.TempDir()}
	d.must(d.tryDeploy("T: {properties: {n: integer}}\nNap: {type: procedure, sql: 'SELECT pg_sleep(0.3)'}"))
	d.runner.RetryForever = true
	// The backend kills itself, and the server then ends every other session and recovers.
	d.exec(`CREATE FUNCTION crash() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			EXECUTE format('COPY (SELECT) TO PROGRAM %L', 'kill -KILL ' || pg_backend_pid()); RETURN NEW; END $$;
		CREATE TRIGGER crash BEFORE INSERT ON d.t FOR EACH ROW WHEN (NEW.id = 'guilty') EXECUTE FUNCTION crash()`)
	innocent := []<-chan txn.Result{d.start(callOf("Nap"))}
	guilty := d.start(fmt.Sprintf(oneRow, "guilty"))
	for _, id := range []string{"a", "b", "c"} {
		innocent = append(innocent, d.start(fmt.Sprintf(oneRow, id)))
	}
	d.wantError(<-guilty, txn.RetriesExhausted, "The transaction itself")
	for _, result := range innocent {
		d.wantSuccess(<-result)
	}
	d.want("SELECT id FROM d.t ORDER BY id", "a;b;c")
}

func TestReadOfADeadForeignServerFails(t *testing.T) {
	foreign := harness.OwnPostgres(t)
	if err := foreign.Halt(); err != nil {
		t.Fatal(err)
	}
	host, port, _ := strings.Cut(foreign.Addr(), ":")
	d := newDatabase(t, fmt.Sprintf(`CREATE EXTENSION postgres_fdw; CREATE SERVER dead FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%s');
		CREATE USER MAPPING FOR PUBLIC SERVER dead; CREATE FOREIGN TABLE public.far (id text) SERVER dead`, host, port))
	d.must(d.tryDeploy("T: {properties: {n: integer}}\nFar: {type: view, sql: 'SELECT id, 1 AS n FROM public.far', properties: {id: string, n: integer}}"))
	d.runner.RetryForever = true
	load := d.start(`{"operation": "UPSERT", "target": "T", "source": "Far"}`)
	d.wantError(<-load, txn.RetriesExhausted, "SQLSTATE 08001")
}
