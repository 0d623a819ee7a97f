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
    WHEN (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID = 'call' AND CANCEL) > 0 THEN 'cancelled'
  END, TO_JSON(OBJECT_CONSTRUCT('message', e.MESSAGE, 'fingerprint', e.FINGERPRINT, 'result', e.RESULT, 'followUp', e.FOLLOW_UP,
    'revision', e.REVISION, 'brief', e.BRIEF, 'counts', e.COUNTS, 'at', (RTRIM(RTRIM(TO_VARCHAR(e.FINISHED_AT, 'YYYY-MM-DD"T"HH24:MI:SS.FF6'), '0'), '.') || 'Z')))
INTO :turn, :ending, :detail
FROM "GOLDEN"."_DEPOT"."GATE" AS g LEFT JOIN (SELECT * FROM "GOLDEN"."_DEPOT"."LEDGER" WHERE ID IN ('call') QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY TURN DESC) = 1) AS e ON TRUE;
IF (ending IS NOT NULL) THEN RAISE halt; END IF;
now := SYSDATE();

-- action 0: CALL pet.Birthday
step := 0;
INSERT INTO "GOLDEN"."_DEPOT"."LEDGER" (TURN, FINISHED_AT) SELECT :turn, CAST(:now AS TIMESTAMP_NTZ(6));
SELECT CURRENT_TRANSACTION() INTO :opened;
EXECUTE IMMEDIATE 'BEGIN
UPDATE "GOLDEN"."PET"."DOG" SET age = age +  1 , name = name ||  ''''''s'' ;
END;';
SELECT IFF(CURRENT_TRANSACTION() = :opened, NULL, 'ended') INTO :detail;
IF (detail IS NOT NULL) THEN RAISE halt; END IF;

-- the ledger
step := NULL;
now := SYSDATE();
INSERT INTO "GOLDEN"."_DEPOT"."LEDGER" (TURN, ID, STATUS, MESSAGE, FINGERPRINT, FINISHED_AT, COUNTS, REVISION, BRIEF, FOLLOW_UP, RESULT)
SELECT :turn, 'call', 'SUCCEEDED', '...', '...', CAST(:now AS TIMESTAMP_NTZ(6)), :counts, 0, false, NULL,
  '{"id":"call","dataset":{"id":"golden","name":"golden"},"status":"SUCCEEDED","replayed":false,"executor":"main","startedAt":"...","actionResults":[{"target":"pet.Birthday","operation":"CALL","rowsAffected":null,"counts":null}]}';
DELETE FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID = 'call';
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
