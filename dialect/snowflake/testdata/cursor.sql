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
    WHEN (SELECT COUNT(*) FROM (SELECT * FROM "GOLDEN"."_DEPOT"."LEDGER" WHERE ID IN ('cursor') QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY TURN DESC) = 1) AS e
      WHERE e.ID = 'cursor' AND (e.FINISHED_AT >= CAST('...' AS TIMESTAMP_NTZ(6)) OR e.FOLLOW_UP IS NOT NULL) AND (e.STATUS = 'SUCCEEDED' OR e.MESSAGE = '...')) > 0 THEN 'replayed'
    WHEN g.FINGERPRINT <> '...' THEN 'not deployed'
    WHEN (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID IN ('cursor') AND CANCEL) > 0 THEN 'cancelled'
    WHEN (SELECT COALESCE(MAX(PLACE), '') FROM "GOLDEN"."_DEPOT"."CURSORS" WHERE NAME = 'changes/golden/pet.Dog/copy') <> '' THEN 'overtaken'
  END FROM "GOLDEN"."_DEPOT"."GATE" AS g);
IF (ending IS NOT NULL) THEN RAISE halt; END IF;
now := SYSDATE();

-- action 0: MERGE pet.Copy
step := 0;
MERGE INTO "GOLDEN"."_DEPOT"."CURSORS" AS c USING (SELECT 'changes/golden/pet.Dog/copy' AS NAME, CAST(GREATEST(COALESCE((SELECT MAX(c.ordinal) FROM "GOLDEN"."_DEPOT"."COMMITS" AS c WHERE c.target = 'pet.Dog'), 0), 0) AS VARCHAR) AS PLACE) AS m ON c.NAME = m.NAME
WHEN MATCHED AND c.PLACE = '' THEN UPDATE SET PLACE = m.PLACE
WHEN NOT MATCHED THEN INSERT (NAME, PLACE) VALUES (m.NAME, m.PLACE);
INSERT INTO "GOLDEN"."_DEPOT"."CHANGES_0" (_step, "ID", "NAME", "AGE", "KENNEL", _row_action, _violation, _file, _line, _version)
WITH _input AS (
  SELECT
    r."ID" AS "id",
    r."NAME" AS "name",
    CAST(CASE WHEN r."AGE" BETWEEN -... AND ... THEN r."AGE" END AS NUMBER(19,0)) AS "age",
    r."KENNEL" AS "kennel",
    r."_DELETED" AS "_deleted",
    r."AGE" IS NOT NULL AS _had_2,
    0 AS _file,
    0 AS _line
  FROM (SELECT "ID", "VERSION", "CREATED", "UPDATED", "NAME", "AGE", "KENNEL", "_DELETED", "_TRANSACTION" FROM (
  SELECT h.*, ROW_NUMBER() OVER (PARTITION BY h."ID" ORDER BY h."VERSION" DESC) AS _rank FROM (
  SELECT h.* FROM "GOLDEN"."PET_HISTORY"."DOG" AS h
  LEFT JOIN (SELECT c.transaction_id, c.written_at FROM "GOLDEN"."_DEPOT"."COMMITS" AS c WHERE c.target = 'pet.Dog' AND c.ordinal > (SELECT CAST(MAX(PLACE) AS INTEGER) FROM "GOLDEN"."_DEPOT"."CURSORS" WHERE NAME = 'changes/golden/pet.Dog/copy') ) AS later
    ON later.transaction_id = h."_TRANSACTION" AND later.written_at = h."UPDATED"
  WHERE later.written_at IS NULL
  ) AS h
  ) AS h WHERE _rank = 1) AS r
), _computed AS (
  SELECT
    NULLIF(i."id", '') AS "ID",
    i."name" AS "NAME",
    i."age" AS "AGE",
    i."kennel" AS "KENNEL",
    COALESCE(i."_deleted", FALSE) AS _marked,
    CASE
      WHEN i._had_2 AND i."age" IS NULL AND NOT COALESCE(i."_deleted", FALSE) THEN 2
    END AS _violation,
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
      WHEN s._marked AND t."ID" IS NULL THEN 'not found'
      WHEN s._marked THEN 'delete'
      WHEN t."ID" IS NULL THEN 'insert'
      WHEN (s."NAME" IS DISTINCT FROM t."NAME"
        OR s."AGE" IS DISTINCT FROM t."AGE"
        OR s."KENNEL" IS DISTINCT FROM t."KENNEL") THEN 'update'
      ELSE 'keep'
    END AS _row_action,
    CASE
      WHEN s._violation IS NOT NULL THEN s._violation
      WHEN s."ID" IS NULL THEN 5
      WHEN s._rank > 1 THEN 6
    END AS _violation,
    t."VERSION" AS _stored_version
  FROM _ranked AS s
  LEFT JOIN "GOLDEN"."PET"."COPY" AS t ON t."ID" = s."ID"
), _changes AS (
  SELECT
    s.*,
    CASE WHEN s._row_action IN ('insert', 'update', 'delete') THEN GREATEST(COALESCE(s._stored_version, 0), COALESCE(h._last, 0)) + 1 END AS _version
  FROM _matched AS s
  LEFT JOIN (SELECT "ID", MAX("VERSION") AS _last FROM "GOLDEN"."PET_HISTORY"."COPY" WHERE "ID" IN (SELECT "ID" FROM _matched) GROUP BY "ID") AS h ON h."ID" = s."ID"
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
      COUNT(CASE WHEN _row_action IN ('delete') THEN 1 END) AS deleted,
      COUNT(CASE WHEN _row_action IN ('keep') THEN 1 END) AS unchanged,
      COUNT(CASE WHEN _row_action IN ('not found', 'tombstone', 'note deletion', 'erase only') THEN 1 END) AS not_found,
      COUNT(_violation) AS violations
    FROM (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0)
  ) AS n
) AS counts);
IF (LEFT(detail, 1) = '!') THEN detail := SUBSTR(detail, 2); RAISE halt; END IF;
counts := counts || detail;
IF (CAST(SPLIT_PART(detail, ' ', 3) AS INTEGER) > 0) THEN
  INSERT INTO "GOLDEN"."PET_HISTORY"."COPY" ("ID", "VERSION", "CREATED", "UPDATED", "NAME", "AGE", "KENNEL", "_DELETED", "_TRANSACTION")
  SELECT t."ID", c._version AS "VERSION", t."CREATED", CAST(:now AS TIMESTAMP_NTZ(6)) AS "UPDATED", t."NAME", t."AGE", t."KENNEL", TRUE, 'cursor'
  FROM "GOLDEN"."PET"."COPY" AS t JOIN (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0) AS c ON c."ID" = t."ID"
  WHERE c._row_action IN ('delete');
