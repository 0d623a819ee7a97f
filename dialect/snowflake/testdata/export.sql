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
BEGIN TRANSACTION;

-- the gate
UPDATE "GOLDEN"."_DEPOT"."GATE" SET TURN = TURN + 1;
SELECT g.TURN, CASE
    WHEN g.TURN <> (SELECT COALESCE(MAX(TURN), 0) + 1 FROM "GOLDEN"."_DEPOT"."LEDGER") THEN 'stale'
    WHEN g.FINGERPRINT LIKE 'deploying %' THEN 'deploying'
    WHEN g.FINGERPRINT <> '...' AND (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."DEPLOYMENTS" WHERE FINGERPRINT = '...') > 0 THEN 'superseded'
    WHEN (e.FINISHED_AT >= CAST('...' AS TIMESTAMP_NTZ(6)) OR e.FOLLOW_UP IS NOT NULL) AND (e.STATUS = 'SUCCEEDED' OR e.MESSAGE = '...') THEN 'replayed'
    WHEN g.FINGERPRINT <> '...' THEN 'not deployed'
    WHEN (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID = 'export' AND CANCEL) > 0 THEN 'cancelled'
  END, TO_JSON(OBJECT_CONSTRUCT('message', e.MESSAGE, 'fingerprint', e.FINGERPRINT, 'result', e.RESULT, 'followUp', e.FOLLOW_UP,
    'revision', e.REVISION, 'brief', e.BRIEF, 'counts', e.COUNTS, 'at', (RTRIM(RTRIM(TO_VARCHAR(e.FINISHED_AT, 'YYYY-MM-DD"T"HH24:MI:SS.FF6'), '0'), '.') || 'Z')))
INTO :turn, :ending, :detail
FROM "GOLDEN"."_DEPOT"."GATE" AS g LEFT JOIN (SELECT * FROM "GOLDEN"."_DEPOT"."LEDGER" WHERE ID IN ('export') QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY TURN DESC) = 1) AS e ON TRUE;
IF (ending IS NOT NULL) THEN RAISE halt; END IF;
now := SYSDATE();

-- action 0: EXPORT pet.Dog
step := 0;
INSERT INTO "GOLDEN"."_DEPOT"."HELD" (TURN, ACTION, MISFIT, CELLS)
SELECT :turn, 0, s._cast_failure, TO_VARIANT(ARRAY_CONSTRUCT(s."id", s."name", s."age", s."kennel"))
FROM (
  SELECT
    r."ID" AS "id",
    r."NAME" AS "name",
    CAST(CASE WHEN r."AGE" BETWEEN -... AND ... THEN r."AGE" END AS NUMBER(19,0)) AS "age",
    r."KENNEL" AS "kennel",
    CASE
      WHEN r."AGE" IS NOT NULL AND CAST(CASE WHEN r."AGE" BETWEEN -... AND ... THEN r."AGE" END AS NUMBER(19,0)) IS NULL THEN 2
    END AS _cast_failure
  FROM "GOLDEN"."PET"."DOG" AS r
) AS s;
SELECT TO_VARCHAR(MIN(MISFIT)) INTO :detail FROM "GOLDEN"."_DEPOT"."HELD" WHERE TURN = :turn AND ACTION = 0;
IF (detail IS NOT NULL) THEN RAISE halt; END IF;

-- the ledger
step := NULL;
now := SYSDATE();
INSERT INTO "GOLDEN"."_DEPOT"."LEDGER" (TURN, ID, STATUS, MESSAGE, FINGERPRINT, FINISHED_AT, COUNTS, REVISION, BRIEF, FOLLOW_UP, RESULT)
SELECT :turn, 'export', 'SUCCEEDED', '...', '...', CAST(:now AS TIMESTAMP_NTZ(6)), :counts, 0, false, '{"exports":[{"action":0,"uri":"s3://files/out","format":"JSON","options":{},"columns":[{"Name":"id","Type":{"Kind":"string","Name":"","Precision":0,"Scale":0,"Values":[],"Element":null,"Fields":[]}},{"Name":"name","Type":{"Kind":"string","Name":"","Precision":0,"Scale":0,"Values":[],"Element":null,"Fields":[]}},{"Name":"age","Type":{"Kind":"integer","Name":"","Precision":0,"Scale":0,"Values":[],"Element":null,"Fields":[]}},{"Name":"kennel","Type":{"Kind":"string","Name":"","Precision":0,"Scale":0,"Values":[],"Element":null,"Fields":[]}}]}]}',
  '{"id":"export","dataset":{"id":"golden","name":"golden"},"status":"SUCCEEDED","replayed":false,"executor":"main","startedAt":"...","actionResults":[{"target":"pet.Dog","operation":"EXPORT","rowsAffected":null,"counts":null}]}';
DELETE FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID = 'export';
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
