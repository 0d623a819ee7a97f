BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
SELECT pg_advisory_xact_lock(key) FROM unnest('{1822211632260207752}'::bigint[]) AS key; -- one for each table
COMMIT AND CHAIN; -- Depot keeps its locks.
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
SELECT set_config('idle_in_transaction_session_timeout', '20s', true), set_config('work_mem', greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 131072) || 'kB', true);
SELECT length(set_config('depot.jobs', '[[[],"call"]]', true));
DO $depot1$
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

-- action 0: CALL pet.Birthday
DECLARE
  _settings json := (SELECT json_object_agg(name, setting) FROM pg_settings WHERE source = 'session' AND NOT starts_with(name, 'transaction_'));
BEGIN
EXECUTE $depot$UPDATE "golden"."pet_dog" SET age = age +  1 , name = name ||  '''s' $depot$;
RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL;
PERFORM set_config(key, value, key = ANY ('{application_name, lock_timeout, idle_in_transaction_session_timeout, DateStyle, extra_float_digits, jit, synchronous_commit, tcp_keepalives_idle, tcp_keepalives_interval, client_connection_check_interval, cursor_tuple_fraction, work_mem, enable_nestloop, enable_hashjoin}')) FROM json_each_text(_settings);
DECLARE _statement text; BEGIN
  FOR _statement IN
    SELECT format('CLOSE %I', name) FROM pg_cursors WHERE is_holdable
    UNION ALL SELECT format('DEALLOCATE %I', name) FROM pg_prepared_statements WHERE from_sql
    UNION ALL SELECT format('DROP %s IF EXISTS %s CASCADE', type, identity) FROM pg_depend, pg_identify_object(classid, objid, 0)
      WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema() AND COALESCE(name, '') !~ '^depot_(input|changes)_'
  LOOP BEGIN EXECUTE _statement; EXCEPTION WHEN object_in_use THEN NULL; END; END LOOP;
  UNLISTEN *;
  PERFORM pg_advisory_unlock_all();
END;
END;

END LOOP;
PERFORM set_config('depot.counts', array_to_json(_counts)::text, true);
END
$depot1$;
-- Depot stores the result in its ledger here.
COMMIT;
