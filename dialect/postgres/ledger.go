package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

const entryColumns = "message, fingerprint, result::text, brief, follow_up::text, revision"

// errLedgerLocked takes the place of a wait. Every transaction of the dataset would join that, each with a connection.
var errLedgerLocked = txn.Transient(txn.Busy, errors.New("another session has locked the dataset's ledger"))

// lockKey names an advisory lock. Workers of different releases share them, so it must not change.
func lockKey(parts ...string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte("depot\x00" + strings.Join(parts, "\x00")))
	return int64(hash.Sum64())
}

// claim begins a transaction that has the ids to itself, and during which the package cannot be replaced.
// It gives what is stored of each id. It does not wait for another holder, since that would tie up a connection.
func (s *session) claim(ctx context.Context, dataset *catalog.Dataset, ids []string, needsTables bool) (map[string]dialect.IDState, error) {
	keys := make([]int64, len(ids))
	for i, id := range ids {
		keys[i] = lockKey("id", dataset.SQLName, id)
	}
	s.keys, s.sharedKeys = keys, []int64{lockKey("package", dataset.SQLName)}
	batch := s.opening(ids[0])
	batch.Queue("SELECT pg_try_advisory_xact_lock_shared($1), bool_and(pg_try_advisory_xact_lock(key)) FROM unnest($2::bigint[]) AS key",
		s.sharedKeys[0], keys).QueryRow(func(row pgx.Row) error {
		var hasPackage, hasIDs bool
		switch err := row.Scan(&hasPackage, &hasIDs); {
		case err != nil:
			return err
		case !hasPackage:
			return txn.Transient(txn.Busy, errors.New("the dataset is being deployed"))
		case !hasIDs:
			return txn.Transient(txn.Busy, errors.New("the id is running elsewhere"))
		}
		return nil
	})
	// These are statements of their own, so that they see what the locks' last holders committed.
	queueDeploymentCheck(batch, dataset, needsTables)
	batch.Queue("LOCK TABLE " + own(dataset, ledgerTable) + " IN ROW EXCLUSIVE MODE NOWAIT")
	states := make(map[string]dialect.IDState, len(ids))
	queueEntries(batch, dataset, states, ids)
	queueStatusRows(batch, dataset, states, ids)
	err := s.send(ctx, batch)
	if hasCode(err, lockNotAvailable) {
		return nil, errLedgerLocked
	}
	return states, ownTableError(dataset, err)
}

func queueEntries(batch *pgx.Batch, dataset *catalog.Dataset, into map[string]dialect.IDState, ids []string) {
	batch.Queue("SELECT "+entryColumns+" FROM "+own(dataset, ledgerTable)+" WHERE id = ANY ($1)", ids).Query(func(rows pgx.Rows) error {
		entries, err := pgx.CollectRows(rows, scanEntry)
		for _, entry := range entries {
			into[entry.Result.ID] = dialect.IDState{Entry: &entry, Row: into[entry.Result.ID].Row}
		}
		return err
	})
}

func scanEntry(row pgx.CollectableRow) (entry dialect.Entry, err error) {
	var result []byte
	if err := row.Scan(&entry.Message, &entry.Fingerprint, &result, &entry.Brief, (*[]byte)(&entry.PostCommit), &entry.Revision); err != nil {
		return entry, err
	}
	return entry, dialect.Unreadable(json.Unmarshal(result, &entry.Result))
}

