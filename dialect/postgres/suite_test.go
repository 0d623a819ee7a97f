package postgres_test

import (
	"errors"
	"flag"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/test/enginetest"
	"github.com/depot/depot/test/harness"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // The network tests mostly wait. The command line may still say otherwise.
	harness.Main(m)
}

func backend(dsn string, adjust ...func(*postgres.Engine)) enginetest.Backend {
	return enginetest.Backend{
		Executor: catalog.Executor{Type: catalog.Postgres, DSN: catalog.Secret(dsn)},
		Connect: func(executor *catalog.Executor) (dialect.Engine, error) {
			engine, err := postgres.New(executor, postgres.Options{Concurrency: 4})
			for _, change := range adjust {
				change(engine)
			}
			return engine, err
		},
		Exec:         func(t *testing.T, sql string) { harness.Exec(t, dsn, sql) },
		Application:  func(t *testing.T) enginetest.Session { return session(t, dsn) },
		Blocked:      func(t *testing.T) int { return len(harness.Query(t, dsn, lockWaits)) },
		Transactions: 60,
	}
}

const lockWaits = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND cardinality(pg_blocking_pids(pid)) > 0"

func session(t *testing.T, dsn string) enginetest.Session {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Conn().Close() })
	return func(sql string) bool {
		results, err := conn.Exec(t.Context(), sql).ReadAll()
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "23505" {
			return false // Depot inserted the key first.
		} else if err != nil {
			t.Errorf("%s: %v", sql, err)
			return false
		}
		return results[0].CommandTag.RowsAffected() > 0
	}
}

func TestSuite(t *testing.T) {
	t.Parallel()
	enginetest.Run(t, backend(harness.Postgres(t)))
}

func setForDatabase(assignment string) string {
	return "DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET " + assignment + "', current_database()); END$$;"
}

func TestSuiteAsIfEveryInputWereLarge(t *testing.T) {
	t.Parallel()
	dsn := harness.Postgres(t)
	harness.Exec(t, dsn, setForDatabase("min_parallel_table_scan_size = 0"))
	enginetest.Run(t, backend(dsn, (*postgres.Engine).AlwaysCopy))
}

func TestGoldenSQL(t *testing.T) {
	t.Parallel()
	enginetest.Golden(t, backend(harness.Postgres(t)))
}
