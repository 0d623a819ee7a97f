CREATE TEMPORARY TABLE "GOLDEN"."_DEPOT"."BOUND" AS SELECT f.VALUE AS CELLS FROM TABLE(FLATTEN(INPUT => PARSE_JSON(?))) AS f;
DECLARE
  halt EXCEPTION (-20001, 'Depot stopped the transaction');
  ending VARCHAR;
  detail VARCHAR;
  step INTEGER;
  opened VARCHAR;
  now TIMESTAMP_NTZ;
  written INTEGER;
  counts VARCHAR DEFAULT '';
  notes VARCHAR DEFAULT '';
BEGIN
CREATE OR REPLACE TEMPORARY TABLE "GOLDEN"."_DEPOT"."CHANGES_0" (_step INTEGER, "ID" VARCHAR, "NAME" VARCHAR, "AGE" NUMBER(19,0), "KENNEL" VARCHAR, _row_action VARCHAR, _violation INTEGER, _file INTEGER, _line INTEGER, _version NUMBER(19,0));
BEGIN TRANSACTION;

-- the gate
UPDATE "GOLDEN"."_DEPOT"."GATE" SET TURN = TURN + 1;
ending := (SELECT CASE
    WHEN g.TURN <> (SELECT COALESCE(MAX(TURN), 0) + 1 FROM "GOLDEN"."_DEPOT"."LEDGER") THEN 'stale'
    WHEN g.FINGERPRINT LIKE 'deploying %' THEN 'deploying'
    WHEN g.FINGERPRINT <> '...' AND (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."DEPLOYMENTS" WHERE FINGERPRINT = '...') > 0 THEN 'superseded'
    WHEN (SELECT COUNT(*) FROM (SELECT * FROM "GOLDEN"."_DEPOT"."LEDGER" WHERE ID IN ('upsert') QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY TURN DESC) = 1) AS e
      WHERE e.ID = 'upsert' AND (e.FINISHED_AT >= CAST('...' AS TIMESTAMP_NTZ(6)) OR e.FOLLOW_UP IS NOT NULL) AND (e.STATUS = 'SUCCEEDED' OR e.MESSAGE = '...')) > 0 THEN 'replayed'
    WHEN g.FINGERPRINT <> '...' THEN 'not deployed'
    WHEN (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID IN ('upsert') AND CANCEL) > 0 THEN 'cancelled'
  END FROM "GOLDEN"."_DEPOT"."GATE" AS g);
IF (ending IS NOT NULL) THEN RAISE halt; END IF;
now := SYSDATE();

