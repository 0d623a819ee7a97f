BEGIN ISOLATION LEVEL READ COMMITTED; -- Depot claims the id in its ledger here.
SELECT pg_advisory_xact_lock(key) FROM unnest('{1822211632260207752}'::bigint[]) AS key; -- one for each table
SELECT set_config('idle_in_transaction_session_timeout', '20s', true);
SELECT length(set_config('depot.jobs', '[[[[0,1,"a","Rex","3",null,null,null]],"rejects"]]', true));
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

-- action 0: MERGE pet.Dog
WITH _input AS (
  SELECT
    (r->>0)::integer AS _file,
    (r->>1)::bigint AS _line,
    (r->>2) AS "id",
    (r->>3) AS "name",
    (r->>4)::bigint AS "age",
    (r->>5) AS "kennel",
    (r->>6)::boolean AS "_deleted",
    (r->>7) AS "_fault"
  FROM jsonb_array_elements(_job->0) AS element (r)
  LIMIT 16
), _assigned AS (
  SELECT
    (NULLIF(i."id", '') COLLATE "C") AS "id",
    i."name" AS "name",
    i."age" AS "age",
    i."kennel" AS "kennel",
    i."_fault" AS _fault,
    i."id" AS _source_0,
    COALESCE(i."_deleted", FALSE) AS _marked,
    CASE
      WHEN i."_fault" IS NOT NULL THEN 0
    END AS _violation,
    i._file,
    i._line
  FROM _input AS i
), _computed AS (
  SELECT
    s.*,
    CASE
      WHEN s._violation IS NOT NULL THEN s._violation
      WHEN s."id" IS NULL THEN 1
      WHEN s."name" IS NULL AND NOT s._marked THEN 2
    END AS _reject
  FROM _assigned AS s
), _ranked AS (
  SELECT
    c.*,
    CASE WHEN c._reject IS NULL THEN ROW_NUMBER() OVER (PARTITION BY c."id", c._reject IS NULL ORDER BY c._file, c._line) ELSE 1 END AS _rank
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
      WHEN s._reject IS NOT NULL THEN 'reject'
      WHEN s._rank > 1 THEN NULL
      WHEN s._marked AND t."id" IS NULL THEN 'not found'
      WHEN s._marked THEN 'delete'
      WHEN t."id" IS NULL THEN 'insert'
      WHEN (s."name" IS DISTINCT FROM t."name"
        OR s."age" IS DISTINCT FROM t."age"
        OR s."kennel" IS DISTINCT FROM t."kennel") THEN 'update'
      ELSE 'keep'
    END AS _row_action,
    CASE WHEN s._reject IS NULL THEN CASE
      WHEN s._violation IS NOT NULL THEN s._violation
      WHEN s."id" IS NULL THEN 1
      WHEN s."name" IS NULL AND NOT s._marked THEN 2
      WHEN s._rank > 1 THEN 3
    END ELSE NULL END AS _violation,
    t."version" AS _stored_version,
    s._reject,
    CASE WHEN s._reject IS NOT NULL THEN COALESCE(s._fault, CASE s._reject
      WHEN 1 THEN '{"column":"id","code":"NULL_ID","message":"Null ID: a row for pet.Dog has no id; every row needs one","row":'
      WHEN 2 THEN '{"column":"name","code":"INVALID_VALUE","message":"pet.Dog requires name, and a row has no value for it","row":'
    END || ('{"id":' || COALESCE(to_json(LEFT(s._source_0::text, 4096))::text, 'null') || ',"name":' || COALESCE(to_json(LEFT(s."name"::text, 4096))::text, 'null') || ',"age":' || COALESCE(to_json(LEFT(s."age"::text, 4096))::text, 'null') || ',"kennel":' || COALESCE(to_json(LEFT(s."kennel"::text, 4096))::text, 'null') || '}') || '}') END AS _detail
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
    n.inserted, n.updated, n.deleted, n.unchanged, n.not_found, n.rejected,
    CASE
      WHEN n.violations > 0 THEN (SELECT COALESCE(string_agg(_record, ''), '') FROM (SELECT c._violation || ' ' || c._file || ' ' || c._line || ' ' || REPLACE((LEFT(COALESCE(CAST(c."id" AS VARCHAR), ''), 250) COLLATE "C"), CHR(30), ' ') || CHR(30) AS _record
        FROM _changes AS c WHERE c._violation IS NOT NULL ORDER BY c._file, c._line, c._violation LIMIT 100) AS first_rows)
      WHEN (n.rejected > 5) THEN '4 0 0 ' || n.rejected || ' of ' || n.total || CHR(30) || (SELECT COALESCE(string_agg(_record, ''), '') FROM (SELECT c._reject || ' ' || c._file || ' ' || c._line || ' ' || '' || CHR(30) AS _record
        FROM _changes AS c WHERE c._reject IS NOT NULL ORDER BY c._file, c._line, c._reject LIMIT 100) AS first_rows)
    END AS violation
  FROM (
    SELECT
      COUNT(CASE WHEN _row_action IN ('insert') THEN 1 END) AS inserted,
      COUNT(CASE WHEN _row_action IN ('update') THEN 1 END) AS updated,
      COUNT(CASE WHEN _row_action IN ('delete') THEN 1 END) AS deleted,
      COUNT(CASE WHEN _row_action IN ('keep') THEN 1 END) AS unchanged,
      COUNT(CASE WHEN _row_action IN ('not found', 'tombstone', 'note deletion', 'erase only') THEN 1 END) AS not_found,
      COUNT(_violation) AS violations,
      COUNT(*) AS total,
      COUNT(CASE WHEN _row_action IN ('reject') THEN 1 END) AS rejected
    FROM _changes
  ) AS n
), _deleted AS (
  DELETE FROM "golden"."pet_dog" AS t
  USING _changes AS c
  WHERE c._row_action = 'delete' AND t."id" = c."id"
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT deleted > 0 FROM _row_counts)
  RETURNING t."id", c._version AS "version", t."created", _now AS "updated", t."name", t."age", t."kennel", TRUE
), _updated AS (
  UPDATE "golden"."pet_dog" AS t SET
    "name" = c."name",
    "age" = c."age",
    "kennel" = c."kennel",
    "version" = c._version,
    "updated" = _now
  FROM _changes AS c
  WHERE c._row_action = 'update' AND t."id" = c."id"
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT count(*) FROM _deleted) >= 0 AND (SELECT updated > 0 FROM _row_counts)
  RETURNING t."id", t."version", t."created", t."updated", t."name", t."age", t."kennel", FALSE
), _inserted AS (
  INSERT INTO "golden"."pet_dog" ("id", "name", "age", "kennel", "version", "created", "updated")
  SELECT c."id", c."name", c."age", c."kennel", c._version, _now, _now
  FROM _changes AS c
  WHERE c._row_action = 'insert'
    AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT count(*) FROM _updated) >= 0 AND (SELECT inserted > 0 FROM _row_counts)
  RETURNING "id", "version", "created", "updated", "name", "age", "kennel", FALSE
), _rejects AS (
  INSERT INTO "golden"."_depot_rejects" (transaction_id, action, target, row_key, file, line, detail)
  SELECT (_job ->> -1), 0, 'pet.Dog', ((c."id"::text) COLLATE "C"), NULL, c._line, c._detail
  FROM _changes AS c
  WHERE c._row_action = 'reject' AND (SELECT violation IS NULL FROM _row_counts) AND (SELECT rejected > 0 FROM _row_counts)
), _commit AS (
  INSERT INTO "golden"."_depot_commits" (target, ordinal, transaction_id, written_at, is_revert, ids, versions)
  SELECT 'pet.Dog', GREATEST(COALESCE((SELECT MAX(c.ordinal) FROM "golden"."_depot_commits" AS c WHERE c.target = 'pet.Dog'), 0) + 1, (extract(epoch FROM _now) * 1e6)::bigint), (_job ->> -1), _now, false, ids, versions
  FROM (SELECT array_agg(id) AS ids, array_agg(version) AS versions FROM (SELECT c."id", c._version FROM _changes AS c WHERE c._row_action IN ('insert', 'update', 'delete', 'tombstone') AND (SELECT inserted FROM _row_counts) + (SELECT updated FROM _row_counts) + (SELECT deleted FROM _row_counts) <= 100000) AS key (id, version)) AS listed
  WHERE (ids IS NOT NULL OR (SELECT inserted FROM _row_counts) + (SELECT updated FROM _row_counts) + (SELECT deleted FROM _row_counts) > 100000) AND (SELECT violation IS NULL FROM _row_counts)
), _history AS (
  INSERT INTO "golden"."pet_dog__history" ("id", "version", "created", "updated", "name", "age", "kennel", "_deleted", "_transaction")
  SELECT *, (_job ->> -1) FROM _deleted
  UNION ALL SELECT *, (_job ->> -1) FROM _updated
  UNION ALL SELECT *, (_job ->> -1) FROM _inserted
)
SELECT inserted, updated, deleted, unchanged, not_found, violation, rejected,
  (SELECT count(*) FROM _deleted) + (SELECT count(*) FROM _updated) + (SELECT count(*) FROM _inserted) AS written
