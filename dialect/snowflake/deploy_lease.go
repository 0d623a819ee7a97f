package snowflake

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/retry"
	"github.com/depot/depot/internal/txn"
)

// leaseSeconds is how long after its last renewal another deploy may take a lease over.
const leaseSeconds = 120

var renewEvery = 20 * time.Second

// lease is a deploy's hold on a dataset. A lock would not do: DDL commits, and Snowflake rolls back an idle transaction
// that blocks others. So it is committed, as the gate's FINGERPRINT: deployingPrefix, when it expires, and its owner.
// Writers stay out even after it has expired, since the tables may be half changed.
type lease struct {
	dataset *catalog.Dataset
	owner   string
}

func newLease(dataset *catalog.Dataset) lease { return lease{dataset, rand.Text()} }

// expiringIn starts a fingerprint. Its time has a fixed width, so that text order is time order.
func expiringIn(seconds int) string {
	return fmt.Sprintf(`%s || TO_VARCHAR(DATEADD('SECOND', %d, SYSDATE()), 'YYYY-MM-DD"T"HH24:MI:SS.FF6')`, quote(deployingPrefix), seconds)
}

func (l lease) lasting(seconds int) string {
	return "FINGERPRINT = " + expiringIn(seconds) + " || " + quote(" "+l.owner)
}

// update changes the gate if the lease is still the owner's.
func (l lease) update(assignments string) string {
	return "UPDATE " + own(l.dataset, gateTable) + " SET " + assignments + " WHERE FINGERPRINT LIKE " + quote("% "+l.owner)
}

// acquire waits for the writer or the deploy that has the dataset.
func (l lease) acquire(ctx context.Context, s *session) error {
	claim := fmt.Sprintf("UPDATE %s SET %s\nWHERE FINGERPRINT NOT LIKE %s OR FINGERPRINT < %s",
		own(l.dataset, gateTable), l.lasting(leaseSeconds), quote(deployingPrefix+"%"), expiringIn(0))
	for backoff := retry.NewBackoff(200*time.Millisecond, 5*time.Second); ; {
		updated, err := s.text(ctx, claim)
		if err == nil && updated != "0" || err != nil && !hasCode(err, lockTimeout) {
			return err
		}
		if !backoff.Wait(ctx) {
			return ctx.Err()
		}
	}
}

// keepAlive renews the lease until it is stopped.
func (l lease) keepAlive(ctx context.Context, s *session) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for retry.Sleep(ctx, renewEvery) {
			_ = s.exec(ctx, l.update(l.lasting(leaseSeconds))) // If the lease is lost, the next change finds out.
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

const unlessLost = "IF (SQLROWCOUNT = 0) THEN ROLLBACK; RETURN 'lost'; END IF;\n"

// change renews the lease and runs the statement in one request, so that a deploy which stalls and is taken over does no more.
func (l lease) change(ctx context.Context, s *session, sql string) error {
	return runLeased(ctx, s, l.update(l.lasting(leaseSeconds))+";\n"+unlessLost+"EXECUTE IMMEDIATE "+quoteCode(sql)+";\n")
}

// finish opens the gate to the dataset's package. The statements, if any, are part of that transaction.
func (l lease) finish(ctx context.Context, s *session, deployment int64, statements ...string) error {
	body := "BEGIN TRANSACTION;\n" + l.update(fmt.Sprintf("DEPLOYMENT = %d, FINGERPRINT = %s", deployment, quote(l.dataset.Fingerprint))) + ";\n" + unlessLost
	for _, sql := range statements {
		body += sql + ";\n"
	}
	return runLeased(ctx, s, body+"COMMIT;\n")
}

func runLeased(ctx context.Context, s *session, body string) error {
	outcome, err := s.text(ctx, "BEGIN\n"+body+"RETURN 'done';\nEND;")
	if err == nil && outcome != "done" {
		return txn.Transient(txn.Conflict, errors.New("another deploy has taken the dataset over"))
	}
	return err
}
