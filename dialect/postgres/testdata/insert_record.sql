BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
CREATE TEMPORARY TABLE depot_input_0_0 (_place bigint, "note" text) ON COMMIT DROP;
COPY depot_input_0_0 FROM STDIN (FORMAT binary);
SELECT pg_advisory_xact_lock(key) FROM unnest('{7045065372021576065}'::bigint[]) AS key; -- one for each table
SELECT set_config('idle_in_transaction_session_timeout', '20s', true), set_config('work_mem', greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 131072) || 'kB', true);
SELECT length(set_config('depot.jobs', '[[0,"insert_record"]]', true));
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

-- action 0: INSERT_RECORD pet.Visit
WITH _input AS (
  SELECT (_place >> 41)::integer AS _file, (_place >> 1) & 1099511627775 AS _line, "note"
  FROM pg_temp.depot_input_0_0
), _computed AS NOT MATERIALIZED (
  SELECT
    i."note" AS "note",
    FALSE AS _marked,
    CAST(NULL AS INTEGER) AS _violation,
    i._file,
    i._line
  FROM _input AS i
), _changes AS NOT MATERIALIZED (
  SELECT
    s._file,
    s._line,
    s."note",
    'insert' AS _row_action,
    CAST(NULL AS INTEGER) AS _violation
  FROM _computed AS s
), _row_counts AS (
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
), _inserted AS (
  INSERT INTO "golden"."pet_visit" ("note", "created")
  SELECT c."note", _now
  FROM _changes AS c
  WHERE c._row_action = 'insert'
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT inserted > 0 FROM _row_counts)
  RETURNING 1
)
SELECT inserted, updated, deleted, unchanged, not_found, violation,
  (SELECT count(*) FROM _inserted) AS written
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