INTO _outcome FROM _row_counts;
IF _outcome.violation IS NOT NULL THEN
  RAISE 'a guard was violated' USING ERRCODE = 'DP001', DETAIL = _outcome.violation;
END IF;
IF _outcome.written < _outcome.inserted + _outcome.updated + _outcome.deleted THEN
  RAISE 'a write changed fewer rows than it was to' USING ERRCODE = 'DP003';
END IF;
_counts := _counts || json_build_object('inserted', _outcome.inserted, 'updated', _outcome.updated, 'deleted', _outcome.deleted,
  'unchanged', _outcome.unchanged, 'notFound', _outcome.not_found, 'skipped', 0, 'rejected', _outcome.rejected);
SELECT CASE
      WHEN COALESCE(sum((report ->> 'deleted')::bigint), 0) > 0 THEN '5 0 0 ' || COALESCE(sum((report ->> 'deleted')::bigint), 0)
    END AS violation
INTO _outcome FROM unnest(_counts[cardinality(_counts) - 0:]) AS report;
IF _outcome.violation IS NOT NULL THEN
  RAISE 'a guard was violated' USING ERRCODE = 'DP001', DETAIL = _outcome.violation;
END IF;

END LOOP;
PERFORM set_config('depot.counts', array_to_json(_counts)::text, true);
END
$depot$;
-- Depot stores the result in its ledger here.
COMMIT;
