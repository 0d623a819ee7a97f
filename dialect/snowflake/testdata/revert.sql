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
CREATE OR REPLACE TEMPORARY TABLE "GOLDEN"."_DEPOT"."SNAPSHOT" AS SELECT * FROM (
  SELECT 0 AS _part, HASH(t."ID") AS C0, HASH(t."ID", t."VERSION", t."CREATED", t."UPDATED", t."NAME", t."AGE", t."KENNEL") AS C1
  FROM "GOLDEN"."PET"."DOG" AS t
) AS s LIMIT 0;
CREATE OR REPLACE TEMPORARY TABLE "GOLDEN"."_DEPOT"."CHANGES_0" (_step INTEGER, "ID" VARCHAR, "NAME" VARCHAR, "AGE" NUMBER(19,0), "KENNEL" VARCHAR, _row_action VARCHAR, _violation INTEGER, _file INTEGER, _line INTEGER, _version NUMBER(19,0));
BEGIN TRANSACTION;

-- the gate
UPDATE "GOLDEN"."_DEPOT"."GATE" SET TURN = TURN + 1;
ending := (SELECT CASE
    WHEN g.TURN <> (SELECT COALESCE(MAX(TURN), 0) + 1 FROM "GOLDEN"."_DEPOT"."LEDGER") THEN 'stale'
    WHEN g.FINGERPRINT LIKE 'deploying %' THEN 'deploying'
    WHEN g.FINGERPRINT <> '...' AND (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."DEPLOYMENTS" WHERE FINGERPRINT = '...') > 0 THEN 'superseded'
    WHEN (SELECT COUNT(*) FROM (SELECT * FROM "GOLDEN"."_DEPOT"."LEDGER" WHERE ID IN ('revert') QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY TURN DESC) = 1) AS e
      WHERE e.ID = 'revert' AND (e.FINISHED_AT >= CAST('...' AS TIMESTAMP_NTZ(6)) OR e.FOLLOW_UP IS NOT NULL) AND (e.STATUS = 'SUCCEEDED' OR e.MESSAGE = '...')) > 0 THEN 'replayed'
    WHEN g.FINGERPRINT <> '...' THEN 'not deployed'
    WHEN (SELECT COUNT(*) FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID IN ('revert') AND CANCEL) > 0 THEN 'cancelled'
  END FROM "GOLDEN"."_DEPOT"."GATE" AS g);
IF (ending IS NOT NULL) THEN RAISE halt; END IF;
now := SYSDATE();

-- what other writers may change, at one moment
step := 0;
INSERT INTO "GOLDEN"."_DEPOT"."SNAPSHOT"
  SELECT 0 AS _part, HASH(t."ID") AS C0, HASH(t."ID", t."VERSION", t."CREATED", t."UPDATED", t."NAME", t."AGE", t."KENNEL") AS C1
  FROM "GOLDEN"."PET"."DOG" AS t;

