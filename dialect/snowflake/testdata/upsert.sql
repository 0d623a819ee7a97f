DECLARE
  halt EXCEPTION (-20001, 'Depot stopped the transaction');
  ending VARCHAR;
  detail VARCHAR;
  step INTEGER;
  turn INTEGER;
  opened VARCHAR;
  now TIMESTAMP_NTZ;
  counts VARCHAR DEFAULT '';
  inserted INTEGER;
  updated INTEGER;
  deleted INTEGER;
  unchanged INTEGER;
  not_found INTEGER;
BEGIN
CREATE TEMPORARY TABLE "GOLDEN"."_DEPOT"."CHANGES_0" ("ID" VARCHAR, "NAME" VARCHAR, "AGE" NUMBER(19,0), "KENNEL" VARCHAR, _row_action VARCHAR, _violation INTEGER, _file INTEGER, _line INTEGER, _version NUMBER(19,0));
BEGIN TRANSACTION;

-- the gate
UPDATE "GOLDEN"."_DEPOT"."GATE" SET TURN = TURN + 1;
SELECT g.TURN, CASE
    WHEN g.TURN <> (SELECT COALESCE(MAX(TURN), 0) + 1 FROM "GOLDEN"."_DEPOT"."LEDGER") THEN 'stale'
    WHEN g.FINGERPRINT LIKE 'deploying %' THEN 'deploying'
    WHEN g.FINGERPRINT <> '...' AND (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."DEPLOYMENTS" WHERE FINGERPRINT = '...') > 0 THEN 'superseded'
    WHEN (e.FINISHED_AT >= CAST('...' AS TIMESTAMP_NTZ(6)) OR e.FOLLOW_UP IS NOT NULL) AND (e.STATUS = 'SUCCEEDED' OR e.MESSAGE = '...') THEN 'replayed'
    WHEN g.FINGERPRINT <> '...' THEN 'not deployed'
    WHEN (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID = 'upsert' AND CANCEL) > 0 THEN 'cancelled'
  END, TO_JSON(OBJECT_CONSTRUCT('message', e.MESSAGE, 'fingerprint', e.FINGERPRINT, 'result', e.RESULT, 'followUp', e.FOLLOW_UP,
    'revision', e.REVISION, 'brief', e.BRIEF, 'counts', e.COUNTS, 'at', (RTRIM(RTRIM(TO_VARCHAR(e.FINISHED_AT, 'YYYY-MM-DD"T"HH24:MI:SS.FF6'), '0'), '.') || 'Z')))
INTO :turn, :ending, :detail
FROM "GOLDEN"."_DEPOT"."GATE" AS g LEFT JOIN (SELECT * FROM "GOLDEN"."_DEPOT"."LEDGER" WHERE ID IN ('upsert') QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY TURN DESC) = 1) AS e ON TRUE;
IF (ending IS NOT NULL) THEN RAISE halt; END IF;
now := SYSDATE();

-- action 0: UPSERT pet.Dog
step := 0;
INSERT INTO "GOLDEN"."_DEPOT"."CHANGES_0" ("ID", "NAME", "AGE", "KENNEL", _row_action, _violation, _file, _line, _version)
WITH _input AS (
  SELECT CAST(v.C0 AS VARCHAR) AS "id", CAST(v.C1 AS VARCHAR) AS "name", CAST(CAST(v.C2 AS VARCHAR) AS NUMBER(19,0)) AS "age", CAST(v.C3 AS VARCHAR) AS "kennel", CAST(CAST(v.C4 AS VARCHAR) AS BOOLEAN) AS "_deleted", v._file, v._line
  FROM (VALUES
    ('a', 'Rex', '3', NULL, NULL, 0, 1)
  ) AS v (C0, C1, C2, C3, C4, _file, _line)
), _computed AS (
  SELECT
    NULLIF(i."id", '') AS "ID",
    i."name" AS "NAME",
    i."age" AS "AGE",
    i."kennel" AS "KENNEL",
    COALESCE(i."_deleted", FALSE) AS _marked,
    CAST(NULL AS INTEGER) AS _violation,
    i._file,
    i._line
  FROM _input AS i
), _ranked AS (
  SELECT
    c.*,
    ROW_NUMBER() OVER (PARTITION BY c."ID" ORDER BY c._file, c._line) AS _rank
  FROM _computed AS c
), _matched AS (
  SELECT
    s."ID",
    s."NAME",
    s."AGE",
    s."KENNEL",
    CASE
      WHEN s._rank > 1 THEN NULL
      WHEN t."ID" IS NULL THEN 'insert'
      WHEN (s."NAME" IS DISTINCT FROM t."NAME"
        OR s."AGE" IS DISTINCT FROM t."AGE"
        OR s."KENNEL" IS DISTINCT FROM t."KENNEL") THEN 'update'
      ELSE 'keep'
    END AS _row_action,
    CASE
      WHEN s._violation IS NOT NULL THEN s._violation
      WHEN s."ID" IS NULL THEN 0
      WHEN s._marked THEN 1
      WHEN s."NAME" IS NULL AND NOT s._marked THEN 2
      WHEN s._rank > 1 THEN 3
    END AS _violation,
    s._file,
    s._line,
    t."VERSION" AS _stored_version
  FROM _ranked AS s
  LEFT JOIN "GOLDEN"."PET"."DOG" AS t ON t."ID" = s."ID"
), _changes AS (
  SELECT
    s.*,
    CASE WHEN s._row_action IN ('insert', 'update', 'delete') THEN GREATEST(COALESCE(s._stored_version, 0), COALESCE(h._last, 0)) + 1 END AS _version
  FROM _matched AS s
  LEFT JOIN (SELECT "ID", MAX("VERSION") AS _last FROM "GOLDEN"."PET_HISTORY"."DOG" GROUP BY "ID") AS h ON h."ID" = s."ID"
)
SELECT "ID", "NAME", "AGE", "KENNEL", _row_action, _violation, _file, _line, _version FROM _changes;
SELECT inserted, updated, deleted, unchanged, not_found, violation
INTO :inserted, :updated, :deleted, :unchanged, :not_found, :detail
FROM (
  SELECT
    n.inserted, n.updated, n.deleted, n.unchanged, n.not_found,
    CASE
      WHEN n.violations > 0 THEN (SELECT c._violation || ' ' || c._file || ' ' || c._line || ' ' || LEFT(COALESCE(CAST(c."ID" AS VARCHAR), ''), 250)
        FROM "GOLDEN"."_DEPOT"."CHANGES_0" AS c WHERE c._violation IS NOT NULL ORDER BY c._file, c._line, c._violation LIMIT 1)
    END AS violation
  FROM (
    SELECT
      COUNT(CASE WHEN _row_action IN ('insert') THEN 1 END) AS inserted,
      COUNT(CASE WHEN _row_action IN ('update') THEN 1 END) AS updated,
      0 AS deleted,
      COUNT(CASE WHEN _row_action IN ('keep') THEN 1 END) AS unchanged,
      0 AS not_found,
      COUNT(_violation) AS violations
    FROM "GOLDEN"."_DEPOT"."CHANGES_0"
  ) AS n
) AS counts;
IF (detail IS NOT NULL) THEN RAISE halt; END IF;
IF (updated > 0) THEN
  UPDATE "GOLDEN"."PET"."DOG" AS t SET
    "NAME" = c."NAME",
    "AGE" = c."AGE",
    "KENNEL" = c."KENNEL",
    "VERSION" = c._version,
    "UPDATED" = CAST(:now AS TIMESTAMP_NTZ(6))
  FROM "GOLDEN"."_DEPOT"."CHANGES_0" AS c
  WHERE c._row_action = 'update' AND t."ID" = c."ID";
