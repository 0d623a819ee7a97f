BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
CREATE TEMPORARY TABLE depot_input_0_0 (_place bigint, "id" text COLLATE "C", "name" text, "age" bigint, "kennel" text) ON COMMIT DROP;
COPY depot_input_0_0 FROM STDIN (FORMAT binary);
SELECT pg_advisory_xact_lock(key) FROM unnest('{1822211632260207752}'::bigint[]) AS key; -- one for each table
SELECT set_config('idle_in_transaction_session_timeout', '20s', true), set_config('work_mem', greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 131072) || 'kB', true);
SELECT length(set_config('depot.jobs', '[[0,"upsert_from_large_file"]]', true));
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

-- action 0: UPSERT pet.Dog
_loaded := 0;
IF (SELECT min("id") FROM "golden"."pet_dog") IS NULL THEN BEGIN -- the table is empty
WITH _input AS (
  SELECT (_place >> 41)::integer AS _file, (_place >> 1) & 1099511627775 AS _line, "id" COLLATE "default" AS "id", "name", "age", "kennel", (_place & 1) = 1 AS "_deleted"
  FROM pg_temp.depot_input_0_0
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
), _matched AS (
  SELECT
    s._file,
    s._line,
    s."id",
    s."name",
    s."age",
    s."kennel",
    CASE
      WHEN TRUE THEN 'insert'
      WHEN (s."name" IS DISTINCT FROM t."name"
        OR s."age" IS DISTINCT FROM t."age"
        OR s."kennel" IS DISTINCT FROM t."kennel") THEN 'update'
      ELSE 'keep'
    END AS _row_action,
    CASE
      WHEN s."id" IS NULL THEN 0
      WHEN s._marked THEN 1
      WHEN s."name" IS NULL AND NOT s._marked THEN 2
    END AS _violation,
    CAST(NULL AS BIGINT) AS _stored_version
  FROM _computed AS s
  LEFT JOIN "golden"."pet_dog" AS t ON t."id" = s."id"
), _changes AS (
  SELECT
    s.*,
    CASE WHEN s._row_action IN ('insert', 'update', 'delete') THEN GREATEST(COALESCE(s._stored_version, 0), COALESCE(CASE WHEN (SELECT MIN("id") FROM "golden"."pet_dog__history") IS NOT NULL THEN (SELECT MAX(h."version") FROM "golden"."pet_dog__history" AS h WHERE h."id" = s."id") END, 0)) + 1 END AS _version
  FROM _matched AS s
)
  INSERT INTO "golden"."pet_dog" ("id", "name", "age", "kennel", "version", "created", "updated")
  SELECT c."id", c."name", c."age", c."kennel", c._version, _now, _now
  FROM _changes AS c
  WHERE c._row_action = 'insert' AND c._violation IS NULL
  ORDER BY c."id";