-- action 0: REVERT pet.Dog
step := 0;
INSERT INTO "GOLDEN"."_DEPOT"."CHANGES_0" (_step, "ID", "NAME", "AGE", "KENNEL", _row_action, _violation, _file, _line, _version)
WITH _input AS (
  SELECT
    r."ID" AS "id",
    r."NAME" AS "name",
    CAST(CASE WHEN r."AGE" BETWEEN -... AND ... THEN r."AGE" END AS NUMBER(19,0)) AS "age",
    r."KENNEL" AS "kennel",
    r."_DELETED" AS "_deleted",
    r."_changed" AS "_changed",
    r."AGE" IS NOT NULL AS _had_2,
    0 AS _file,
    0 AS _line
  FROM (SELECT v."ID", prior_row."NAME", prior_row."AGE", prior_row."KENNEL", COALESCE(prior_row."_DELETED", TRUE) AS "_DELETED",
    CASE
      WHEN v._before IS NULL AND v._had_before = 1 THEN TRUE
      WHEN (stored."ID" IS NULL) <> left_row."_DELETED" OR stored."ID" IS NOT NULL AND (stored."NAME" IS DISTINCT FROM left_row."NAME"
        OR stored."AGE" IS DISTINCT FROM left_row."AGE"
        OR stored."KENNEL" IS DISTINCT FROM left_row."KENNEL") THEN TRUE
      WHEN v._latest = v._last THEN FALSE
      ELSE latest."_TRANSACTION" NOT IN (SELECT c.transaction_id FROM "GOLDEN"."_DEPOT"."COMMITS" AS c WHERE c.target = 'pet.Dog' AND c.is_revert)
    END AS "_changed"
  FROM (
    SELECT u."ID", u._last, MAX(h."VERSION") AS _latest, MAX(CASE WHEN h."VERSION" < u._first THEN h."VERSION" END) AS _before,
      MAX(CASE WHEN h."VERSION" = u._first AND h."CREATED" <> h."UPDATED" THEN 1 ELSE 0 END) AS _had_before
    FROM (SELECT "ID", MIN("VERSION") AS _first, MAX("VERSION") AS _last FROM (
  SELECT h.* FROM "GOLDEN"."PET_HISTORY"."DOG" AS h
  JOIN (SELECT DISTINCT c.transaction_id, c.written_at FROM "GOLDEN"."_DEPOT"."COMMITS" AS c WHERE c.target = 'pet.Dog' AND c.transaction_id = 'upsert' AND c.written_at > (SELECT DATEADD('MICROSECOND', -1000, MAX(c.written_at)) FROM "GOLDEN"."_DEPOT"."COMMITS" AS c WHERE c.target = 'pet.Dog' AND c.transaction_id = 'upsert')) AS k ON k.transaction_id = h."_TRANSACTION" AND k.written_at = h."UPDATED"
    ) AS h GROUP BY "ID") AS u
    JOIN "GOLDEN"."PET_HISTORY"."DOG" AS h ON h."ID" = u."ID" GROUP BY u."ID", u._last
  ) AS v
  LEFT JOIN "GOLDEN"."PET_HISTORY"."DOG" AS prior_row ON prior_row."ID" = v."ID" AND prior_row."VERSION" = v._before
  LEFT JOIN "GOLDEN"."PET_HISTORY"."DOG" AS left_row ON left_row."ID" = v."ID" AND left_row."VERSION" = v._last
  LEFT JOIN "GOLDEN"."PET"."DOG" AS stored ON stored."ID" = v."ID"
  LEFT JOIN "GOLDEN"."PET_HISTORY"."DOG" AS latest ON latest."ID" = v."ID" AND latest."VERSION" = NULLIF(v._latest, v._last)) AS r
), _computed AS (
  SELECT
    NULLIF(i."id", '') AS "ID",
    i."name" AS "NAME",
    i."age" AS "AGE",
    i."kennel" AS "KENNEL",
    i."_changed" AS _changed,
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
      WHEN s._changed THEN 'keep'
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
      WHEN s."ID" IS NULL THEN 6
      WHEN s."NAME" IS NULL AND NOT s._marked THEN 7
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
  INSERT INTO "GOLDEN"."PET_HISTORY"."DOG" ("ID", "VERSION", "CREATED", "UPDATED", "NAME", "AGE", "KENNEL", "_DELETED", "_TRANSACTION")
  SELECT t."ID", c._version AS "VERSION", t."CREATED", CAST(:now AS TIMESTAMP_NTZ(6)) AS "UPDATED", t."NAME", t."AGE", t."KENNEL", TRUE, 'revert'
  FROM "GOLDEN"."PET"."DOG" AS t JOIN (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0) AS c ON c."ID" = t."ID"
  WHERE c._row_action IN ('delete');
END IF;
IF (CAST(SPLIT_PART(detail, ' ', 1) AS INTEGER) + CAST(SPLIT_PART(detail, ' ', 2) AS INTEGER) + CAST(SPLIT_PART(detail, ' ', 3) AS INTEGER) > 0) THEN
  MERGE INTO "GOLDEN"."PET"."DOG" AS t USING (SELECT * FROM (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0) AS c WHERE c._row_action IN ('insert', 'update', 'delete')
    AND NOT EXISTS (SELECT 1 FROM (SELECT * FROM "GOLDEN"."PET"."DOG" AS t WHERE HASH(t."ID", t."VERSION", t."CREATED", t."UPDATED", t."NAME", t."AGE", t."KENNEL") NOT IN (SELECT C1 FROM "GOLDEN"."_DEPOT"."SNAPSHOT" WHERE _part = 0)) AS t WHERE t."ID" = c."ID")) AS c ON t."ID" = c."ID"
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
  INSERT INTO "GOLDEN"."PET_HISTORY"."DOG" ("ID", "VERSION", "CREATED", "UPDATED", "NAME", "AGE", "KENNEL", "_DELETED", "_TRANSACTION")
  SELECT t."ID", t."VERSION", t."CREATED", t."UPDATED", t."NAME", t."AGE", t."KENNEL", FALSE, 'revert'
  FROM "GOLDEN"."PET"."DOG" AS t JOIN (SELECT * FROM "GOLDEN"."_DEPOT"."CHANGES_0" WHERE _step = 0) AS c ON c."ID" = t."ID"
  WHERE c._row_action IN ('insert', 'update');
END IF;
counts := counts || ';';

-- the ledger
step := NULL;
INSERT INTO "GOLDEN"."_DEPOT"."COMMITS" (target, ordinal, transaction_id, written_at, is_revert)
SELECT v.C0, n.FIRST_ORDINAL + v.C1, v.C2, CAST(:now AS TIMESTAMP_NTZ(6)), v.C3
FROM (VALUES ('pet.Dog', 0, 'revert', true)) AS v (C0, C1, C2, C3), (SELECT GREATEST(COALESCE(MAX(ORDINAL), 0) + 1, DATEDIFF('MICROSECOND', CAST('1970-01-01' AS TIMESTAMP_NTZ), CAST(:now AS TIMESTAMP_NTZ(6)))) AS FIRST_ORDINAL FROM "GOLDEN"."_DEPOT"."COMMITS") AS n;
now := SYSDATE();
INSERT INTO "GOLDEN"."_DEPOT"."LEDGER" (TURN, ID, STATUS, MESSAGE, FINGERPRINT, RESULT, FOLLOW_UP, BRIEF, REVISION, FINISHED_AT, COUNTS)
SELECT (SELECT MAX(TURN) FROM "GOLDEN"."_DEPOT"."GATE"), e.ID, e.STATUS, e.MESSAGE, e.FINGERPRINT, e.RESULT, e.FOLLOW_UP, e.BRIEF = 'true', 0, COALESCE(e.FINISHED_AT, CAST(:now AS TIMESTAMP_NTZ(6))),
  IFF(e.FINISHED_AT IS NULL, SPLIT_PART(:counts, ';', CASE e.ID
    WHEN 'revert' THEN 1 END), NULL)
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
DELETE FROM "GOLDEN"."_DEPOT"."MARKS" WHERE ID IN ('revert');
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
