package snowflake_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/snowflake"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
)

const (
	widerDogs   = "pet.Dog: {properties: {name: string, age: decimal}}\n"
	agedDog     = `{operation: UPSERT, target: pet.Dog, data: [{id: a, name: Rex, age: 3}]}`
	olderDog    = `{operation: UPSERT, target: pet.Dog, data: [{id: a, name: Rex, age: 4}]}`
	expireLease = "UPDATE _DEPOT.GATE SET FINGERPRINT = 'deploying 2000' || SUBSTR(FINGERPRINT, 15)"
)

// agedDogs has one row, on an emulator that rolls back an idle transaction as soon as it blocks another.
func agedDogs(t *testing.T) (*snowflaketest.Server, *fixture) {
	server := snowflaketest.Emulator(t)
	executor := server.Executor()
	executor.DSN += "&EMULATOR_IDLE_SECONDS=0"
	f := deployed(t, executor, dogs)
	f.counts(agedDog, txn.Counts{Inserted: 1})
	return server, f
}

func (f fixture) tryDeploy(ctx context.Context) error {
	_, err := f.engine.Deploy(ctx, f.dataset, dialect.DeployOptions{})
	return err
}

// pausedDeploy starts a deploy and holds it just before a statement. finish lets it go on, and gives its error.
func (f fixture) pausedDeploy(server *snowflaketest.Server, before string) (finish func() error) {
	f.Helper()
	paused, resume, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	var reached atomic.Bool
	server.Intercept(f.T, func(sql string) error {
		if strings.Contains(sql, before) && !reached.Swap(true) {
			close(paused)
			<-resume
		}
		return nil
	})
	go func() { ended <- f.tryDeploy(f.Context()) }()
	select {
	case <-paused:
	case err := <-ended:
		f.Fatalf("the deploy ended before %s: %v", before, err)
	}
	finish = sync.OnceValue(func() error {
		close(resume)
		return <-ended
	})
	f.Cleanup(func() { _ = finish() })
	return finish
}

func (f fixture) wantBusy() {
	f.Helper()
	_, err := f.engine.Apply(f.Context(), f.job(olderDog))
	wantTransient(f.T, err, txn.Busy)
}

func TestWritersWaitForASlowDeploy(t *testing.T) {
	server, old := agedDogs(t)
	f := old.with(widerDogs)
	finish := f.pausedDeploy(server, "DROP COLUMN")
	old.wantBusy()
	f.wantBusy()
	// The first release's workers go by this alone.
	f.wantRows("SELECT COUNT(*) FROM _DEPOT.GATE WHERE FINGERPRINT IN (SELECT FINGERPRINT FROM _DEPOT.DEPLOYMENTS)", "0")
	f.must(finish())
	f.counts(olderDog, txn.Counts{Updated: 1})
}

