CREATE TABLE "golden"."pet_dog" (
  "id" text NOT NULL COLLATE "C",
  "version" bigint NOT NULL,
  "created" timestamptz NOT NULL,
  "updated" timestamptz NOT NULL,
  "name" text NOT NULL,
  "age" bigint,
  "kennel" text,
  PRIMARY KEY ("id")
) WITH (fillfactor = 90);

CREATE TABLE "golden"."pet_dog__history" (
  "id" text NOT NULL COLLATE "C",
  "version" bigint NOT NULL,
  "created" timestamptz NOT NULL,
  "updated" timestamptz NOT NULL,
  "name" text,
  "age" bigint,
  "kennel" text,
  "_deleted" boolean NOT NULL,
  "_transaction" text NOT NULL,
  PRIMARY KEY ("id", "version")
);

CREATE VIEW "golden"."pet_loud" AS
SELECT id, upper(name) AS name, age, kennel FROM "golden"."pet_dog";

COMMENT ON VIEW "golden"."pet_loud" IS 'Made by depot deploy';

CREATE TABLE "golden"."pet_by_kennel" (
  "kennel" text,
  "dogs" bigint,
  "years" bigint
);

ALTER TABLE "golden"."pet_by_kennel" REPLICA IDENTITY FULL;

CREATE TABLE "golden"."pet_copy" (
  "id" text NOT NULL COLLATE "C",
  "version" bigint NOT NULL,
  "created" timestamptz NOT NULL,
  "updated" timestamptz NOT NULL,
  "name" text,
  "age" bigint,
  "kennel" text,
  PRIMARY KEY ("id")
) WITH (fillfactor = 90);

CREATE TABLE "golden"."pet_copy__history" (
  "id" text NOT NULL COLLATE "C",
  "version" bigint NOT NULL,
  "created" timestamptz NOT NULL,
  "updated" timestamptz NOT NULL,
  "name" text,
  "age" bigint,
  "kennel" text,
  "_deleted" boolean NOT NULL,
  "_transaction" text NOT NULL,
  PRIMARY KEY ("id", "version")
);

CREATE TABLE "golden"."pet_visit" (
  "created" timestamptz NOT NULL,
  "note" text
);

ALTER TABLE "golden"."pet_visit" REPLICA IDENTITY FULL;