-- action 0: UPSERT pet.Dog
step := 0;
INSERT INTO "GOLDEN"."_DEPOT"."CHANGES_0" (_step, "ID", "NAME", "AGE", "KENNEL", _row_action, _violation, _file, _line, _version)
WITH _input AS (
  SELECT IFF(v._input IN (1), v.C0, NULL) AS "id", IFF(v._input IN (1), v.C1, NULL) AS "name", CAST(IFF(v._input IN (1), v.C2, NULL) AS NUMBER(19,0)) AS "age", IFF(v._input IN (1), v.C3, NULL) AS "kennel", CAST(IFF(v._input IN (1), v.C4, NULL) AS BOOLEAN) AS "_deleted", v._file, v._line
  FROM (SELECT CAST(GET(CELLS, 0) AS INTEGER) AS _input, CAST(GET(CELLS, 1) AS INTEGER) AS _file, CAST(GET(CELLS, 2) AS INTEGER) AS _line,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 3)) AS VARCHAR) AS C0,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 4)) AS VARCHAR) AS C1,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 5)) AS VARCHAR) AS C2,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 6)) AS VARCHAR) AS C3,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 7)) AS VARCHAR) AS C4
    FROM "GOLDEN"."_DEPOT"."BOUND") AS v WHERE v._input IN (1)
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
    s._file,
    s._line,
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
      WHEN s."ID" IS NULL THEN 0
      WHEN s._marked THEN 1
      WHEN s."NAME" IS NULL AND NOT s._marked THEN 2
      WHEN s._rank > 1 THEN 3
    END AS _violation,
    t."VERSION" AS _stored_version
  FROM _ranked AS s
  LEFT JOIN "GOLDEN"."PET"."DOG" AS t ON t."ID" = s."ID"
), _changes AS (
  SELECT
    s.*,
    CASE WHEN s._row_action IN ('insert', 'update', 'delete') THEN GREATEST(COALESCE(s._stored_version, 0), COALESCE(h._last, 0)) + 1 END AS _version
  FROM _matched AS s
  LEFT JOIN (SELECT "ID", MAX("VERSION") AS _last FROM "GOLDEN"."PET_HISTORY"."DOG" WHERE "ID" IN (SELECT "ID" FROM _matched) GROUP BY "ID") AS h ON h."ID" = s."ID"
)
SELECT 0, "ID", "NAME", "AGE", "KENNEL", _row_action, _violation, _file, _line, _version FROM _changes;
detail := (SELECT COALESCE('!' || violation, inserted || ' ' || updated || ' ' || deleted || ' ' || unchanged || ' ' || not_found || ' ') FROM (
  SELECT
    n.inserted, n.updated, n.deleted, n.unchanged, n.not_found,
    CASE
      WHEN n.violations > 0 THEN (SELECT LISTAGG(_record) FROM (SELECT c._violation || ' ' || c._file || ' ' || c._line || ' ' || REPLACE(LEFT(COALESCE(CAST(c."ID" AS VARCHAR), ''), 250), CHR(30), ' ') || CHR(30) AS _record
        FROM (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0) AS c WHERE c._violation IS NOT NULL ORDER BY c._file, c._line, c._violation LIMIT 100) AS first_rows)
    END AS violation
  FROM (
    SELECT
      COUNT(CASE WHEN _row_action IN ('insert') THEN 1 END) AS inserted,
      COUNT(CASE WHEN _row_action IN ('update') THEN 1 END) AS updated,
      0 AS deleted,
      COUNT(CASE WHEN _row_action IN ('keep') THEN 1 END) AS unchanged,
      0 AS not_found,
      COUNT(_violation) AS violations
    FROM (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0)
  ) AS n
) AS counts);
IF (LEFT(detail, 1) = '!') THEN detail := SUBSTR(detail, 2); RAISE halt; END IF;
counts := counts || detail;
IF (CAST(SPLIT_PART(detail, ' ', 1) AS INTEGER) + CAST(SPLIT_PART(detail, ' ', 2) AS INTEGER) + CAST(SPLIT_PART(detail, ' ', 3) AS INTEGER) > 0) THEN
  MERGE INTO "GOLDEN"."PET"."DOG" AS t USING (SELECT * FROM (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0) AS c WHERE c._row_action IN ('insert', 'update', 'delete')) AS c ON t."ID" = c."ID"
  WHEN MATCHED AND c._row_action = 'update' THEN UPDATE SET
    "NAME" = c."NAME",
    "AGE" = c."AGE",
    "KENNEL" = c."KENNEL",
    "VERSION" = c._version,
    "UPDATED" = CAST(:now AS TIMESTAMP_NTZ(6))
  WHEN NOT MATCHED AND c._row_action = 'insert' THEN INSERT ("ID", "NAME", "AGE", "KENNEL", "VERSION", "CREATED", "UPDATED")
    VALUES (c."ID", c."NAME", c."AGE", c."KENNEL", c._version, CAST(:now AS TIMESTAMP_NTZ(6)), CAST(:now AS TIMESTAMP_NTZ(6)));
written := SQLROWCOUNT;
IF (written < CAST(SPLIT_PART(detail, ' ', 1) AS INTEGER) + CAST(SPLIT_PART(detail, ' ', 2) AS INTEGER) + CAST(SPLIT_PART(detail, ' ', 3) AS INTEGER)) THEN ending := 'conflict'; RAISE halt; END IF;
END IF;
IF (CAST(SPLIT_PART(detail, ' ', 1) AS INTEGER) + CAST(SPLIT_PART(detail, ' ', 2) AS INTEGER) > 0) THEN
  INSERT INTO "GOLDEN"."PET_HISTORY"."DOG" ("ID", "VERSION", "CREATED", "UPDATED", "NAME", "AGE", "KENNEL", "_DELETED", "_TRANSACTION")
  SELECT t."ID", t."VERSION", t."CREATED", t."UPDATED", t."NAME", t."AGE", t."KENNEL", FALSE, 'upsert'
  FROM "GOLDEN"."PET"."DOG" AS t JOIN (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0) AS c ON c."ID" = t."ID"
  WHERE c._row_action IN ('insert', 'update');