END IF;
IF (inserted > 0) THEN
  INSERT INTO "GOLDEN"."PET"."DOG" ("ID", "NAME", "AGE", "KENNEL", "VERSION", "CREATED", "UPDATED")
  SELECT c."ID", c."NAME", c."AGE", c."KENNEL", c._version, CAST(:now AS TIMESTAMP_NTZ(6)), CAST(:now AS TIMESTAMP_NTZ(6))
  FROM "GOLDEN"."_DEPOT"."CHANGES_0" AS c
  WHERE c._row_action = 'insert';
END IF;
IF (inserted + updated > 0) THEN
  INSERT INTO "GOLDEN"."PET_HISTORY"."DOG" ("ID", "VERSION", "CREATED", "UPDATED", "NAME", "AGE", "KENNEL", "_DELETED", "_TRANSACTION")
  SELECT t."ID", t."VERSION", t."CREATED", t."UPDATED", t."NAME", t."AGE", t."KENNEL", FALSE, 'upsert'
  FROM "GOLDEN"."PET"."DOG" AS t JOIN "GOLDEN"."_DEPOT"."CHANGES_0" AS c ON c."ID" = t."ID"
  WHERE c._row_action IN ('insert', 'update');
END IF;
counts := counts || inserted || ' ' || updated || ' ' || deleted || ' ' || unchanged || ' ' || not_found || ' ';

-- the ledger
step := NULL;
now := SYSDATE();
INSERT INTO "GOLDEN"."_DEPOT"."LEDGER" (TURN, ID, STATUS, MESSAGE, FINGERPRINT, FINISHED_AT, COUNTS, REVISION, BRIEF, FOLLOW_UP, RESULT)
SELECT :turn, 'upsert', 'SUCCEEDED', '...', '...', CAST(:now AS TIMESTAMP_NTZ(6)), :counts, 0, false, NULL,
  '{"id":"upsert","dataset":{"id":"golden","name":"golden"},"status":"SUCCEEDED","replayed":false,"executor":"main","startedAt":"...","actionResults":[{"target":"pet.Dog","operation":"UPSERT","rowsAffected":0,"counts":{"inserted":0,"updated":0,"deleted":0,"unchanged":0,"notFound":0}}]}';
DELETE FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID = 'upsert';
COMMIT;
RETURN TO_JSON(OBJECT_CONSTRUCT('ending', 'committed', 'counts', counts, 'at', (RTRIM(RTRIM(TO_VARCHAR(now, 'YYYY-MM-DD"T"HH24:MI:SS.FF6'), '0'), '.') || 'Z')));
EXCEPTION
  WHEN halt THEN
    ROLLBACK;
    RETURN TO_JSON(OBJECT_CONSTRUCT('ending', COALESCE(ending, 'violated'), 'step', step, 'detail', detail));
  WHEN OTHER THEN
    ROLLBACK;
    RETURN TO_JSON(OBJECT_CONSTRUCT('ending', 'failed', 'step', step, 'detail', SQLERRM, 'code', SQLCODE, 'state', SQLSTATE));
END;
