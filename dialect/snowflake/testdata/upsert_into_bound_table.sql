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
CREATE TEMPORARY TABLE "GOLDEN"."_DEPOT"."CHANGES_0" ("ID" VARCHAR, "AGE" NUMBER(5,1), _row_action VARCHAR, _violation INTEGER, _file INTEGER, _line INTEGER);
BEGIN TRANSACTION;

-- the gate
UPDATE "GOLDEN"."_DEPOT"."GATE" SET TURN = TURN + 1;
SELECT g.TURN, CASE
    WHEN g.TURN <> (SELECT COALESCE(MAX(TURN), 0) + 1 FROM "GOLDEN"."_DEPOT"."LEDGER") THEN 'stale'
    WHEN g.FINGERPRINT LIKE 'deploying %' THEN 'deploying'
    WHEN g.FINGERPRINT <> '...' AND (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."DEPLOYMENTS" WHERE FINGERPRINT = '...') > 0 THEN 'superseded'
    WHEN (e.FINISHED_AT >= CAST('...' AS TIMESTAMP_NTZ(6)) OR e.FOLLOW_UP IS NOT NULL) AND (e.STATUS = 'SUCCEEDED' OR e.MESSAGE = '...') THEN 'replayed'
    WHEN g.FINGERPRINT <> '...' THEN 'not deployed'
    WHEN (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID = 'upsert_into_bound_table' AND CANCEL) > 0 THEN 'cancelled'
  END, TO_JSON(OBJECT_CONSTRUCT('message', e.MESSAGE, 'fingerprint', e.FINGERPRINT, 'result', e.RESULT, 'followUp', e.FOLLOW_UP,
    'revision', e.REVISION, 'brief', e.BRIEF, 'counts', e.COUNTS, 'at', (RTRIM(RTRIM(TO_VARCHAR(e.FINISHED_AT, 'YYYY-MM-DD"T"HH24:MI:SS.FF6'), '0'), '.') || 'Z')))
INTO :turn, :ending, :detail
FROM "GOLDEN"."_DEPOT"."GATE" AS g LEFT JOIN (SELECT * FROM "GOLDEN"."_DEPOT"."LEDGER" WHERE ID IN ('upsert_into_bound_table') QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY TURN DESC) = 1) AS e ON TRUE;
IF (ending IS NOT NULL) THEN RAISE halt; END IF;
now := SYSDATE();

-- action 0: UPSERT pet.Bound
step := 0;
INSERT INTO "GOLDEN"."_DEPOT"."CHANGES_0" ("ID", "AGE", _row_action, _violation, _file, _line)
WITH _input AS (
  SELECT CAST(v.C0 AS VARCHAR) AS "id", CAST(CAST(v.C1 AS VARCHAR) AS NUMBER(30,6)) AS "age", CAST(CAST(v.C2 AS VARCHAR) AS BOOLEAN) AS "_deleted", v._file, v._line
  FROM (VALUES
    ('a', '3', NULL, 0, 1)
  ) AS v (C0, C1, C2, _file, _line)
), _computed AS (
  SELECT
    CASE WHEN LENGTH(NULLIF(i."id", '')) <= 8 THEN NULLIF(i."id", '') END AS "ID",
    CASE WHEN REGEXP_LIKE(TO_VARCHAR(i."age"), '[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?') AND (REGEXP_LIKE(TO_VARCHAR(i."age"), '[+-]?[0-9]*([.][0-9]{0,1}0*)?') OR REGEXP_LIKE(TO_VARCHAR(i."age"), '.*[eE].*') AND CAST(TRY_TO_DECIMAL(TO_VARCHAR(i."age"), 5, 1) AS FLOAT) = TRY_TO_DOUBLE(TO_VARCHAR(i."age"))) THEN TRY_TO_DECIMAL(TO_VARCHAR(i."age"), 5, 1) END AS "AGE",
    NULLIF(i."id", '') IS NOT NULL AS _had_0,
    i."age" IS NOT NULL AS _had_1,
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
), _changes AS (
  SELECT
    s."ID",
    s."AGE",
    CASE
      WHEN s._rank > 1 THEN NULL
      WHEN t."ID" IS NULL THEN 'insert'
      WHEN (s."AGE" IS DISTINCT FROM t."AGE") THEN 'update'
      ELSE 'keep'
    END AS _row_action,
    CASE
      WHEN s._violation IS NOT NULL THEN s._violation
      WHEN s._had_0 AND s."ID" IS NULL THEN 0
      WHEN s._had_1 AND s."AGE" IS NULL AND NOT s._marked THEN 1
      WHEN s."ID" IS NULL THEN 2
      WHEN s._marked THEN 3
      WHEN s._rank > 1 THEN 4
    END AS _violation,
    s._file,
    s._line
  FROM _ranked AS s
  LEFT JOIN "GOLDEN"."PET"."RAW_1" AS t ON t."ID" = s."ID"
)
SELECT "ID", "AGE", _row_action, _violation, _file, _line FROM _changes;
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
  UPDATE "GOLDEN"."PET"."RAW_1" AS t SET
    "AGE" = c."AGE"
  FROM "GOLDEN"."_DEPOT"."CHANGES_0" AS c
  WHERE c._row_action = 'update' AND t."ID" = c."ID";
END IF;
IF (inserted > 0) THEN
  INSERT INTO "GOLDEN"."PET"."RAW_1" ("ID", "AGE")
  SELECT c."ID", c."AGE"
  FROM "GOLDEN"."_DEPOT"."CHANGES_0" AS c
  WHERE c._row_action = 'insert';
END IF;
counts := counts || inserted || ' ' || updated || ' ' || deleted || ' ' || unchanged || ' ' || not_found || ' ';

-- the ledger
step := NULL;
now := SYSDATE();
INSERT INTO "GOLDEN"."_DEPOT"."LEDGER" (TURN, ID, STATUS, MESSAGE, FINGERPRINT, FINISHED_AT, COUNTS, REVISION, BRIEF, FOLLOW_UP, RESULT)
SELECT :turn, 'upsert_into_bound_table', 'SUCCEEDED', '...', '...', CAST(:now AS TIMESTAMP_NTZ(6)), :counts, 0, false, NULL,
  '{"id":"upsert_into_bound_table","dataset":{"id":"golden","name":"golden"},"status":"SUCCEEDED","replayed":false,"executor":"main","startedAt":"...","actionResults":[{"target":"pet.Bound","operation":"UPSERT","rowsAffected":0,"counts":{"inserted":0,"updated":0,"deleted":0,"unchanged":0,"notFound":0}}]}';
DELETE FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID = 'upsert_into_bound_table';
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