END IF;
counts := counts || ';';

-- the ledger
step := NULL;
INSERT INTO "GOLDEN"."_DEPOT"."COMMITS" (target, ordinal, transaction_id, written_at, is_revert)
SELECT v.C0, n.FIRST_ORDINAL + v.C1, v.C2, CAST(:now AS TIMESTAMP_NTZ(6)), v.C3
FROM (VALUES ('pet.Dog', 0, 'upsert', false)) AS v (C0, C1, C2, C3), (SELECT GREATEST(COALESCE(MAX(ORDINAL), 0) + 1, DATEDIFF('MICROSECOND', CAST('1970-01-01' AS TIMESTAMP_NTZ), CAST(:now AS TIMESTAMP_NTZ(6)))) AS FIRST_ORDINAL FROM "GOLDEN"."_DEPOT"."COMMITS") AS n;
now := SYSDATE();
INSERT INTO "GOLDEN"."_DEPOT"."LEDGER" (TURN, ID, STATUS, MESSAGE, FINGERPRINT, RESULT, FOLLOW_UP, BRIEF, REVISION, FINISHED_AT, COUNTS)
SELECT (SELECT MAX(TURN) FROM "GOLDEN"."_DEPOT"."GATE"), e.ID, e.STATUS, e.MESSAGE, e.FINGERPRINT, e.RESULT, e.FOLLOW_UP, e.BRIEF = 'true', 0, COALESCE(e.FINISHED_AT, CAST(:now AS TIMESTAMP_NTZ(6))),
  IFF(e.FINISHED_AT IS NULL, SPLIT_PART(:counts, ';', CASE e.ID
    WHEN 'upsert' THEN 1 END), NULL)
FROM (
  SELECT IFF(v._input IN (2), v.C0, NULL) AS "ID", IFF(v._input IN (2), v.C1, NULL) AS "STATUS", IFF(v._input IN (2), v.C2, NULL) AS "MESSAGE", IFF(v._input IN (2), v.C3, NULL) AS "FINGERPRINT", IFF(v._input IN (2), v.C4, NULL) AS "RESULT", IFF(v._input IN (2), v.C5, NULL) AS "FOLLOW_UP", IFF(v._input IN (2), v.C6, NULL) AS "BRIEF", CAST(IFF(v._input IN (2), v.C7, NULL) AS TIMESTAMP_NTZ(6)) AS "FINISHED_AT", v._file, v._line
  FROM (SELECT CAST(GET(CELLS, 0) AS INTEGER) AS _input, CAST(GET(CELLS, 1) AS INTEGER) AS _file, CAST(GET(CELLS, 2) AS INTEGER) AS _line,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 3)) AS VARCHAR) AS C0,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 4)) AS VARCHAR) AS C1,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 5)) AS VARCHAR) AS C2,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 6)) AS VARCHAR) AS C3,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 7)) AS VARCHAR) AS C4,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 8)) AS VARCHAR) AS C5,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 9)) AS VARCHAR) AS C6,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 10)) AS VARCHAR) AS C7
    FROM "GOLDEN"."_DEPOT"."BOUND") AS v WHERE v._input IN (2)
) AS e;
DELETE FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID IN ('upsert');
COMMIT;
RETURN TO_JSON(OBJECT_CONSTRUCT('ending', 'committed', 'counts', counts, 'notes', notes, 'at', (RTRIM(RTRIM(TO_VARCHAR(now, 'YYYY-MM-DD"T"HH24:MI:SS.FF6'), '0'), '.') || 'Z')));
EXCEPTION
  WHEN halt THEN
    ROLLBACK;
    RETURN TO_JSON(OBJECT_CONSTRUCT('ending', COALESCE(ending, 'violated'), 'step', step, 'detail', detail));
  WHEN OTHER THEN
    ROLLBACK;
    RETURN TO_JSON(OBJECT_CONSTRUCT('ending', 'failed', 'step', step, 'detail', SQLERRM, 'code', SQLCODE, 'state', SQLSTATE));
END;
