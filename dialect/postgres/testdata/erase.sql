BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
SELECT pg_advisory_xact_lock(key) FROM unnest('{1822211632260207752}'::bigint[]) AS key; -- one for each table
SELECT set_config('idle_in_transaction_session_timeout', '20s', true);
SELECT length(set_config('depot.jobs', '[[[[0,1,"a"]],"erase"]]', true));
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

DECLARE
  _written record;
  _skipped bigint;
  _outcome_0 record;
BEGIN
-- action 0: ERASE pet.Dog
CREATE TEMPORARY TABLE IF NOT EXISTS pg_temp.depot_changes_8e2a3eb3792db3e4 ON COMMIT DROP AS
WITH _input AS (
  SELECT
    (r->>0)::integer AS _file,
    (r->>1)::bigint AS _line,
    (r->>2) AS "id"
  FROM jsonb_array_elements(_job->0) AS element (r)
  LIMIT 16
), _computed AS (
  SELECT
    (NULLIF(i."id", '') COLLATE "C") AS "id",
    FALSE AS _marked,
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
    CASE
      WHEN s._rank > 1 THEN NULL
      WHEN t."id" IS NULL THEN 'erase only'
      ELSE 'delete'
    END AS _row_action,
    CASE
      WHEN s."id" IS NULL THEN 0
    END AS _violation,
    t."version" AS _stored_version
  FROM _ranked AS s
  LEFT JOIN "golden"."pet_dog" AS t ON t."id" = s."id"
  OFFSET 0
), _changes AS (
  SELECT
    s.*,
    CASE WHEN s._row_action IN ('insert', 'update', 'delete') THEN GREATEST(COALESCE(s._stored_version, 0), COALESCE((SELECT MAX(h."version") FROM "golden"."pet_dog__history" AS h WHERE h."id" = s."id"), 0)) + 1 END AS _version
  FROM _matched AS s
)
SELECT *, NULL::text AS _row_version FROM _changes WITH NO DATA;
WITH _input AS (
  SELECT
    (r->>0)::integer AS _file,
    (r->>1)::bigint AS _line,
    (r->>2) AS "id"
  FROM jsonb_array_elements(_job->0) AS element (r)
  LIMIT 16
), _computed AS (
  SELECT
    (NULLIF(i."id", '') COLLATE "C") AS "id",
    FALSE AS _marked,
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
    CASE
      WHEN s._rank > 1 THEN NULL
      WHEN t."id" IS NULL THEN 'erase only'
      ELSE 'delete'
    END AS _row_action,
    CASE
      WHEN s."id" IS NULL THEN 0
    END AS _violation,
    t."version" AS _stored_version
  FROM _ranked AS s
  LEFT JOIN "golden"."pet_dog" AS t ON t."id" = s."id"
  OFFSET 0
), _changes AS (
  SELECT
    s.*,
    CASE WHEN s._row_action IN ('insert', 'update', 'delete') THEN GREATEST(COALESCE(s._stored_version, 0), COALESCE((SELECT MAX(h."version") FROM "golden"."pet_dog__history" AS h WHERE h."id" = s."id"), 0)) + 1 END AS _version
  FROM _matched AS s
), _row_counts AS (
  SELECT
    n.inserted, n.updated, n.deleted, n.unchanged, n.not_found,
    CASE
      WHEN n.violations > 0 THEN (SELECT COALESCE(string_agg(_record, ''), '') FROM (SELECT c._violation || ' ' || c._file || ' ' || c._line || ' ' || REPLACE((LEFT(COALESCE(CAST(c."id" AS VARCHAR), ''), 250) COLLATE "C"), CHR(30), ' ') || CHR(30) AS _record
        FROM _changes AS c WHERE c._violation IS NOT NULL ORDER BY c._file, c._line, c._violation LIMIT 100) AS first_rows)
    END AS violation
  FROM (
    SELECT
      0 AS inserted,
      0 AS updated,
      COUNT(CASE WHEN _row_action IN ('delete') THEN 1 END) AS deleted,
      0 AS unchanged,
      COUNT(CASE WHEN _row_action IN ('not found', 'tombstone', 'note deletion', 'erase only') THEN 1 END) AS not_found,
      COUNT(_violation) AS violations
    FROM _changes
  ) AS n
), _kept AS (
  INSERT INTO pg_temp.depot_changes_8e2a3eb3792db3e4 SELECT * FROM _changes WHERE _row_action NOT IN ('keep', 'not found')
)
SELECT inserted, updated, deleted, unchanged, not_found, violation, 0::bigint AS rows_before
INTO _outcome_0 FROM _row_counts;
IF _outcome_0.violation IS NOT NULL THEN
  RAISE 'a guard was violated' USING ERRCODE = 'DP001', DETAIL = _outcome_0.violation;