END IF;
IF (CAST(SPLIT_PART(detail, ' ', 1) AS INTEGER) + CAST(SPLIT_PART(detail, ' ', 2) AS INTEGER) + CAST(SPLIT_PART(detail, ' ', 3) AS INTEGER) > 0) THEN
  MERGE INTO "GOLDEN"."PET"."COPY" AS t USING (SELECT * FROM (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0) AS c WHERE c._row_action IN ('insert', 'update', 'delete')) AS c ON t."ID" = c."ID"
  WHEN MATCHED AND c._row_action = 'delete' THEN DELETE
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
  INSERT INTO "GOLDEN"."PET_HISTORY"."COPY" ("ID", "VERSION", "CREATED", "UPDATED", "NAME", "AGE", "KENNEL", "_DELETED", "_TRANSACTION")
  SELECT t."ID", t."VERSION", t."CREATED", t."UPDATED", t."NAME", t."AGE", t."KENNEL", FALSE, 'cursor'
  FROM "GOLDEN"."PET"."COPY" AS t JOIN (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0) AS c ON c."ID" = t."ID"
  WHERE c._row_action IN ('insert', 'update');
END IF;
counts := counts || ';';

-- the ledger
step := NULL;
INSERT INTO "GOLDEN"."_DEPOT"."COMMITS" (target, ordinal, transaction_id, written_at, is_revert)
SELECT v.C0, n.FIRST_ORDINAL + v.C1, v.C2, CAST(:now AS TIMESTAMP_NTZ(6)), v.C3
FROM (VALUES ('pet.Copy', 0, 'cursor', false)) AS v (C0, C1, C2, C3), (SELECT GREATEST(COALESCE(MAX(ORDINAL), 0) + 1, DATEDIFF('MICROSECOND', CAST('1970-01-01' AS TIMESTAMP_NTZ), CAST(:now AS TIMESTAMP_NTZ(6)))) AS FIRST_ORDINAL FROM "GOLDEN"."_DEPOT"."COMMITS") AS n;
now := SYSDATE();
INSERT INTO "GOLDEN"."_DEPOT"."LEDGER" (TURN, ID, STATUS, MESSAGE, FINGERPRINT, RESULT, FOLLOW_UP, BRIEF, REVISION, FINISHED_AT, COUNTS)
SELECT (SELECT MAX(TURN) FROM "GOLDEN"."_DEPOT"."GATE"), e.ID, e.STATUS, e.MESSAGE, e.FINGERPRINT, e.RESULT, e.FOLLOW_UP, e.BRIEF = 'true', 0, COALESCE(e.FINISHED_AT, CAST(:now AS TIMESTAMP_NTZ(6))),
  IFF(e.FINISHED_AT IS NULL, SPLIT_PART(:counts, ';', CASE e.ID
    WHEN 'cursor' THEN 1 END), NULL)
FROM (
  SELECT IFF(v._input IN (1), v.C0, NULL) AS "ID", IFF(v._input IN (1), v.C1, NULL) AS "STATUS", IFF(v._input IN (1), v.C2, NULL) AS "MESSAGE", IFF(v._input IN (1), v.C3, NULL) AS "FINGERPRINT", IFF(v._input IN (1), v.C4, NULL) AS "RESULT", IFF(v._input IN (1), v.C5, NULL) AS "FOLLOW_UP", IFF(v._input IN (1), v.C6, NULL) AS "BRIEF", CAST(IFF(v._input IN (1), v.C7, NULL) AS TIMESTAMP_NTZ(6)) AS "FINISHED_AT", v._file, v._line
  FROM (SELECT CAST(GET(CELLS, 0) AS INTEGER) AS _input, CAST(GET(CELLS, 1) AS INTEGER) AS _file, CAST(GET(CELLS, 2) AS INTEGER) AS _line,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 3)) AS VARCHAR) AS C0,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 4)) AS VARCHAR) AS C1,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 5)) AS VARCHAR) AS C2,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 6)) AS VARCHAR) AS C3,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 7)) AS VARCHAR) AS C4,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 8)) AS VARCHAR) AS C5,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 9)) AS VARCHAR) AS C6,
      CAST(STRIP_NULL_VALUE(GET(CELLS, 10)) AS VARCHAR) AS C7
    FROM "GOLDEN"."_DEPOT"."BOUND") AS v WHERE v._input IN (1)
) AS e;
DELETE FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID IN ('cursor');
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
