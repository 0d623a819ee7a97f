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
CREATE TEMPORARY TABLE "GOLDEN"."_DEPOT"."CHANGES_0" ("KENNEL" VARCHAR, "DOGS" NUMBER(19,0), "YEARS" NUMBER(19,0), _row_action VARCHAR, _violation INTEGER, _file INTEGER, _line INTEGER);
BEGIN TRANSACTION;

-- the gate
UPDATE "GOLDEN"."_DEPOT"."GATE" SET TURN = TURN + 1;
SELECT g.TURN, CASE
    WHEN g.TURN <> (SELECT COALESCE(MAX(TURN), 0) + 1 FROM "GOLDEN"."_DEPOT"."LEDGER") THEN 'stale'
    WHEN g.FINGERPRINT LIKE 'deploying %' THEN 'deploying'
    WHEN g.FINGERPRINT <> '...' AND (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."DEPLOYMENTS" WHERE FINGERPRINT = '...') > 0 THEN 'superseded'
    WHEN (e.FINISHED_AT >= CAST('...' AS TIMESTAMP_NTZ(6)) OR e.FOLLOW_UP IS NOT NULL) AND (e.STATUS = 'SUCCEEDED' OR e.MESSAGE = '...') THEN 'replayed'
    WHEN g.FINGERPRINT <> '...' THEN 'not deployed'
    WHEN (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID = 'refresh' AND CANCEL) > 0 THEN 'cancelled'
  END, TO_JSON(OBJECT_CONSTRUCT('message', e.MESSAGE, 'fingerprint', e.FINGERPRINT, 'result', e.RESULT, 'followUp', e.FOLLOW_UP,
    'revision', e.REVISION, 'brief', e.BRIEF, 'counts', e.COUNTS, 'at', (RTRIM(RTRIM(TO_VARCHAR(e.FINISHED_AT, 'YYYY-MM-DD"T"HH24:MI:SS.FF6'), '0'), '.') || 'Z')))
INTO :turn, :ending, :detail
FROM "GOLDEN"."_DEPOT"."GATE" AS g LEFT JOIN (SELECT * FROM "GOLDEN"."_DEPOT"."LEDGER" WHERE ID IN ('refresh') QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY TURN DESC) = 1) AS e ON TRUE;
IF (ending IS NOT NULL) THEN RAISE halt; END IF;
now := SYSDATE();

-- action 0: REFRESH pet.ByKennel
step := 0;
INSERT INTO "GOLDEN"."_DEPOT"."CHANGES_0" ("KENNEL", "DOGS", "YEARS", _row_action, _violation, _file, _line)
WITH _input AS (
  SELECT
    r."KENNEL" AS "kennel",
    CAST(CASE WHEN r."DOGS" BETWEEN -... AND ... THEN r."DOGS" END AS NUMBER(19,0)) AS "dogs",
    CAST(CASE WHEN r."YEARS" BETWEEN -... AND ... THEN r."YEARS" END AS NUMBER(19,0)) AS "years",
    r."DOGS" IS NOT NULL AS _had_1,
    r."YEARS" IS NOT NULL AS _had_2,
    0 AS _file,
    0 AS _line
  FROM (SELECT kennel, count(*) AS dogs, sum(age) AS years FROM "GOLDEN"."PET"."LOUD" GROUP BY kennel) AS r
), _computed AS (
  SELECT
    i."kennel" AS "KENNEL",
    i."dogs" AS "DOGS",
    i."years" AS "YEARS",
    FALSE AS _marked,
    CASE
      WHEN i._had_1 AND i."dogs" IS NULL THEN 1
      WHEN i._had_2 AND i."years" IS NULL THEN 2
    END AS _violation,
    i._file,
    i._line
  FROM _input AS i
), _changes AS (
  SELECT
    s."KENNEL",
    s."DOGS",
    s."YEARS",
    'insert' AS _row_action,
    CASE
      WHEN s._violation IS NOT NULL THEN s._violation
    END AS _violation,
    s._file,
    s._line
  FROM _computed AS s
)
SELECT "KENNEL", "DOGS", "YEARS", _row_action, _violation, _file, _line FROM _changes;
SELECT inserted, updated, deleted, unchanged, not_found, violation
INTO :inserted, :updated, :deleted, :unchanged, :not_found, :detail
FROM (
  SELECT
    n.inserted, n.updated, n.deleted, n.unchanged, n.not_found,
    CASE
      WHEN n.violations > 0 THEN (SELECT c._violation || ' ' || c._file || ' ' || c._line || ' ' || ''
        FROM "GOLDEN"."_DEPOT"."CHANGES_0" AS c WHERE c._violation IS NOT NULL ORDER BY c._file, c._line, c._violation LIMIT 1)
    END AS violation
  FROM (
    SELECT
      COUNT(CASE WHEN _row_action IN ('insert') THEN 1 END) AS inserted,
      0 AS updated,
      0 AS deleted,
      0 AS unchanged,
      0 AS not_found,
      COUNT(_violation) AS violations
    FROM "GOLDEN"."_DEPOT"."CHANGES_0"
  ) AS n
) AS counts;
IF (detail IS NOT NULL) THEN RAISE halt; END IF;
DELETE FROM "GOLDEN"."PET"."BY_KENNEL";
deleted := SQLROWCOUNT;
IF (inserted > 0) THEN
  INSERT INTO "GOLDEN"."PET"."BY_KENNEL" ("KENNEL", "DOGS", "YEARS")
  SELECT c."KENNEL", c."DOGS", c."YEARS"
  FROM "GOLDEN"."_DEPOT"."CHANGES_0" AS c
  WHERE c._row_action = 'insert';
END IF;
counts := counts || inserted || ' ' || updated || ' ' || deleted || ' ' || unchanged || ' ' || not_found || ' ';

-- the ledger
step := NULL;
now := SYSDATE();
INSERT INTO "GOLDEN"."_DEPOT"."LEDGER" (TURN, ID, STATUS, MESSAGE, FINGERPRINT, FINISHED_AT, COUNTS, REVISION, BRIEF, FOLLOW_UP, RESULT)
SELECT :turn, 'refresh', 'SUCCEEDED', '...', '...', CAST(:now AS TIMESTAMP_NTZ(6)), :counts, 0, false, NULL,
  '{"id":"refresh","dataset":{"id":"golden","name":"golden"},"status":"SUCCEEDED","replayed":false,"executor":"main","startedAt":"...","actionResults":[{"target":"pet.ByKennel","operation":"REFRESH","rowsAffected":0,"counts":{"inserted":0,"updated":0,"deleted":0,"unchanged":0,"notFound":0}}]}';
DELETE FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID = 'refresh';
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
