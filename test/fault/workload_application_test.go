//go:build unix

package fault

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/test/harness"
)

const accountCount = 8

// p.Charge reads the application's deposits and writes them back, so a stale read would undo one.
const applicationSchemas = `
p.Account: {table: app.accounts, key: [id], properties: {id: integer!, deposits: integer, charges: integer, note: string}}
p.Charge:
  type: query
  arguments: [{name: account, type: integer}]
  using: {accounts: p.Account}
  sql: SELECT id, deposits, charges + 1 AS charges, note FROM @{accounts} WHERE id = ${account}
  properties: {id: integer, deposits: integer, charges: integer, note: string}
`

// application writes the rows and tables that Depot does, on a connection of its own.
// Each deposit adds one to an account and a row to p.Log, in one commit.
type application struct {
	stop func()
	// confirmed is the deposits to each account that Postgres acknowledged. Read it only after stop.
	confirmed [accountCount]int
	// charges is those that the soak has asked Depot to make.
	charges [accountCount]int
}

func (s *stack) createAccounts() {
	harness.Exec(s.t, s.DSN, fmt.Sprintf(`CREATE SCHEMA app;
		CREATE TABLE app.accounts (id bigint PRIMARY KEY, deposits bigint, charges bigint, note text);
		INSERT INTO app.accounts SELECT generate_series(0, %d), 0, 0`, accountCount-1))
}

func (s *stack) startApplication() *application {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	a := &application{stop: func() { cancel(); running.Wait() }}
	s.t.Cleanup(a.stop)
	running.Go(func() {
		for retry.Sleep(ctx, 20*time.Millisecond) {
			a.depositUntilError(ctx, s.DSN)
		}
	})
	return a
}

// Errors are expected, since Postgres crashes.
func (a *application) depositUntilError(ctx context.Context, dsn string) {
	conn, err := pgconn.Connect(ctx, dsn)
	if err != nil {
		return
	}
	// A commit that was abandoned could land between two of the checker's queries.
	uncancelled := context.WithoutCancel(ctx)
	defer conn.Close(uncancelled)
	for account := 0; retry.Sleep(ctx, 15*time.Millisecond); account = (account + 1) % accountCount {
		// The sleep holds the row's lock, so that Depot often has to wait for it.
		_, err := conn.Exec(uncancelled, fmt.Sprintf(`SET LOCAL lock_timeout = '5s'; UPDATE app.accounts SET deposits = deposits + 1 WHERE id = %d;
			INSERT INTO shop.p_log (created, note) VALUES (now(), 'deposit%[1]d'); SELECT pg_sleep(0.005)`, account)).ReadAll()
		if err != nil {
			return
		}
		a.confirmed[account]++
	}
}

func (s *soak) patchAccount() {
	tx := s.next()
	s.submitWithNote(tx, fmt.Sprintf(`{"operation":"PATCH","target":"p.Account","data":[{"id":%d,"note":%q}]}`, s.random.IntN(accountCount), tx.id))
}

func (s *soak) chargeAccount() {
	account := s.random.IntN(accountCount)
	s.application.charges[account]++
	s.submitWithNote(s.next(), fmt.Sprintf(`{"operation":"UPSERT","target":"p.Account","source":"p.Charge","arguments":{"account":%d}}`, account))
}

// A deposit whose reply was lost may be there or not, but it is in both tables or in neither.
func (s *soak) checkApplication(e evidence, r *report) {
	deposits, charges := s.numbers("SELECT id, deposits FROM app.accounts"), s.numbers("SELECT id, charges FROM app.accounts")
	for account, confirmed := range s.application.confirmed {
		id := strconv.Itoa(account)
		logged := e.of("deposit" + id).rows
		r.note(lostWrite, fmt.Sprintf("account %s: %d of %d", id, deposits[id], max(logged, confirmed)), deposits[id] != logged || logged < confirmed)
		r.note(lost, "a charge to account "+id, charges[id] < s.application.charges[account])
		r.note(doubled, "a charge to account "+id, charges[id] > s.application.charges[account])
	}
}