func TestDeployWaitsForOneThatIsAlive(t *testing.T) {
	snowflake.RenewLeaseEvery(t, 50*time.Millisecond)
	server, old := agedDogs(t)
	f := old.with(widerDogs)
	finish := f.pausedDeploy(server, "DROP COLUMN")
	f.sql(expireLease)
	for deadline := time.Now().Add(10 * time.Second); strings.HasPrefix(f.sql("SELECT FINGERPRINT FROM _DEPOT.GATE")[0], "deploying 2000"); {
		if time.Now().After(deadline) {
			t.Fatal("the lease is not renewed")
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if err := old.with(widerDogs).tryDeploy(ctx); err == nil || ctx.Err() == nil {
		t.Errorf("the second deploy did not wait: %v", err)
	}
	old.wantBusy()
	f.must(finish())
	f.wantRows("SELECT AGE FROM PET.DOG", "3.000000")
}

func TestDeployThatHasBeenTakenOverChangesNothingMore(t *testing.T) {
	for _, statement := range []string{"DROP COLUMN", "RENAME COLUMN", "DEPLOYED_AT) SELECT"} {
		t.Run(statement, func(t *testing.T) {
			server, old := agedDogs(t)
			finish := old.with(widerDogs).pausedDeploy(server, statement)
			old.sql(expireLease)
			old.wantBusy()
			f := old.with(widerDogs)
			f.deploy()
			wantTransient(t, finish(), txn.Conflict)
			f.counts(agedDog, txn.Counts{Unchanged: 1})
			f.wantRows("SELECT DEPLOYMENT FROM _DEPOT.DEPLOYMENTS", "1", "2")
		})
	}
}

func TestOldPackageReopensAfterAKilledDeploy(t *testing.T) {
	_, f := agedDogs(t)
	f.sql("UPDATE _DEPOT.GATE SET FINGERPRINT = 'deploying 2000-01-01T00:00:00.000000 KILLED'")
	f.wantBusy()
	f.deploy()
	f.counts(olderDog, txn.Counts{Updated: 1})
}

func TestFailedDeployReopensIfTheOldPackageFits(t *testing.T) {
	refused := &snowflaketest.Failure{Code: 3001, State: "42501", Message: "Insufficient privileges"}
	const next = "pet.Dog: {properties: {name: string, age: decimal, state: {type: string!, default: new}}}\n"
	for statement, fits := range map[string]bool{
		"ADD COLUMN": true, "DROP COLUMN": true, "RENAME COLUMN": false, "SET NOT NULL": true, "DEPLOYED_AT) SELECT": false,
	} {
		t.Run(statement, func(t *testing.T) {
			server, old := agedDogs(t)
			var failed atomic.Bool
			server.Intercept(t, func(sql string) error {
				if strings.Contains(sql, statement) && !failed.Swap(true) {
					return refused
				}
				return nil
			})
			f, want := old.with(next), "3.000000"
			err := f.tryDeploy(t.Context())
			if _, final := errors.AsType[*txn.Error](err); !final || strings.Contains(err.Error(), "deploy again") == fits {
				t.Errorf("the deploy gave %v", err)
			}
			if fits {
				old.counts(olderDog, txn.Counts{Updated: 1})
				want = "4.000000"
			} else {
				old.wantBusy()
			}
			f.deploy()
			f.wantRows("SELECT AGE, STATE FROM PET.DOG", want+"|new")
		})
	}
}

func TestInterruptedDeploy(t *testing.T) {
	// A DROP COLUMN that got no answer may still run, and take a later write with it.
	for statement, reopens := range map[string]bool{"ADD COLUMN": true, "DROP COLUMN": false} {
		t.Run(statement, func(t *testing.T) {
			server, old := agedDogs(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			server.Intercept(t, func(sql string) error {
				if strings.Contains(sql, statement) {
					cancel()
					return &snowflaketest.Failure{Code: 604, State: "57014", Message: "SQL execution canceled"}
				}
				return nil
			})
			if err := old.with(widerDogs).tryDeploy(ctx); err == nil {
				t.Fatal("the deploy succeeded")
			}
			if reopens {
				old.counts(olderDog, txn.Counts{Updated: 1})
			} else {
				old.wantBusy()
			}
		})
	}
}

func TestDeployFillsTheHistoryThatAnInterruptedOneLeft(t *testing.T) {
	server := snowflaketest.Emulator(t)
	old := deployed(t, server.Executor(), "p.A: {properties: {name: string}}")
	old.counts("{operation: UPSERT, target: p.A, data: [{id: a, name: Rex}]}", txn.Counts{Inserted: 1})
	old.sql("ALTER TABLE P.A ADD COLUMN STATE VARCHAR")
	old.sql("ALTER TABLE P_HISTORY.A ADD COLUMN STATE VARCHAR")

	f := old.with("p.A: {properties: {name: string, state: {type: string!, default: new}}}")
	f.deploy()
	f.wantRows("SELECT STATE FROM P.A UNION ALL SELECT STATE FROM P_HISTORY.A", "new", "new")
}

func TestHistoryThatIsSwitchedOnAgainGetsTheDefaultsThatItMissed(t *testing.T) {
	const properties = "properties: {name: string, state: {type: string!, default: new}}}"
	f := deployed(t, snowflaketest.Executor(t), "p.A: {properties: {name: string}}")
	f.counts("{operation: UPSERT, target: p.A, data: [{id: a, name: Rex}]}", txn.Counts{Inserted: 1})
	f.with("p.A: {history: DISABLED, " + properties).deploy()
	f.with("p.A: {" + properties).deploy()
	f.wantRows("SELECT STATE FROM P_HISTORY.A", "new")
}