END IF;
EXECUTE 'EXPLAIN (FORMAT JSON) SELECT FROM "golden"."pet_dog"' INTO _estimate;
IF (_estimate #>> '{0,Plan,Plan Rows}')::numeric < 1000 AND (_estimate #>> '{0,Plan,Total Cost}')::numeric > 100 THEN PERFORM set_config('enable_nestloop', 'off', true); END IF;
  INSERT INTO "golden"."pet_dog__history" ("id", "version", "created", "updated", "name", "age", "kennel", "_deleted", "_transaction")
  SELECT t."id", c._version AS "version", t."created", _now AS "updated", t."name", t."age", t."kennel", TRUE, (_job ->> -1)
  FROM "golden"."pet_dog" AS t JOIN pg_temp.depot_changes_8e2a3eb3792db3e4 AS c ON c."id" = t."id"
  WHERE c._row_action IN ('delete');
WITH _restored AS (
  SELECT set_config('enable_nestloop', _nested_loops, true)
), _outcome_0_deleted AS (
  DELETE FROM "golden"."pet_dog" AS t
  USING pg_temp.depot_changes_8e2a3eb3792db3e4 AS c
  WHERE c._row_action = 'delete' AND t."id" = c."id" AND _outcome_0.deleted > 0
    AND (SELECT count(*) FROM _restored) >= 0
  RETURNING 1
)
SELECT 0,
  (SELECT count(*) FROM _outcome_0_deleted) AS _outcome_0_deleted
INTO _written;
EXECUTE 'EXPLAIN (FORMAT JSON) SELECT FROM "golden"."pet_dog"' INTO _estimate;
IF (_estimate #>> '{0,Plan,Plan Rows}')::numeric < 1000 AND (_estimate #>> '{0,Plan,Total Cost}')::numeric > 100 THEN PERFORM set_config('enable_nestloop', 'off', true); END IF;
_skipped := 0;
IF _written._outcome_0_deleted < _outcome_0.deleted THEN
  RAISE 'a write changed fewer rows than it was to' USING ERRCODE = 'DP003';
END IF;
  DELETE FROM "golden"."_depot_rejects" WHERE target = 'pet.Dog' AND row_key IN (SELECT ((c."id"::text) COLLATE "C") FROM pg_temp.depot_changes_8e2a3eb3792db3e4 AS c WHERE c._row_action IN ('delete', 'erase only'));
  DELETE FROM "golden"."pet_dog__history" AS h
  USING (SELECT "id", MAX("version") AS _last FROM "golden"."pet_dog__history" WHERE "id" IN (SELECT c."id" FROM pg_temp.depot_changes_8e2a3eb3792db3e4 AS c WHERE c._row_action IN ('delete', 'erase only')) GROUP BY "id") AS l
  WHERE h."id" = l."id" AND h."version" < l._last;
  UPDATE "golden"."pet_dog__history" AS h SET "name" = NULL, "age" = NULL, "kennel" = NULL, "updated" = _now, "_transaction" = (_job ->> -1)
  FROM (SELECT "id", MAX("version") AS _last FROM "golden"."pet_dog__history" WHERE "id" IN (SELECT c."id" FROM pg_temp.depot_changes_8e2a3eb3792db3e4 AS c WHERE c._row_action IN ('delete', 'erase only')) GROUP BY "id") AS l
  WHERE h."id" = l."id" AND h."version" = l._last AND h."_deleted";
  INSERT INTO "golden"."_depot_commits" (target, ordinal, transaction_id, written_at, is_revert, ids, versions)
  SELECT 'pet.Dog', GREATEST(COALESCE((SELECT MAX(c.ordinal) FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog'), 0) + 1, (extract(epoch FROM _now) * 1e6)::bigint), (_job ->> -1), _now, false, ids, versions
  FROM (SELECT array_agg(id) AS ids, array_agg(version) AS versions FROM (SELECT h."id", h."version" FROM pg_temp.depot_changes_8e2a3eb3792db3e4 AS c JOIN "golden"."pet_dog__history" AS h ON h."id" = c."id" WHERE c._row_action IN ('delete', 'erase only') AND _outcome_0.inserted + _outcome_0.updated + _outcome_0.deleted + _outcome_0.not_found <= 100000) AS key (id, version)) AS listed
  WHERE (ids IS NOT NULL OR _outcome_0.inserted + _outcome_0.updated + _outcome_0.deleted + _outcome_0.not_found > 100000);
_counts := _counts || json_build_object('inserted', _outcome_0.inserted, 'updated', _outcome_0.updated, 'deleted', _outcome_0.deleted,
  'unchanged', _outcome_0.unchanged, 'notFound', _outcome_0.not_found, 'skipped', _skipped);
TRUNCATE pg_temp.depot_changes_8e2a3eb3792db3e4;
PERFORM set_config('enable_nestloop', _nested_loops, true);
END;

END LOOP;
PERFORM set_config('depot.counts', array_to_json(_counts)::text, true);
END
$depot$;
-- Depot stores the result in its ledger here.
COMMIT;
