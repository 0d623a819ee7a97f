BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
SELECT pg_advisory_xact_lock(key) FROM unnest('{3128572605067161102}'::bigint[]) AS key; -- one for each table
SELECT set_config('idle_in_transaction_session_timeout', '20s', true);
SELECT length(set_config('depot.jobs', '[[[[0,1,"a","3",null]],"upsert_into_bound_table"]]', true));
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

-- action 0: UPSERT pet.Bound
WITH _input AS (
  SELECT
    (r->>0)::integer AS _file,
    (r->>1)::bigint AS _line,
    (r->>2) AS "id",
    (r->>3)::numeric AS "age",
    (r->>4)::boolean AS "_deleted"
  FROM jsonb_array_elements(_job->0) AS element (r)
  LIMIT 16
), _computed AS (
  SELECT
    CASE WHEN (NULLIF(i."id", '') COLLATE "default")::character varying(8) = (NULLIF(i."id", '') COLLATE "default") THEN (NULLIF(i."id", '') COLLATE "default") END AS "id",
    CASE WHEN i."age" = trunc(i."age", 1) AND abs(i."age") < 1e4 THEN trunc(i."age", 1) END AS "age",
    NULLIF(i."id", '') IS NOT NULL AS _had_0,
    i."age" IS NOT NULL AS _had_1,
    COALESCE(i."_deleted", FALSE) AS _marked,
    CAST(NULL AS INTEGER) AS _violation,
    i._file,
    i._line
  FROM _input AS i
  OFFSET 0
), _ranked AS (
  SELECT
    c.*,
    ROW_NUMBER() OVER (PARTITION BY c."id" ORDER BY c._file, c._line) AS _rank
  FROM _computed AS c
), _changes AS (
  SELECT
    s._file,
    s._line,
    s."id",
    s."age",
    CASE
      WHEN s._rank > 1 THEN NULL
      WHEN t."id" IS NULL THEN 'insert'
      WHEN (s."age" IS DISTINCT FROM t."age") THEN 'update'
      ELSE 'keep'
    END AS _row_action,
    CASE
      WHEN s._had_0 AND s."id" IS NULL THEN 0
      WHEN s._had_1 AND s."age" IS NULL AND NOT s._marked THEN 1
      WHEN s."id" IS NULL THEN 2
      WHEN s._marked THEN 3
      WHEN s._rank > 1 THEN 4
    END AS _violation
  FROM _ranked AS s
  LEFT JOIN "golden"."raw_1" AS t ON t."id" = s."id"
), _row_counts AS (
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
      0 AS deleted,
      COUNT(CASE WHEN _row_action IN ('keep') THEN 1 END) AS unchanged,
      0 AS not_found,
      COUNT(_violation) AS violations
    FROM _changes
  ) AS n
), _updated AS (
  UPDATE "golden"."raw_1" AS t SET
    "age" = c."age"
  FROM _changes AS c
  WHERE c._row_action = 'update' AND t."id" = c."id"
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT updated > 0 FROM _row_counts)
  RETURNING 1
), _inserted AS (
  INSERT INTO "golden"."raw_1" ("id", "age") OVERRIDING SYSTEM VALUE
  SELECT c."id", c."age"
  FROM _changes AS c
  WHERE c._row_action = 'insert'
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT count(*) FROM _updated) >= 0 AND (SELECT inserted > 0 FROM _row_counts)
  RETURNING 1
)
SELECT inserted, updated, deleted, unchanged, not_found, violation,
  (SELECT count(*) FROM _updated) + (SELECT count(*) FROM _inserted) AS written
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
