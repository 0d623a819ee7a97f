package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// conflictsBeforeLocking is how many attempts may lose to other writers before the next one locks them out.
const conflictsBeforeLocking = 3

// isolation is how an attempt is kept apart from other writers. The zero value is READ COMMITTED, under which a
// load waits for a row that an application is changing, and then goes on.
type isolation struct {
	// snapshot is REPEATABLE READ: every step sees one moment, and a write to a row changed since is a conflict.
	snapshot bool
	// verify counts a write that comes up short by looking at its table. It needs the snapshot, under which
	// only the table's own triggers, rules and policies can be the cause.
	verify bool
	// exclusive keeps every other writer out of the tables, so that the attempt cannot conflict again.
	exclusive bool
	// firstLocked picks the table to start those locks with. It differs between attempts, since an application's own order may deadlock with one.
	firstLocked int
}

// chooseIsolation picks the weakest that keeps the guarantees. hadShortfall says that a write to one of the plan's
// tables has lately changed fewer rows than it was to.
func chooseIsolation(job *dialect.Job, infos tableInfos, hadShortfall bool) isolation {
	var iso isolation
	for _, schema := range job.Plan.Written {
		info := infos.of(schema.Table)
		iso.verify = iso.verify || info.hasRules || hadShortfall && info.intercepts()
	}
	iso.exclusive, iso.firstLocked = job.Conflicts >= conflictsBeforeLocking, job.Conflicts
	iso.snapshot = iso.verify || iso.exclusive || needsSnapshot(job.Plan, infos)
	return iso
}

// needsSnapshot reports whether the plan reads more than once, or may change what it has read.
// A later write always may, through a trigger or a foreign key.
func needsSnapshot(plan *planner.Plan, infos tableInfos) bool {
	var hasRead bool
	for _, step := range plan.Steps {
		source := step.LocalSource()
		switch {
		case step.Call != nil, hasRead && (source != nil || step.Write != nil):
			return true
		case source != nil && step.Write != nil && mayChangeSource(step.Write, infos):
			return true
		}
		hasRead = hasRead || source != nil
	}
	return false
}

func mayChangeSource(w *planner.Write, infos tableInfos) bool {
	source := w.Input.Relation
	// REVERT reads its target, to find the rows that anyone has changed.
	if source.IsQuery() || source.Table == w.Target.Table || w.Undo() != nil {
		return true
	}
	info := infos.of(source.Table)
	return info.showsOthers || info.hasForeignKeys && w.Can(planner.Delete) || info.root != 0 && info.root == infos.of(w.Target.Table).root
}

// tableKeys is the advisory locks with which Depot's writers of a table run one at a time.
func tableKeys(plan *planner.Plan) []int64 {
	return sqlgen.Each(plan.Locked, func(s *catalog.Schema) int64 { return lockKey("table", s.Table.String()) })
}

// lockAll calls an advisory lock function for each key, in order.
func lockAll(function string, keys []int64) string {
	list := strings.Join(sqlgen.Each(keys, func(key int64) string { return strconv.FormatInt(key, 10) }), ",")
	return fmt.Sprintf("SELECT %s(key) FROM unnest('{%s}'::bigint[]) AS key", function, list)
}

// lockedTablesQuery lists what the transaction has locked by reading it, through views too, and may lock by name.
const lockedTablesQuery = `SELECT ARRAY(
  SELECT DISTINCT c.oid::regclass::text FROM pg_locks JOIN pg_class AS c ON c.oid = relation
  WHERE pid = pg_backend_pid() AND relkind IN ('r', 'p', 'v') AND relpersistence <> 't' AND relnamespace <> 'pg_catalog'::regnamespace
    AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE'))`

// snapshotSpec is what a snapshot must come after.
type snapshotSpec struct {
	// relations is all that will be read or written, as items of a FROM clause.
	relations []string
	// exclusive is the tables to keep other writers out of.
	exclusive []string
	// shared names another session's snapshot to use, if it is not empty.
	shared string
}