// commit stores the entries of claimed ids, clears their status rows, and commits.
func (s *session) commit(ctx context.Context, dataset *catalog.Dataset, entries []dialect.Entry) error {
	var ids, statuses, messages, fingerprints, results, postCommits arrayLiteral
	var times []time.Time
	var brief []bool
	for _, entry := range entries {
		result, err := json.Marshal(&entry.Result)
		if err != nil {
			return dialect.Unreadable(err)
		}
		ids.addText(entry.Result.ID)
		statuses.addText(string(entry.Result.Status))
		messages.addText(entry.Message)
		fingerprints.addText(entry.Fingerprint)
		results.addText(s.engine.encoding.json(result))
		postCommits.addText(s.engine.encoding.json(entry.PostCommit))
		times, brief = append(times, entry.Result.FinishedAt), append(brief, entry.Brief)
	}
	var batch pgx.Batch
	for _, entry := range entries {
		queueUploads(&batch, dataset, entry)
	}
	queueLoads(&batch, dataset, entries)
	clearStatus := "DELETE FROM " + own(dataset, statusTable) + " WHERE id = ANY ($1)"
	if !s.chained {
		batch.Queue(clearStatus, ids.String())
	}
	batch.Queue(fmt.Sprintf(`INSERT INTO %s (id, status, message, fingerprint, finished_at, result, brief, follow_up)
		SELECT id, status, message, fingerprint, finished_at, result::json, brief, NULLIF(follow_up, '')::json
		FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::timestamptz[], $6::text[], $7::boolean[], $8::text[])
			AS entry (id, status, message, fingerprint, finished_at, result, brief, follow_up)
		ON CONFLICT (id) DO UPDATE SET status = excluded.status, message = excluded.message, fingerprint = excluded.fingerprint,
			finished_at = excluded.finished_at, result = excluded.result, brief = excluded.brief, follow_up = excluded.follow_up, revision = 0`,
		own(dataset, ledgerTable)), ids.String(), statuses.String(), messages.String(), fingerprints.String(), times, results.String(), brief, postCommits.String())
	if !s.chained {
		batch.Queue("COMMIT")
		return classify(s.send(ctx, &batch))
	}
	// A COMMIT that failed would hand the backend on with the input tables in it.
	batch.Queue("SET CONSTRAINTS ALL IMMEDIATE")
	if s.calls {
		batch.Queue("DO " + dollarQuote(dropSessionObjects))
	}
	for _, drop := range s.dropInputTables() {
		batch.Queue(drop)
	}
	batch.Queue("COMMIT")
	// Progress reports have changed the status rows since the snapshot, so deleting them under it would be a conflict.
	batch.Queue(begin)
	batch.Queue("SET LOCAL synchronous_commit = off")
	batch.Queue(clearStatus, ids.String())
	batch.Queue("COMMIT")
	err := s.send(ctx, &batch)
	s.chained = err != nil
	return classify(err)
}

// Record implements dialect.Ledger.
func (e *Engine) Record(ctx context.Context, dataset *catalog.Dataset, entry dialect.Entry, cutoff time.Time) (dialect.Entry, error) {
	entries, err := e.RecordAll(ctx, dataset, []dialect.Entry{entry}, cutoff)
	return entries[0], err
}

// RecordAll implements dialect.BatchRecorder.
func (e *Engine) RecordAll(ctx context.Context, dataset *catalog.Dataset, entries []dialect.Entry, cutoff time.Time) ([]dialect.Entry, error) {
	entries = slices.Clone(entries)
	ids := sqlgen.Each(entries, func(entry dialect.Entry) string { return entry.Result.ID })
	err := e.transact(ctx, func(ctx context.Context, s *session) error {
		states, err := s.claim(ctx, dataset, ids, false)
		if hasTransientCause(err) {
			// An id may have succeeded, so no failure may be told until the ledger can be read.
			return txn.Transient(txn.Busy, errors.New("the ledger cannot be read yet: "+err.Error()))
		} else if err != nil {
			return err
		}
		var fresh []dialect.Entry
		for i, entry := range entries {
			if stored := states[ids[i]].Entry; stored != nil && stored.IsFinalFor(entry.Message, cutoff) {
				entries[i] = *stored
				entries[i].Result.Replayed = true
			} else {
				fresh = append(fresh, entry)
			}
		}
		if len(fresh) == 0 {
			return nil
		}
		return s.commit(ctx, dataset, fresh)
	})
	return entries, err
}

// hasTransientCause reports whether an error that would soon end a transaction comes from the database's load or locks.
func hasTransientCause(err error) bool {
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		return failure.Code == txn.Timeout
	}
	return txn.ReasonOf(err) == txn.Conflict || txn.ReasonOf(err) == txn.Resources
}

// Amend implements dialect.Ledger.
func (e *Engine) Amend(ctx context.Context, dataset *catalog.Dataset, entry dialect.Entry) (dialect.Entry, error) {
	id := entry.Result.ID
	entry.Result.Replayed = false
	result, err := json.Marshal(entry.Result)
	if err != nil {
		return entry, dialect.Unreadable(err)
	}
	var batch pgx.Batch
	batch.Queue("UPDATE "+own(dataset, ledgerTable)+` SET result = $1::json, follow_up = NULLIF($2, '')::json, revision = revision + 1
		WHERE id = $3 AND message = $4 AND revision = $5`, e.encoding.json(result), e.encoding.json(entry.PostCommit), id, entry.Message, entry.Revision)
	states := map[string]dialect.IDState{id: {Entry: &entry}}
	queueEntries(&batch, dataset, states, []string{id})
	err = e.briefly(ctx, dataset, &batch)
	return *states[id].Entry, err
}

// Unfinished implements dialect.Ledger.
func (e *Engine) Unfinished(ctx context.Context, dataset *catalog.Dataset) (ids []string, err error) {
	var batch pgx.Batch
	batch.Queue("SELECT ARRAY(SELECT id FROM " + own(dataset, ledgerTable) + " WHERE follow_up IS NOT NULL)").QueryRow(func(row pgx.Row) error { return row.Scan(&ids) })
	err = e.briefly(ctx, dataset, &batch)
	return ids, err
}
