BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
SELECT pg_advisory_xact_lock(key) FROM unnest('{}'::bigint[]) AS key; -- one for each table
SELECT set_config('idle_in_transaction_session_timeout', '10min', true), set_config('cursor_tuple_fraction', '1', true), set_config('work_mem', greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 131072) || 'kB', true);
SELECT length(set_config('depot.jobs', '[[[],"export"]]', true));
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

-- action 0: EXPORT pet.Dog
-- Depot runs this query after the block, in UTC:
--   SELECT
--     r."id" AS "id",
--     r."name" AS "name",
--     r."age" AS "age",
--     r."kennel" AS "kennel",
--     CAST(NULL AS INTEGER) AS _cast_failure
--   FROM "golden"."pet_dog" AS r

END LOOP;
PERFORM set_config('depot.counts', array_to_json(_counts)::text, true);
END
$depot$;
-- Depot stores the result in its ledger here.
COMMIT;
