package postgres_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/depot/depot/internal/txn"
)

// replaceBuiltIn gives a function of the server's another body, and counts its calls in the sequence of that name.
func replaceBuiltIn(name, returns, body string) string {
	return fmt.Sprintf(`CREATE SEQUENCE %[1]s_calls MINVALUE 0 START 0; SELECT nextval('%[1]s_calls');
		ALTER FUNCTION pg_catalog.%[1]s RENAME TO real_%[1]s;
		CREATE FUNCTION pg_catalog.%[1]s() RETURNS %[2]s LANGUAGE plpgsql AS $$BEGIN PERFORM nextval('public.%[1]s_calls'); %[3]s; END$$;`, name, returns, body)
}

// heldWrite starts a write from a table, and keeps it waiting until finish is called.
func (d *database) heldWrite() (finish func()) {
	d.exec("UPDATE source SET n = n + 1")
	application := d.begin("SELECT FROM d.p_a FOR UPDATE")
	done := d.start(fromSource)
	d.awaitLockWait()
	return func() {
		application("COMMIT")
		d.wantCounts(<-done, txn.Counts{Updated: 2000})
	}
}

func TestALargeWriteWakesTheWALWriterOnlyIfWALWaits(t *testing.T) {
	d := parallelDatabase(t)
	d.exec("CREATE TABLE waiting AS SELECT 0 AS bytes;" +
		replaceBuiltIn("pg_current_wal_lsn", "pg_lsn", "RETURN '1/0'") +
		replaceBuiltIn("pg_current_wal_insert_lsn", "pg_lsn", "RETURN '1/0'::pg_lsn + (TABLE public.waiting)") +
		replaceBuiltIn("pg_current_xact_id", "xid8", "RETURN real_pg_current_xact_id()"))
	defer d.heldWrite()()
	d.await("SELECT FROM pg_current_wal_lsn_calls WHERE last_value > 2")
	d.want("SELECT last_value FROM pg_current_xact_id_calls", "0")
	d.exec("UPDATE waiting SET bytes = 1 << 20")
	d.await("SELECT FROM pg_current_xact_id_calls WHERE last_value > 2")
}

func TestAServerThatHidesItsWALIsLeftAlone(t *testing.T) {
	d := parallelDatabase(t)
	d.exec(replaceBuiltIn("pg_current_wal_insert_lsn", "pg_lsn", "RAISE object_not_in_prerequisite_state"))
	for range 3 {
		finish := d.heldWrite()
		d.await("SELECT FROM pg_current_wal_insert_lsn_calls WHERE last_value > 0")
		time.Sleep(200 * time.Millisecond) // for another call, if there were to be one
		finish()
	}
	// On a busy machine, one write may end before it has heard the refusal.
	d.want("SELECT last_value < 3 FROM pg_current_wal_insert_lsn_calls", "t")
}
