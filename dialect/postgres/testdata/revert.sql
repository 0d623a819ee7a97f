BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
SELECT pg_advisory_xact_lock(key) FROM unnest('{1822211632260207752}'::bigint[]) AS key; -- one for each table
COMMIT AND CHAIN; -- Depot keeps its locks.
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
SELECT set_config('idle_in_transaction_session_timeout', '20s', true), set_config('work_mem', greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 131072) || 'kB', true);
SELECT length(set_config('depot.jobs', '[[[],"revert"]]', true));
DO $depot$
#variable_conflict use_column
DECLARE
  _job jsonb;
  _now timestamptz;
  _outcome record;
  _loaded bigint;
  _estimate json;
  _furthest numeric[];
  _cursor refcursor;
  _counts json[] := '{}';
  _zone text := current_setting('TimeZone');
  _nested_loops text := current_setting('enable_nestloop');
  _hash_joins text := current_setting('enable_hashjoin');
BEGIN
FOR _job IN SELECT jsonb_array_elements(current_setting('depot.jobs')::jsonb) LOOP
_now := clock_timestamp();

-- action 0: REVERT pet.Dog
PERFORM set_config('TimeZone', 'UTC', true);
EXECUTE 'EXPLAIN (FORMAT JSON) SELECT FROM "golden"."pet_dog"' INTO _estimate;
IF (_estimate #>> '{0,Plan,Plan Rows}')::numeric < 1000 THEN PERFORM set_config('enable_nestloop', 'off', true); END IF;
WITH _input AS (
  SELECT
    r."id" AS "id",
    r."name" AS "name",
    r."age" AS "age",
    r."kennel" AS "kennel",
    r."_deleted" AS "_deleted",
    r."_changed" AS "_changed",
    0 AS _file,
    0 AS _line
  FROM (SELECT v."id", prior_row."name", prior_row."age", prior_row."kennel", COALESCE(prior_row."_deleted", TRUE) AS "_deleted",
    CASE
      WHEN v._before IS NULL AND v._had_before = 1 THEN TRUE
      WHEN (stored."id" IS NULL) <> left_row."_deleted" OR stored."id" IS NOT NULL AND (stored."name" IS DISTINCT FROM left_row."name"
        OR stored."age" IS DISTINCT FROM left_row."age"
        OR stored."kennel" IS DISTINCT FROM left_row."kennel") THEN TRUE
      WHEN v._latest = v._last THEN FALSE
      ELSE latest."_transaction" NOT IN (SELECT c.transaction_id FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog' AND c.is_revert)
    END AS "_changed"
  FROM (
    SELECT u."id", u._last, MAX(h."version") AS _latest, MAX(CASE WHEN h."version" < u._first THEN h."version" END) AS _before,
      MAX(CASE WHEN h."version" = u._first AND h."created" <> h."updated" THEN 1 ELSE 0 END) AS _had_before
    FROM (SELECT "id", MIN("version") AS _first, MAX("version") AS _last FROM (
  SELECT h.* FROM "golden"."_depot_commits" AS c,
    unnest(COALESCE(c.ids, ARRAY(SELECT h."id" FROM "golden"."pet_dog__history" AS h WHERE (h."_transaction", h."updated") = (c.transaction_id, c.written_at) ORDER BY h."id", h."version")),
      COALESCE(c.versions, ARRAY(SELECT h."version" FROM "golden"."pet_dog__history" AS h WHERE (h."_transaction", h."updated") = (c.transaction_id, c.written_at) ORDER BY h."id", h."version"))) AS key (id, version),
    LATERAL (SELECT * FROM "golden"."pet_dog__history" AS h WHERE h."id" = key.id AND h."version" = key.version OFFSET 0) AS h
  WHERE c.target = 'pet.Dog' AND c.transaction_id = 'upsert' AND c.written_at > (SELECT (MAX(c.written_at) + interval '-1000 microseconds') FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog' AND c.transaction_id = 'upsert') AND ((h."_transaction", h."updated") = (c.transaction_id, c.written_at)) IS TRUE
    ) AS h GROUP BY "id") AS u
    JOIN "golden"."pet_dog__history" AS h ON h."id" = u."id" GROUP BY u."id", u._last
  ) AS v
  LEFT JOIN "golden"."pet_dog__history" AS prior_row ON prior_row."id" = v."id" AND prior_row."version" = v._before
  LEFT JOIN "golden"."pet_dog__history" AS left_row ON left_row."id" = v."id" AND left_row."version" = v._last
  LEFT JOIN "golden"."pet_dog" AS stored ON stored."id" = v."id"
  LEFT JOIN "golden"."pet_dog__history" AS latest ON latest."id" = v."id" AND latest."version" = NULLIF(v._latest, v._last)) AS r
), _computed AS (
  SELECT
    (NULLIF(i."id", '') COLLATE "C") AS "id",
    i."name" AS "name",
    i."age" AS "age",
    i."kennel" AS "kennel",
    i."_changed" AS _changed,
    COALESCE(i."_deleted", FALSE) AS _marked,
    CAST(NULL AS INTEGER) AS _violation,
    i._file,
    i._line
  FROM _input AS i
), _ranked AS (
  SELECT
    c.*,
    ROW_NUMBER() OVER (PARTITION BY c."id" ORDER BY c._file, c._line) AS _rank
  FROM _computed AS c
), _matched AS (
  SELECT
    s._file,
    s._line,
    s."id",
    s."name",
    s."age",
    s."kennel",
    CASE
      WHEN s._rank > 1 THEN NULL
      WHEN s._changed THEN 'keep'
      WHEN s._marked AND t."id" IS NULL THEN 'not found'
      WHEN s._marked THEN 'delete'
      WHEN t."id" IS NULL THEN 'insert'
      WHEN (s."name" IS DISTINCT FROM t."name"
        OR s."age" IS DISTINCT FROM t."age"
        OR s."kennel" IS DISTINCT FROM t."kennel") THEN 'update'
      ELSE 'keep'
    END AS _row_action,
    CASE
      WHEN s."id" IS NULL THEN 6
      WHEN s."name" IS NULL AND NOT s._marked THEN 7
    END AS _violation,
    t."version" AS _stored_version,
    t.ctid AS _stored_at,
    t.xmin AS _stored_by,
    t."updated" AS _stored_time
  FROM _ranked AS s
  LEFT JOIN "golden"."pet_dog" AS t ON t."id" = s."id"
  OFFSET 0
), _changes AS (
  SELECT
    s.*,
    CASE WHEN s._row_action IN ('insert', 'update', 'delete') THEN CASE WHEN (age(s._stored_by), s._stored_time) IN (SELECT age(c.xmin), c.written_at FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog' ORDER BY c.ordinal DESC LIMIT 1000) THEN s._stored_version ELSE GREATEST(COALESCE(s._stored_version, 0), COALESCE(CASE WHEN (SELECT MIN("id") FROM "golden"."pet_dog__history") IS NOT NULL THEN (SELECT MAX(h."version") FROM "golden"."pet_dog__history" AS h WHERE h."id" = s."id") END, 0)) END + 1 END AS _version
  FROM _matched AS s
), _row_counts AS (
  SELECT *, set_config('TimeZone', _zone, true), set_config('enable_nestloop', _nested_loops, true) FROM (
  SELECT
    n.inserted, n.updated, n.deleted, n.unchanged, n.not_found,
    CASE
      WHEN n.violations > 0 THEN (SELECT COALESCE(string_agg(_record, ''), '') FROM (SELECT c._violation || ' ' || c._file || ' ' || c._line || ' ' || REPLACE((LEFT(COALESCE(CAST(c."id" AS VARCHAR), ''), 250) COLLATE "C"), CHR(30), ' ') || CHR(30) AS _record
        FROM _changes AS c WHERE c._violation IS NOT NULL ORDER BY c._file, c._line, c._violation LIMIT 100) AS first_rows)
    END AS violation
  FROM (
    SELECT
      COUNT(CASE WHEN _row_action IN ('insert') THEN 1 END) AS inserted,
      COUNT(CASE WHEN _row_action IN ('update') THEN 1 END) AS updated,
      COUNT(CASE WHEN _row_action IN ('delete') THEN 1 END) AS deleted,
      COUNT(CASE WHEN _row_action IN ('keep') THEN 1 END) AS unchanged,
      COUNT(CASE WHEN _row_action IN ('not found', 'tombstone', 'note deletion', 'erase only') THEN 1 END) AS not_found,
      COUNT(_violation) AS violations
    FROM _changes
  ) AS n
  OFFSET 0) AS counted
), _deleted AS (
  DELETE FROM "golden"."pet_dog" AS t
  USING _changes AS c
  WHERE c._row_action = 'delete' AND t."id" = c."id"
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT deleted > 0 FROM _row_counts)
  RETURNING t."id", c._version AS "version", t."created", _now AS "updated", t."name", t."age", t."kennel", TRUE
), _updated AS (
  UPDATE "golden"."pet_dog" AS t SET
    "name" = c."name",
    "age" = c."age",
    "kennel" = c."kennel",
    "version" = c._version,
    "updated" = _now
  FROM _changes AS c
  WHERE c._row_action = 'update' AND t.ctid = c._stored_at AND (t."id" = c."id") IS TRUE
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT count(*) FROM _deleted) >= 0 AND (SELECT updated > 0 FROM _row_counts)
  RETURNING t."id", t."version", t."created", t."updated", t."name", t."age", t."kennel", FALSE
), _updated_by_key AS (
  UPDATE "golden"."pet_dog" AS t SET
    "name" = c."name",
    "age" = c."age",
    "kennel" = c."kennel",
    "version" = c._version,
    "updated" = _now
  FROM _changes AS c
  WHERE c._row_action = 'update' AND t."id" = c."id"
    AND (SELECT count(*) FROM _updated) < (SELECT updated FROM _row_counts)
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT count(*) FROM _updated) >= 0 AND (SELECT updated > 0 FROM _row_counts)
  RETURNING t."id", t."version", t."created", t."updated", t."name", t."age", t."kennel", FALSE
), _inserted AS (
  INSERT INTO "golden"."pet_dog" ("id", "name", "age", "kennel", "version", "created", "updated")
  SELECT c."id", c."name", c."age", c."kennel", c._version, _now, _now
  FROM _changes AS c
  WHERE c._row_action = 'insert'
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT count(*) FROM _updated_by_key) >= 0 AND (SELECT inserted > 0 FROM _row_counts)
  RETURNING "id", "version", "created", "updated", "name", "age", "kennel", FALSE
), _commit AS (
  INSERT INTO "golden"."_depot_commits" (target, ordinal, transaction_id, written_at, is_revert, ids, versions)
  SELECT 'pet.Dog', GREATEST(COALESCE((SELECT MAX(c.ordinal) FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog'), 0) + 1, (extract(epoch FROM _now) * 1e6)::bigint), (_job ->> -1), _now, true, ids, versions
  FROM (SELECT array_agg(id) AS ids, array_agg(version) AS versions FROM (SELECT c."id", c._version FROM _changes AS c WHERE c._row_action IN ('insert', 'update', 'delete', 'tombstone') AND (SELECT inserted FROM _row_counts) + (SELECT updated FROM _row_counts) + (SELECT deleted FROM _row_counts) <= 100000) AS key (id, version)) AS listed
  WHERE (ids IS NOT NULL OR (SELECT inserted FROM _row_counts) + (SELECT updated FROM _row_counts) + (SELECT deleted FROM _row_counts) > 100000) AND (SELECT violation IS NULL FROM _row_counts)
), _history AS (
  INSERT INTO "golden"."pet_dog__history" ("id", "version", "created", "updated", "name", "age", "kennel", "_deleted", "_transaction")
  SELECT *, (_job ->> -1) FROM _deleted
  UNION ALL SELECT *, (_job ->> -1) FROM _updated
  UNION ALL SELECT *, (_job ->> -1) FROM _updated_by_key
  UNION ALL SELECT *, (_job ->> -1) FROM _inserted
)
SELECT inserted, updated, deleted, unchanged, not_found, violation,
  (SELECT count(*) FROM _deleted) + (SELECT count(*) FROM _updated) + (SELECT count(*) FROM _updated_by_key) + (SELECT count(*) FROM _inserted) AS written
INTO _outcome FROM _row_counts;
IF _outcome.violation IS NOT NULL THEN
  RAISE 'a guard was violated' USING ERRCODE = 'DP001', DETAIL = _outcome.violation;
END IF;
IF _outcome.written < _outcome.inserted + _outcome.updated + _outcome.deleted THEN
  RAISE 'a write changed fewer rows than it was to' USING ERRCODE = 'DP003';
END IF;
_counts := _counts || json_build_object('inserted', _outcome.inserted, 'updated', _outcome.updated, 'deleted', _outcome.deleted,
  'unchanged', _outcome.unchanged, 'notFound', _outcome.not_found, 'skipped', 0);

END LOOP;
PERFORM set_config('depot.counts', array_to_json(_counts)::text, true);
END
$depot$;
-- Depot stores the result in its ledger here.
COMMIT;
