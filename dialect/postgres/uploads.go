package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// createUploads keeps keys as bytes, which sort as S3 lists them and fit a database of any encoding.
func createUploads(dataset *catalog.Dataset) []string {
	table := own(dataset, uploadsTable)
	return []string{
		"CREATE TABLE " + table + ` (
  feed text COLLATE "C" NOT NULL,
  object_key bytea NOT NULL,
  etag text NOT NULL,
  version text NOT NULL,
  size bigint NOT NULL,
  modified timestamptz NOT NULL,
  sequencer text NOT NULL,
  event_time timestamptz,
  transaction_id text NOT NULL,
  status text NOT NULL
)`,
		"ALTER TABLE " + table + " REPLICA IDENTITY FULL",
		"CREATE INDEX ON " + table + " (feed, object_key, modified)",
		"CREATE INDEX ON " + table + " (feed, modified)",
		"CREATE INDEX ON " + table + " (feed, event_time) WHERE event_time IS NOT NULL",
	}
}

func fromUploads(dataset *catalog.Dataset, query dialect.UploadQuery) string {
	key := func(key string) string { return fmt.Sprintf("decode('%x', 'hex')", key) }
	return " FROM " + own(dataset, uploadsTable) + " WHERE " + sqlgen.UploadCondition(syntax{dataset: dataset}, query, key, true)
}

const noSeqScan = "SELECT set_config('enable_seqscan', 'off', true)"

// Uploads implements dialect.Ledger.
func (e *Engine) Uploads(ctx context.Context, dataset *catalog.Dataset, query dialect.UploadQuery) (uploads []dialect.Upload, err error) {
	var batch pgx.Batch
	if len(query.Keys) > 1 {
		// A scan can look cheaper than many keys, but a listing would repeat it for each of its queries.
		batch.Queue(noSeqScan)
	}
	batch.Queue("SELECT " + sqlgen.UploadColumns + fromUploads(dataset, query) + sqlgen.UploadLimit(query)).Query(func(rows pgx.Rows) (err error) {
		uploads, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (u dialect.Upload, err error) {
			var key []byte
			var eventTime pgtype.Timestamptz
			err = row.Scan(&u.Feed, &key, &u.ETag, &u.Version, &u.Size, &u.Modified, &u.Sequencer, &eventTime, &u.Transaction, &u.Status)
			u.Key, u.EventTime = string(key), eventTime.Time
			return u, err
		})
		return err
	})
	err = e.briefly(ctx, dataset, &batch)
	return uploads, err
}

func queueUploads(batch *pgx.Batch, dataset *catalog.Dataset, entry dialect.Entry) {
	if len(entry.Uploads) == 0 {
		return
	}
	text := func(field func(dialect.Upload) string) []string { return sqlgen.Each(entry.Uploads, field) }
	batch.Queue("INSERT INTO "+own(dataset, uploadsTable)+" ("+sqlgen.UploadColumns+`) SELECT *, $9::text, $10::text
		FROM unnest($1::text[], $2::bytea[], $3::text[], $4::text[], $5::bigint[], $6::timestamptz[], $7::text[], $8::timestamptz[])`,
		text(func(u dialect.Upload) string { return u.Feed }),
		sqlgen.Each(entry.Uploads, func(u dialect.Upload) []byte { return []byte(u.Key) }),
		text(func(u dialect.Upload) string { return u.ETag }),
		text(func(u dialect.Upload) string { return u.Version }),
		sqlgen.Each(entry.Uploads, func(u dialect.Upload) int64 { return u.Size }),
		sqlgen.Each(entry.Uploads, func(u dialect.Upload) time.Time { return u.Modified }),
		text(func(u dialect.Upload) string { return u.Sequencer }),
		sqlgen.Each(entry.Uploads, func(u dialect.Upload) pgtype.Timestamptz {
			return pgtype.Timestamptz{Time: u.EventTime, Valid: !u.EventTime.IsZero()}
		}),
		entry.Result.ID, string(entry.Result.Status))
}

// feedKey is the advisory lock under which a feed's transactions check its record and commit.
func feedKey(job *dialect.Job) int64 {
	return lockKey("feed", job.Plan.Dataset.SQLName, job.UploadCheck.Feed)
}

// precedenceKey is the advisory lock with which one of a feed's transactions keeps the others from committing.
func precedenceKey(job *dialect.Job) int64 {
	return lockKey("precedence", job.Plan.Dataset.SQLName, job.UploadCheck.Feed)
}

// takePrecedence is for a retry, before it stages its rows. Otherwise a stream of small later files could overtake a large one for ever.
func (a *attempt) takePrecedence(ctx context.Context, job *dialect.Job) error {
	if job.UploadCheck == nil || job.UploadCheck.From == nil || !job.IsRetry {
		return nil
	}
	a.keys = append(a.keys, precedenceKey(job))
	var batch pgx.Batch
	batch.Queue("SELECT pg_advisory_xact_lock($1)", precedenceKey(job))
	queueUploadCheck(&batch, job)
	return classify(a.send(ctx, &batch))
}

// queueUploadCheck does not wait for another's precedence, since it has the tables that the other will need.
func queueUploadCheck(batch *pgx.Batch, job *dialect.Job) {
	check := job.UploadCheck
	if len(check.Keys) > 1 {
		// As in Uploads, but the block that follows needs the setting as it was.
		batch.Queue("SELECT set_config('depot.seqscan', current_setting('enable_seqscan'), true)")
		batch.Queue(noSeqScan)
		defer batch.Queue("SELECT set_config('enable_seqscan', current_setting('depot.seqscan'), true)")
	}
	batch.Queue("SELECT pg_try_advisory_xact_lock_shared($1), count(*)"+fromUploads(job.Plan.Dataset, check.UploadQuery), precedenceKey(job)).
		QueryRow(func(row pgx.Row) error {
			var mayCommit bool
			var rows int
			switch err := row.Scan(&mayCommit, &rows); {
			case err != nil:
				return err
			case !mayCommit:
				return txn.Transient(txn.Busy, errors.New("another transaction of the trigger goes first"))
			case rows != check.Rows:
				return dialect.ErrUploadsChanged
			}
			return nil
		})
}
