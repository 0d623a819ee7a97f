package postgres

import (
	"bytes"
	"context"
	"errors"
	"hash/fnv"
	"slices"
	"strconv"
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
		s.sharedKeys[0], textArray(keys, func(key *int64) string { return strconv.FormatInt(*key, 10) })).QueryRow(func(row pgx.Row) error {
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
	batch.Queue("SELECT "+entryColumns+" FROM "+own(dataset, ledgerTable)+" WHERE id = ANY ($1)", idArray(ids)).Query(func(rows pgx.Rows) error {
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

// commit stores the entries of claimed ids, clears their status rows, and commits. claimed is what claim gave.
func (s *session) commit(ctx context.Context, dataset *catalog.Dataset, entries []dialect.Entry, claimed map[string]dialect.IDState) error {
	var batch pgx.Batch
	for _, entry := range entries {
		queueUploads(&batch, dataset, entry)
	}
	queueLoads(&batch, dataset, entries)
	ids := textArray(entries, func(entry *dialect.Entry) string { return entry.Result.ID })
	clearStatus := "DELETE FROM " + own(dataset, statusTable) + " WHERE id = ANY ($1)"
	if !s.chained {
		batch.Queue(clearStatus, ids)
	}
	if err := s.queueInsertEntries(&batch, dataset, ids, entries, claimed); err != nil {
		return err
	}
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
	batch.Queue(clearStatus, ids)
	batch.Queue("COMMIT")
	err := s.send(ctx, &batch)
	s.chained = err != nil
	return classify(err)
}

func (s *session) queueInsertEntries(batch *pgx.Batch, dataset *catalog.Dataset, ids string, entries []dialect.Entry, claimed map[string]dialect.IDState) error {
	// One on each line. In an array, every quote would need an escape.
	var results bytes.Buffer
	var replace string
	for i := range entries {
		if err := json.MarshalWrite(&results, &entries[i].Result); err != nil {
			return dialect.Unreadable(err)
		}
		results.WriteByte('\n')
		if i == 0 {
			results.Grow(len(entries) * results.Len())
		}
		if claimed[entries[i].Result.ID].Entry != nil {
			replace = ` ON CONFLICT (id) DO UPDATE SET status = excluded.status, message = excluded.message, fingerprint = excluded.fingerprint,
				finished_at = excluded.finished_at, result = excluded.result, brief = excluded.brief, follow_up = excluded.follow_up, revision = 0`
		}
	}
	results.Truncate(results.Len() - 1)
	batch.Queue("INSERT INTO "+own(dataset, ledgerTable)+` (id, status, message, fingerprint, finished_at, brief, follow_up, result)
		SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]), unnest($5::timestamptz[]), unnest($6::boolean[]),
			NULLIF(unnest($7::text[]), '')::json, string_to_table($8, chr(10))::json`+replace, ids,
		textArray(entries, func(entry *dialect.Entry) string { return string(entry.Result.Status) }),
		textArray(entries, func(entry *dialect.Entry) string { return entry.Message }),
		textArray(entries, func(entry *dialect.Entry) string { return entry.Fingerprint }),
		textArray(entries, func(entry *dialect.Entry) string {
			return entry.Result.FinishedAt.Truncate(time.Microsecond).Format(time.RFC3339Nano)
		}),
		textArray(entries, func(entry *dialect.Entry) string { return strconv.FormatBool(entry.Brief) }),
		textArray(entries, func(entry *dialect.Entry) string { return s.engine.encoding.json(entry.PostCommit) }),
		s.engine.encoding.json(results.Bytes()))
	return nil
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
		return s.commit(ctx, dataset, fresh, states)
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