GET DIAGNOSTICS _loaded = ROW_COUNT;
IF _loaded < (_job ->> 0)::bigint THEN RAISE unique_violation; END IF;
DECLARE _copied bigint; BEGIN
INSERT INTO "golden"."pet_dog__history" ("id", "version", "created", "updated", "name", "age", "kennel", "_deleted", "_transaction")
SELECT "id", "version", "created", "updated", "name", "age", "kennel", false, (_job ->> -1) FROM "golden"."pet_dog" WHERE "updated" = _now;
GET DIAGNOSTICS _copied = ROW_COUNT;
IF _copied <> _loaded THEN RAISE unique_violation; END IF;
END;
  INSERT INTO "golden"."_depot_commits" (target, ordinal, transaction_id, written_at, is_revert, ids, versions)
  SELECT 'pet.Dog', GREATEST(COALESCE((SELECT MAX(c.ordinal) FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog'), 0) + 1, (extract(epoch FROM _now) * 1e6)::bigint), (_job ->> -1), _now, false, ids, versions
  FROM (SELECT array_agg(id) AS ids, array_agg(version) AS versions FROM (SELECT "id", "version" FROM "golden"."pet_dog" WHERE "updated" = _now AND _loaded <= 100000) AS key (id, version)) AS listed
  WHERE (ids IS NOT NULL OR _loaded > 100000);
_counts := _counts || json_build_object('inserted', _loaded);
EXCEPTION WHEN unique_violation THEN _loaded := 0;
END; END IF;
IF _loaded = 0 THEN
DECLARE _early bigint := 0; BEGIN
IF (_job ->> 0)::bigint >= 20000 AND pg_relation_size('"golden"."pet_dog"') <= 4 * pg_relation_size('pg_temp.depot_input_0_0') THEN IF (SELECT relkind = 'r' AND NOT (relhastriggers OR relhasrules OR relrowsecurity OR relhassubclass)
  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND (atthasdef OR attidentity <> ''))
  AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion) AND NOT indisprimary)
FROM pg_class AS c WHERE oid = to_regclass('"golden"."pet_dog"'))
AND ARRAY(SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = to_regclass('"golden"."pet_dog"')) @> ARRAY['name text', 'age bigint', 'kennel text']::text[]
AND (WITH _input AS (
  SELECT (_place >> 41)::integer AS _file, (_place >> 1) & 1099511627775 AS _line, "id" COLLATE "default" AS "id", "name", "age", "kennel", (_place & 1) = 1 AS "_deleted"
  FROM pg_temp.depot_input_0_0 TABLESAMPLE SYSTEM (100.0 * 1000 / (_job ->> 0)::bigint) REPEATABLE (0)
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
)
SELECT AVG((SELECT COUNT(*) FROM "golden"."pet_dog" AS t WHERE t."id" = s."id" AND (CASE
      WHEN t."id" IS NULL THEN 'insert'
      WHEN (s."name" IS DISTINCT FROM t."name"
        OR s."age" IS DISTINCT FROM t."age"
        OR s."kennel" IS DISTINCT FROM t."kennel") THEN 'update'
      ELSE 'keep'
    END = 'update' AND CASE
      WHEN s."id" IS NULL THEN 0
      WHEN s._marked THEN 1
      WHEN s."name" IS NULL AND NOT s._marked THEN 2
    END IS NULL AND (age(t.xmin), t."updated") IN (SELECT age(c.xmin), c.written_at FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog' ORDER BY c.ordinal DESC LIMIT 1000)) IS TRUE)) FROM _computed AS s) >= 0.67 THEN BEGIN -- most rows change
EXECUTE 'EXPLAIN (FORMAT JSON) SELECT FROM "golden"."pet_dog"' INTO _estimate;
IF (_estimate #>> '{0,Plan,Plan Rows}')::numeric < 1000 THEN PERFORM set_config('enable_nestloop', 'off', true); END IF;
WITH _input AS (
  SELECT (_place >> 41)::integer AS _file, (_place >> 1) & 1099511627775 AS _line, "id" COLLATE "default" AS "id", "name", "age", "kennel", (_place & 1) = 1 AS "_deleted"
  FROM pg_temp.depot_input_0_0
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
)
UPDATE "golden"."pet_dog" AS t SET
    "name" = s."name",
    "age" = s."age",
    "kennel" = s."kennel",
    "version" = t."version" + 1,
    "updated" = _now
  FROM (SELECT * FROM _computed AS s ORDER BY s."id") AS s
  WHERE t."id" = s."id" AND (CASE
      WHEN t."id" IS NULL THEN 'insert'
      WHEN (s."name" IS DISTINCT FROM t."name"
        OR s."age" IS DISTINCT FROM t."age"
        OR s."kennel" IS DISTINCT FROM t."kennel") THEN 'update'
      ELSE 'keep'
    END = 'update' AND CASE
      WHEN s."id" IS NULL THEN 0
      WHEN s._marked THEN 1
      WHEN s."name" IS NULL AND NOT s._marked THEN 2
    END IS NULL AND (age(t.xmin), t."updated") IN (SELECT age(c.xmin), c.written_at FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog' ORDER BY c.ordinal DESC LIMIT 1000)) IS TRUE;
GET DIAGNOSTICS _early = ROW_COUNT;
DECLARE _copied bigint; BEGIN
INSERT INTO "golden"."pet_dog__history" ("id", "version", "created", "updated", "name", "age", "kennel", "_deleted", "_transaction")
SELECT "id", "version", "created", "updated", "name", "age", "kennel", false, (_job ->> -1) FROM "golden"."pet_dog" WHERE "updated" = _now;
GET DIAGNOSTICS _copied = ROW_COUNT;
IF _copied <> _early THEN RAISE unique_violation; END IF;
END;
  INSERT INTO "golden"."_depot_commits" (target, ordinal, transaction_id, written_at, is_revert, ids, versions)
  SELECT 'pet.Dog', GREATEST(COALESCE((SELECT MAX(c.ordinal) FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog'), 0) + 1, (extract(epoch FROM _now) * 1e6)::bigint), (_job ->> -1), _now, false, ids, versions
  FROM (SELECT array_agg(id) AS ids, array_agg(version) AS versions FROM (SELECT "id", "version" FROM "golden"."pet_dog" WHERE "updated" = _now AND _early <= 100000) AS key (id, version)) AS listed
  WHERE (ids IS NOT NULL OR _early > 100000);
EXCEPTION WHEN integrity_constraint_violation THEN _early := 0;
END; END IF; END IF;
IF _early = (_job ->> 0)::bigint THEN -- nothing is left
SELECT 0 AS inserted, _early AS updated, 0 AS deleted, 0 AS unchanged, 0 AS not_found, set_config('enable_nestloop', _nested_loops, true) INTO _outcome;
ELSE
EXECUTE 'EXPLAIN (FORMAT JSON) SELECT FROM "golden"."pet_dog"' INTO _estimate;
IF (_estimate #>> '{0,Plan,Plan Rows}')::numeric < 1000 THEN PERFORM set_config('enable_nestloop', 'off', true); END IF;
WITH _input AS (
  SELECT (_place >> 41)::integer AS _file, (_place >> 1) & 1099511627775 AS _line, "id" COLLATE "default" AS "id", "name", "age", "kennel", (_place & 1) = 1 AS "_deleted"
  FROM pg_temp.depot_input_0_0
), _computed AS NOT MATERIALIZED (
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
      WHEN s."id" IS NULL THEN 0
      WHEN s._marked THEN 1
      WHEN s."name" IS NULL AND NOT s._marked THEN 2
    END AS _violation,
    t."version" AS _stored_version,
    t.ctid AS _stored_at,
    t.xmin AS _stored_by,
    t."updated" AS _stored_time
  FROM _computed AS s
  LEFT JOIN "golden"."pet_dog" AS t ON t."id" = s."id"
), _prefiltered AS (
  SELECT * FROM _matched AS s WHERE s._row_action IS DISTINCT FROM 'keep' OR s._violation IS NOT NULL ORDER BY s."id"
), _changes AS (
  SELECT
    s.*,
    CASE WHEN s._row_action IN ('insert', 'update', 'delete') THEN CASE WHEN (age(s._stored_by), s._stored_time) IN (SELECT age(c.xmin), c.written_at FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog' ORDER BY c.ordinal DESC LIMIT 1000) THEN s._stored_version ELSE GREATEST(COALESCE(s._stored_version, 0), COALESCE(CASE WHEN (SELECT MIN("id") FROM "golden"."pet_dog__history") IS NOT NULL THEN (SELECT MAX(h."version") FROM "golden"."pet_dog__history" AS h WHERE h."id" = s."id") END, 0)) END + 1 END AS _version
  FROM _prefiltered AS s
), _row_counts AS (
  SELECT *, set_config('enable_nestloop', _nested_loops, true) FROM (
  SELECT
    n.inserted, n.updated, n.deleted, (SELECT total FROM _keys) - n.total AS unchanged, n.not_found,
    CASE
      WHEN n.violations > 0 OR EXISTS (SELECT 1 FROM _ranked WHERE (SELECT different < total FROM _keys) AND _rank > 1) THEN (SELECT COALESCE(string_agg(_record, ''), '') FROM (SELECT c._violation || ' ' || c._file || ' ' || c._line || ' ' || REPLACE((LEFT(COALESCE(CAST(c."id" AS VARCHAR), ''), 250) COLLATE "C"), CHR(30), ' ') || CHR(30) AS _record
        FROM (
          SELECT c._violation, c._file, c._line, c."id" FROM _changes AS c
          UNION ALL SELECT 3, c._file, c._line, c."id" FROM _ranked AS c WHERE (SELECT different < total FROM _keys) AND c._rank > 1 AND (c."id") IS NOT NULL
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
  UPDATE "golden"."pet_dog" AS t SET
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
  SELECT 'pet.Dog', GREATEST(COALESCE((SELECT MAX(c.ordinal) FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog'), 0) + 1, (extract(epoch FROM _now) * 1e6)::bigint), (_job ->> -1), _now, false, ids, versions
  FROM (SELECT array_agg(id) AS ids, array_agg(version) AS versions FROM (SELECT c."id", c._version FROM _changes AS c WHERE c._row_action IN ('insert', 'update', 'delete', 'tombstone') AND (SELECT inserted FROM _row_counts) + (SELECT updated FROM _row_counts) + (SELECT deleted FROM _row_counts) <= 100000) AS key (id, version)) AS listed
  WHERE (ids IS NOT NULL OR (SELECT inserted FROM _row_counts) + (SELECT updated FROM _row_counts) + (SELECT deleted FROM _row_counts) > 100000) AND (SELECT violation IS NULL FROM _row_counts)
), _history AS (
  INSERT INTO "golden"."pet_dog__history" ("id", "version", "created", "updated", "name", "age", "kennel", "_deleted", "_transaction")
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
_outcome.updated := _outcome.updated + _early;
_outcome.unchanged := _outcome.unchanged - _early;
END IF;
END;
_counts := _counts || json_build_object('inserted', _outcome.inserted, 'updated', _outcome.updated, 'deleted', _outcome.deleted,
  'unchanged', _outcome.unchanged, 'notFound', _outcome.not_found, 'skipped', 0);
END IF;

END LOOP;
PERFORM set_config('depot.counts', array_to_json(_counts)::text, true);
END
$depot$;
-- Depot stores the result in its ledger here.
COMMIT;
