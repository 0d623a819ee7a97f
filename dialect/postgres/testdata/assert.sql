BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
SELECT pg_advisory_xact_lock(key) FROM unnest('{1822211632260207752}'::bigint[]) AS key; -- one for each table
SELECT set_config('idle_in_transaction_session_timeout', '20s', true), set_config('work_mem', greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 131072) || 'kB', true);
SELECT length(set_config('depot.jobs', '[[[],"assert"]]', true));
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

-- action 0: ASSERT pet.OlderThan
PERFORM set_config('TimeZone', 'UTC', true);
SELECT (SELECT CASE WHEN MAX(_total) > 0 THEN MAX(_total) || CHR(30) || COALESCE(string_agg(_key || CHR(30), ''), '') END FROM (
  SELECT REPLACE((LEFT(COALESCE(CAST(r."id"::text AS VARCHAR), ''), 250) COLLATE "C"), CHR(30), ' ') AS _key, COUNT(*) OVER () AS _total
  FROM (SELECT id, name, age, kennel FROM "golden"."pet_dog"  
WHERE age > 0- 99 *-1) AS r
  ORDER BY 1 LIMIT 5
) AS found) AS violation INTO _outcome;
PERFORM set_config('TimeZone', _zone, true);
IF _outcome.violation IS NOT NULL THEN
  RAISE 'a guard was violated' USING ERRCODE = 'DP001', DETAIL = _outcome.violation;
END IF;

END LOOP;
PERFORM set_config('depot.counts', array_to_json(_counts)::text, true);
END
$depot$;
-- Depot stores the result in its ledger here.
COMMIT;