// beginSnapshot ends the session's transaction and chains a REPEATABLE READ one to it, which keeps its advisory locks.
// It reports whether it has the exclusive locks.
//
// Postgres takes a snapshot at a transaction's first query, before that query waits for any lock. So the waiting
// is done in the first transaction. A pooler never sees the connection idle, and so leaves it with us.
func (s *session) beginSnapshot(ctx context.Context, spec snapshotSpec) (exclusive bool, err error) {
	var batch pgx.Batch
	for _, relation := range spec.relations {
		batch.Queue("SELECT FROM " + relation + " AS r LIMIT 0")
	}
	var tables []string
	batch.Queue(lockedTablesQuery).QueryRow(func(row pgx.Row) error { return row.Scan(&tables) })
	if err := s.send(ctx, &batch); err != nil {
		return false, err
	}

	s.chained = true
	batch = pgx.Batch{}
	batch.Queue(lockAll("pg_advisory_lock_shared", s.sharedKeys))
	batch.Queue(lockAll("pg_advisory_lock", s.keys))
	batch.Queue("COMMIT AND CHAIN")
	batch.Queue("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
	batch.Queue("SET LOCAL lock_timeout = 0")
	if len(tables) > 0 {
		// To a snapshot from before a TRUNCATE or a rewrite, the table looks empty.
		batch.Queue("LOCK TABLE " + strings.Join(tables, ", ") + " IN ACCESS SHARE MODE")
	}
	if len(spec.exclusive) > 0 {
		exclusive, err = s.lockWritersOut(ctx, &batch, spec.exclusive)
		if err != nil {
			return false, err
		}
	}
	if spec.shared != "" {
		batch.Queue("SET TRANSACTION SNAPSHOT " + quote(spec.shared))
	}
	s.queueSettings(&batch)
	batch.Queue(lockAll("pg_advisory_xact_lock_shared", s.sharedKeys))
	batch.Queue(lockAll("pg_advisory_xact_lock", s.keys))
	batch.Queue("SELECT pg_advisory_unlock_all()")
	return exclusive, s.send(ctx, &batch)
}

// lockWritersOut sends the batch with the lock at its end, and leaves it ready for more. It soon gives up,
// since the application's writes queue behind a lock that is only being waited for.
func (s *session) lockWritersOut(ctx context.Context, batch *pgx.Batch, tables []string) (locked bool, err error) {
	batch.Queue("SET LOCAL idle_in_transaction_session_timeout = " + quote(idleWhileLocking))
	batch.Queue("SAVEPOINT locking")
	batch.Queue("SET LOCAL lock_timeout = '2s'")
	batch.Queue("LOCK TABLE " + strings.Join(tables, ", ") + " IN EXCLUSIVE MODE")
	err = s.send(ctx, batch)
	if err != nil && !hasCode(err, lockNotAvailable, transactionRollback) {
		return false, err
	}
	*batch = pgx.Batch{}
	if err != nil {
		batch.Queue("ROLLBACK TO locking")
	}
	batch.Queue("RELEASE locking")
	return err == nil, nil
}

// snapshotFor is the spec for a plan's attempt.
func snapshotFor(plan *planner.Plan, infos tableInfos, iso isolation) snapshotSpec {
	var spec snapshotSpec
	for _, step := range plan.Steps {
		if source := step.LocalSource(); source != nil {
			spec.relations = append(spec.relations, sqlgen.From(syntax{dataset: plan.Dataset}, source))
		}
	}
	for _, schema := range plan.Written {
		spec.relations = append(spec.relations, sqlgen.Table(schema.Table))
		if iso.exclusive && infos.of(schema.Table).canLock {
			spec.exclusive = append(spec.exclusive, sqlgen.Table(schema.Table))
		}
	}
	if n := len(spec.exclusive); n > 1 {
		spec.exclusive = slices.Concat(spec.exclusive[iso.firstLocked%n:], spec.exclusive[:iso.firstLocked%n])
	}
	slices.Sort(spec.relations)
	spec.relations = slices.Compact(spec.relations)
	return spec
}
