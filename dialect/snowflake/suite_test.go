package snowflake_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/snowflake"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/test/enginetest"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/snowflaketest"
)

func TestMain(m *testing.M) { harness.Main(m) }

// varying matches the times, ids and fingerprints in a block.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z?|[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{16,}\b`)

func backend(executor *catalog.Executor, transactions int, adjust ...func(*snowflake.Engine)) enginetest.Backend {
	b := enginetest.Backend{
		Executor: *executor,
		Connect: func(executor *catalog.Executor) (dialect.Engine, error) {
			engine, err := snowflake.New(executor)
			for _, change := range adjust {
				change(engine)
			}
			return engine, err
		},
		Exec:         func(t *testing.T, sql string) { snowflaketest.Query(t, executor, sql) },
		Transactions: transactions,
		Steady:       func(sql string) string { return varying.ReplaceAllString(sql, "...") },
	}
	if !snowflaketest.OnAccount() { // Only the emulator says who waits for a lock.
		b.Application = func(t *testing.T) enginetest.Session { return application(t, executor) }
		b.Blocked = func(t *testing.T) int { return lockWaiters(t, executor) }
	}
	return b
}

func lockWaiters(t *testing.T, executor *catalog.Executor) int {
	waiters, err := strconv.Atoi(snowflaketest.Query(t, executor, "SELECT EMULATOR_LOCK_WAITERS()")[0][0])
	if err != nil {
		t.Fatal(err)
	}
	return waiters
}

var insertion = regexp.MustCompile(`^INSERT INTO (.*) VALUES \((\d+), (\d+)\)$`)

// application keeps its keys unique with MERGE, since Snowflake would take a second row with the same key.
func application(t *testing.T, executor *catalog.Executor) enginetest.Session {
	client := snowflaketest.Connect(t, executor)
	return func(sql string) bool {
		sql = insertion.ReplaceAllString(sql, "MERGE INTO $1 AS t USING (SELECT $2 AS k) AS s ON t.k = s.k WHEN NOT MATCHED THEN INSERT (k, n) VALUES ($2, $3)")
		rows, err := client.Try(t.Context(), strings.Replace(sql, "BEGIN", "BEGIN TRANSACTION", 1))
		if err != nil {
			t.Errorf("%s: %v", sql, err)
		}
		return err == nil && rows[0][0] != "0"
	}
}

// Golden drops a database with a fixed name, so it stays off real accounts.
func TestGoldenSQL(t *testing.T) {
	enginetest.Golden(t, backend(snowflaketest.Emulator(t).Executor(), 0))
}

func TestSuite(t *testing.T) {
	enginetest.Run(t, backend(snowflaketest.Executor(t), 20))
}

func TestSuiteThroughUpload(t *testing.T) {
	enginetest.Run(t, backend(snowflaketest.Executor(t), 5, (*snowflake.Engine).AlwaysUpload))
}
