BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
SELECT pg_advisory_xact_lock(key) FROM unnest('{645477779610101085}'::bigint[]) AS key; -- one for each table
COMMIT AND CHAIN; -- Depot keeps its locks.
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
SELECT set_config('idle_in_transaction_session_timeout', '20s', true), set_config('work_mem', greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 131072) || 'kB', true);
SELECT length(set_config('depot.jobs', '[[[],"refresh"]]', true));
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

-- action 0: REFRESH pet.ByKennel
PERFORM set_config('TimeZone', 'UTC', true);
WITH _input AS (
  SELECT
    r."kennel" AS "kennel",
    r."dogs" AS "dogs",
    CASE WHEN r."years" = trunc(r."years") AND r."years" BETWEEN -9223372036854775808 AND 9223372036854775807 THEN r."years"::bigint END AS "years",
    r."years" IS NOT NULL AS _had_2,
    0 AS _file,
    0 AS _line
  FROM (SELECT kennel, count(*) AS dogs, sum(age) AS years FROM "golden"."pet_loud" GROUP BY kennel) AS r
  OFFSET 0
), _computed AS (
  SELECT
    i."kennel" AS "kennel",
    i."dogs" AS "dogs",
    i."years" AS "years",
    FALSE AS _marked,
    CASE
      WHEN i._had_2 AND i."years" IS NULL THEN 2
    END AS _violation,
    i._file,
    i._line
  FROM _input AS i
), _changes AS (
  SELECT
    s._file,
    s._line,
    s."kennel",
    s."dogs",
    s."years",
    'insert' AS _row_action,
    CASE
      WHEN s._violation IS NOT NULL THEN s._violation
    END AS _violation
  FROM _computed AS s
), _row_counts AS (
  SELECT *, set_config('TimeZone', _zone, true) FROM (
  SELECT
    n.inserted, n.updated, n.deleted, n.unchanged, n.not_found,
    CASE
      WHEN n.violations > 0 THEN (SELECT COALESCE(string_agg(_record, ''), '') FROM (SELECT c._violation || ' ' || c._file || ' ' || c._line || ' ' || '' || CHR(30) AS _record
        FROM _changes AS c WHERE c._violation IS NOT NULL ORDER BY c._file, c._line, c._violation LIMIT 100) AS first_rows)
    END AS violation
  FROM (
    SELECT
      COUNT(CASE WHEN _row_action IN ('insert') THEN 1 END) AS inserted,
      0 AS updated,
      0 AS deleted,
      0 AS unchanged,
      0 AS not_found,
      COUNT(_violation) AS violations
    FROM _changes
  ) AS n
  OFFSET 0) AS counted
), _cleared AS (
  DELETE FROM "golden"."pet_by_kennel" AS t WHERE TRUE
    AND (SELECT violation IS NULL FROM _row_counts)
  RETURNING 1
), _inserted AS (
  INSERT INTO "golden"."pet_by_kennel" ("kennel", "dogs", "years")
  SELECT c."kennel", c."dogs", c."years"
  FROM _changes AS c
  WHERE c._row_action = 'insert'
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT count(*) FROM _cleared) >= 0 AND (SELECT inserted > 0 FROM _row_counts)
  RETURNING 1
)
SELECT inserted, updated, (SELECT count(*) FROM "golden"."pet_by_kennel" AS t WHERE TRUE) AS deleted, unchanged, not_found, violation,
  (SELECT count(*) FROM _cleared) + (SELECT count(*) FROM _inserted) AS written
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
