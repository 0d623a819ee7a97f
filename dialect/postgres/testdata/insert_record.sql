BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
CREATE TEMPORARY TABLE depot_input_0_0 (_file integer, _line bigint, "note" text) ON COMMIT DROP;
COPY depot_input_0_0 FROM STDIN (FORMAT binary);
SELECT pg_advisory_xact_lock(key) FROM unnest('{7045065372021576065}'::bigint[]) AS key; -- one for each table
SELECT set_config('idle_in_transaction_session_timeout', '20s', true), set_config('work_mem', greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 131072) || 'kB', true);
SELECT length(set_config('depot.turns', '[[0,"insert_record"]]', true));
DO $depot$
#variable_conflict use_column
DECLARE
  _turn jsonb;
  _now timestamptz;
  _outcome record;
  _loaded bigint;
  _estimate json;
  _furthest numeric[];
  _cursor refcursor;
  _counts json[] := '{}';
  _zone text := current_setting('TimeZone');
  _nested_loops text := current_setting('enable_nestloop');
BEGIN
FOR _turn IN SELECT jsonb_array_elements(current_setting('depot.turns')::jsonb) LOOP
_now := clock_timestamp();

-- action 0: INSERT_RECORD pet.Visit
WITH _input AS (
  SELECT * FROM pg_temp.depot_input_0_0
), _computed AS NOT MATERIALIZED (
  SELECT
    i."note" AS "note",
    FALSE AS _marked,
    CAST(NULL AS INTEGER) AS _fault,
    i._file,
    i._line
  FROM _input AS i
), _changes AS NOT MATERIALIZED (
  SELECT
    s."note",
    'insert' AS _verb,
    CASE
      WHEN s._fault IS NOT NULL THEN s._fault
    END AS _fault,
    s._file,
    s._line
  FROM _computed AS s
), _tally AS (
  SELECT
    n.inserted, n.updated, n.deleted, n.unchanged, n.not_found,
    CASE
      WHEN n.faults > 0 THEN (SELECT c._fault || ' ' || c._file || ' ' || c._line || ' ' || ''
        FROM _changes AS c WHERE c._fault IS NOT NULL ORDER BY c._file, c._line, c._fault LIMIT 1)
    END AS trip
  FROM (
    SELECT
      COUNT(CASE WHEN _verb IN ('insert') THEN 1 END) AS inserted,
      0 AS updated,
      0 AS deleted,
      0 AS unchanged,
      0 AS not_found,
      COUNT(_fault) AS faults
    FROM _changes
  ) AS n
), _inserted AS (
  INSERT INTO "golden"."pet_visit" ("note", "created")
  SELECT c."note", _now
  FROM _changes AS c
  WHERE c._verb = 'insert'
    AND (SELECT trip IS NULL FROM _tally) AND (SELECT inserted > 0 FROM _tally)
  RETURNING 1
)
SELECT inserted, updated, deleted, unchanged, not_found, trip,
  (SELECT count(*) FROM _inserted) AS written
INTO _outcome FROM _tally;
IF _outcome.trip IS NOT NULL THEN
  RAISE 'a guard tripped' USING ERRCODE = 'DP001', DETAIL = _outcome.trip;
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
