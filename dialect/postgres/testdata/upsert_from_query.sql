BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
SELECT pg_advisory_xact_lock(key) FROM unnest('{4371113680915027031}'::bigint[]) AS key; -- one for each table
COMMIT AND CHAIN; -- Depot keeps its locks.
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
SELECT set_config('idle_in_transaction_session_timeout', '20s', true), set_config('work_mem', greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 131072) || 'kB', true);
SELECT length(set_config('depot.jobs', '[[[],"upsert_from_query"]]', true));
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

-- action 0: UPSERT pet.Copy
PERFORM set_config('TimeZone', 'UTC', true);
EXECUTE 'EXPLAIN (FORMAT JSON) SELECT FROM "golden"."pet_copy"' INTO _estimate;
IF (_estimate #>> '{0,Plan,Plan Rows}')::numeric < 1000 AND (_estimate #>> '{0,Plan,Total Cost}')::numeric > 100 THEN PERFORM set_config('enable_nestloop', 'off', true); END IF;
WITH _input AS (
  SELECT
    r."id" AS "id",
    r."name" AS "name",
    r."age" AS "age",
    r."kennel" AS "kennel",
    NULL::boolean AS "_deleted",
    0 AS _file,
    0 AS _line
  FROM (SELECT id, name, age, kennel FROM "golden"."pet_dog"  
WHERE age > 0- 2 *-1) AS r
  OFFSET 0
), _computed AS (
  SELECT
    (NULLIF(i."id", '') COLLATE "C") AS "id",
    i."name" AS "name",
    i."age" AS "age",
    i."kennel" AS "kennel",
    COALESCE(i."_deleted", FALSE) AS _marked,
    CAST(NULL AS INTEGER) AS _violation,
    i._file,
    i._line
  FROM _input AS i
), _keys AS (
  SELECT COUNT(*) AS total, COUNT(DISTINCT hashtextextended(s."id", 0)) AS different FROM _computed AS s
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
      WHEN t."id" IS NULL THEN 'insert'
      WHEN (s."name" IS DISTINCT FROM t."name"
        OR s."age" IS DISTINCT FROM t."age"
        OR s."kennel" IS DISTINCT FROM t."kennel") THEN 'update'
      ELSE 'keep'
    END AS _row_action,
    CASE
      WHEN s."id" IS NULL THEN 4
      WHEN s._marked THEN 5
    END AS _violation,
    t."version" AS _stored_version,
    t.ctid AS _stored_at,
    t.xmin AS _stored_by,
    t."updated" AS _stored_time
  FROM _computed AS s
  LEFT JOIN "golden"."pet_copy" AS t ON t."id" = s."id"
), _prefiltered AS (
  SELECT * FROM _matched AS s WHERE s._row_action IS DISTINCT FROM 'keep' OR s._violation IS NOT NULL ORDER BY s."id"
), _changes AS (
  SELECT
    s.*,
    CASE WHEN s._row_action IN ('insert', 'update', 'delete') THEN CASE WHEN (age(s._stored_by), s._stored_time) IN (SELECT age(c.xmin), c.written_at FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Copy' ORDER BY c.ordinal DESC LIMIT 1000) THEN s._stored_version ELSE GREATEST(COALESCE(s._stored_version, 0), COALESCE(CASE WHEN (SELECT MIN("id") FROM "golden"."pet_copy__history") IS NOT NULL THEN (SELECT MAX(h."version") FROM "golden"."pet_copy__history" AS h WHERE h."id" = s."id") END, 0)) END + 1 END AS _version
  FROM _prefiltered AS s
), _row_counts AS (
  SELECT *, set_config('TimeZone', _zone, true), set_config('enable_nestloop', _nested_loops, true) FROM (
  SELECT
    n.inserted, n.updated, n.deleted, (SELECT total FROM _keys) - n.total AS unchanged, n.not_found,
    CASE
      WHEN n.violations > 0 OR EXISTS (SELECT 1 FROM _ranked WHERE (SELECT different < total FROM _keys) AND _rank > 1) THEN (SELECT COALESCE(string_agg(_record, ''), '') FROM (SELECT c._violation || ' ' || c._file || ' ' || c._line || ' ' || REPLACE((LEFT(COALESCE(CAST(c."id" AS VARCHAR), ''), 250) COLLATE "C"), CHR(30), ' ') || CHR(30) AS _record
        FROM (
          SELECT c._violation, c._file, c._line, c."id" FROM _changes AS c
          UNION ALL SELECT 6, c._file, c._line, c."id" FROM _ranked AS c WHERE (SELECT different < total FROM _keys) AND c._rank > 1 AND (c."id") IS NOT NULL
        ) AS c WHERE c._violation IS NOT NULL ORDER BY c._file, c._line, c._violation LIMIT 100) AS first_rows)
    END AS violation
  FROM (
    SELECT
      COUNT(CASE WHEN _row_action IN ('insert') THEN 1 END) AS inserted,
      COUNT(CASE WHEN _row_action IN ('update') THEN 1 END) AS updated,
      0 AS deleted,
      COUNT(CASE WHEN _row_action IN ('keep') THEN 1 END) AS unchanged,
      0 AS not_found,
      COUNT(_violation) AS violations,
      COUNT(*) AS total
    FROM _changes
  ) AS n
  OFFSET 0) AS counted
), _updated AS (
  UPDATE "golden"."pet_copy" AS t SET
    "name" = c."name",
    "age" = c."age",
    "kennel" = c."kennel",
    "version" = c._version,
    "updated" = _now
  FROM _changes AS c
  WHERE c._row_action = 'update' AND t.ctid = c._stored_at AND (t."id" = c."id") IS TRUE
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT updated > 0 FROM _row_counts)
  RETURNING t."id", t."version", t."created", t."updated", t."name", t."age", t."kennel", FALSE
), _updated_by_key AS (
  UPDATE "golden"."pet_copy" AS t SET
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
  INSERT INTO "golden"."pet_copy" ("id", "name", "age", "kennel", "version", "created", "updated")
  SELECT c."id", c."name", c."age", c."kennel", c._version, _now, _now
  FROM _changes AS c
  WHERE c._row_action = 'insert'
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT count(*) FROM _updated_by_key) >= 0 AND (SELECT inserted > 0 FROM _row_counts)
  RETURNING "id", "version", "created", "updated", "name", "age", "kennel", FALSE
), _commit AS (
  INSERT INTO "golden"."_depot_commits" (target, ordinal, transaction_id, written_at, is_revert, ids, versions)
  SELECT 'pet.Copy', GREATEST(COALESCE((SELECT MAX(c.ordinal) FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Copy'), 0) + 1, (extract(epoch FROM _now) * 1e6)::bigint), (_job ->> -1), _now, false, ids, versions
  FROM (SELECT array_agg(id) AS ids, array_agg(version) AS versions FROM (SELECT c."id", c._version FROM _changes AS c WHERE c._row_action IN ('insert', 'update', 'delete', 'tombstone') AND (SELECT inserted FROM _row_counts) + (SELECT updated FROM _row_counts) + (SELECT deleted FROM _row_counts) <= 100000) AS key (id, version)) AS listed
  WHERE (ids IS NOT NULL OR (SELECT inserted FROM _row_counts) + (SELECT updated FROM _row_counts) + (SELECT deleted FROM _row_counts) > 100000) AND (SELECT violation IS NULL FROM _row_counts)
), _history AS (
  INSERT INTO "golden"."pet_copy__history" ("id", "version", "created", "updated", "name", "age", "kennel", "_deleted", "_transaction")
  SELECT *, (_job ->> -1) FROM _updated
  UNION ALL SELECT *, (_job ->> -1) FROM _updated_by_key
  UNION ALL SELECT *, (_job ->> -1) FROM _inserted
)
SELECT inserted, updated, deleted, unchanged, not_found, violation,
  (SELECT count(*) FROM _updated) + (SELECT count(*) FROM _updated_by_key) + (SELECT count(*) FROM _inserted) AS written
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
