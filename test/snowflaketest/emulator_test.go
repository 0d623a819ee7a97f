package snowflaketest_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/snowflaketest"
)

// These tests state what the emulator takes Snowflake to do. With a real account they check those beliefs.

func TestMain(m *testing.M) {
	_ = gosnowflake.GetLogger().SetLogLevel("OFF")
	harness.Main(m)
}

// database makes one that has the table T, and gives a way to start sessions in it.
func database(t *testing.T) (connect func(settings string) *snowflaketest.Client) {
	executor, name := snowflaketest.Executor(t), "T"+rand.Text()[:12]
	snowflaketest.Query(t, executor, "CREATE DATABASE "+name, "CREATE TABLE "+name+".PUBLIC.T (N INTEGER PRIMARY KEY, V VARIANT)")
	t.Cleanup(func() { snowflaketest.Query(t, executor, "DROP DATABASE "+name) })
	return func(settings string) *snowflaketest.Client {
		client := snowflaketest.Connect(t, &catalog.Executor{DSN: executor.DSN + catalog.Secret(settings)})
		client.Query(t, "USE DATABASE "+name)
		return client
	}
}

func TestBehaviour(t *testing.T) {
	const insert, count = "INSERT INTO T (N) VALUES (1)", "SELECT COUNT(*) FROM T"
	for name, c := range map[string]struct {
		statements []string
		want       string
	}{
		"keys are not enforced":        {[]string{insert, insert, count}, "2"},
		"a rollback undoes":            {[]string{"BEGIN TRANSACTION", insert, "ROLLBACK", count}, "0"},
		"DDL commits":                  {[]string{"BEGIN TRANSACTION", insert, "CREATE TEMPORARY TABLE U (N INTEGER)", "ROLLBACK", count}, "1"},
		"a block is not a transaction": {[]string{"BEGIN " + insert + "; SELECT 1 / 0; EXCEPTION WHEN OTHER THEN ROLLBACK; END;", count}, "1"},
		"a handler has the code":       {[]string{"BEGIN SELECT 1 / 0; EXCEPTION WHEN OTHER THEN RETURN SQLCODE; END;"}, "100051"},
		"casts round":                  {[]string{"SELECT CAST('3.5' AS INTEGER), CAST(0.125 AS NUMBER(3,2))"}, "4 0.13"},
		"a cast drops the offset":      {[]string{"SELECT CAST('2024-03-05 10:00:00+02:00' AS TIMESTAMP_NTZ)"}, "2024-03-05T10:00:00Z"},
		"a backslash escapes":          {[]string{`SELECT LENGTH('\\\n\'')`}, "3"},
		"objects drop nulls":           {[]string{"SELECT TO_JSON(OBJECT_CONSTRUCT('b', 1.50, 'a', NULL))"}, `{"b":1.5}`},
		"GREATEST of a null is null":   {[]string{"SELECT GREATEST(1, NULL)"}, "NULL"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := strings.Join(database(t)("").Query(t, c.statements...)[0], " "); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	client := database(t)("")
	client.Query(t, "INSERT INTO T (N, V) SELECT 1, PARSE_JSON('1')", `SELECT "N" FROM T`)
	for _, sql := range []string{
		`SELECT "n" FROM T`,
		"SELECT gen_random_uuid()",
		"SELECT N FROM T FOR SHARE",
		"DELETE FROM T RETURNING N",
		"INSERT INTO T (N) VALUES (1) ON CONFLICT DO NOTHING",
		"INSERT INTO T (N, V) VALUES (1, PARSE_JSON('1'))",
		"INSERT INTO T (N, V) SELECT 1, '{}'",
		"SELECT TRY_CAST(1.5 AS INTEGER)",
		"SELECT (SELECT u.N FROM T AS u WHERE u.N > t.N) FROM T AS t",
		"ALTER TABLE T ALTER COLUMN N SET DATA TYPE NUMBER(38,2)",
		"BEGIN SELECT N INTO :undeclared FROM T; END;",
		"DECLARE e EXCEPTION (-1, 'out of range'); BEGIN RAISE e; EXCEPTION WHEN OTHER THEN RETURN 1; END;",
		"SELECT 1; SELECT 2",
	} {
		if _, err := client.Try(t.Context(), sql); err == nil || strings.Contains(err.Error(), "Traceback") {
			t.Errorf("%s gave %v", sql, err)
		}
	}
}

func TestUpdateLocksTheTableAndInsertDoesNot(t *testing.T) {
	connect := database(t)
	holder, impatient := connect(""), connect("&LOCK_TIMEOUT=0")
	holder.Query(t, "INSERT INTO T (N) VALUES (1)", "BEGIN TRANSACTION", "UPDATE T SET N = 2")
	if _, err := impatient.Try(t.Context(), "DELETE FROM T WHERE N = 7"); err == nil || !strings.Contains(err.Error(), "000625") {
		t.Errorf("a second writer got %v", err)
	}
	const all = "SELECT N FROM T ORDER BY N"
	outside := impatient.Query(t, "INSERT INTO T (N) VALUES (3)", all)
	inside := holder.Query(t, all)
	holder.Query(t, "COMMIT")
	if got, want := fmt.Sprint(outside, inside, impatient.Query(t, all)), "[[1] [3]] [[2] [3]] [[2] [3]]"; got != want {
		t.Errorf("outside the transaction, inside it and after it, the rows are %s, want %s", got, want)
	}
}

func TestIdleTransactionThatBlocksAnotherIsRolledBack(t *testing.T) {
	if snowflaketest.Executor(t).DSN != snowflaketest.Emulator(t).Executor().DSN {
		t.Skip("an account would take 5 minutes")
	}
	connect := database(t)
	holder, waiter := connect("&EMULATOR_IDLE_SECONDS=0"), connect("")
	holder.Query(t, "INSERT INTO T (N) VALUES (1)", "BEGIN TRANSACTION", "UPDATE T SET N = 2")
	waiter.Query(t, "UPDATE T SET N = N + 10")
	if got := holder.Query(t, "COMMIT", "SELECT N FROM T")[0][0]; got != "11" {
		t.Errorf("got %s, want 11", got)
	}
}
