import type { Resolvable } from './token';

/** A JSON value. A `Resolvable` is what `JsonPath.objectAt` returns. */
export type Value = string | number | boolean | null | Resolvable | readonly Value[] | Row;

/** A row, or the arguments of a query or procedure. Write an integer above 2^53 as a string. */
export interface Row {
  readonly [name: string]: Value | undefined;
}

/** What an action does. */
export enum Operation {
  /** Inserts new ids and replaces existing rows whole. */
  UPSERT = 'UPSERT',
  /** Inserts new ids and leaves existing rows alone. */
  INSERT_IGNORE = 'INSERT_IGNORE',
  /** Changes the given properties of existing rows. */
  PATCH = 'PATCH',
  /** Deletes the source's ids. */
  DELETE = 'DELETE',
  /** Appends to a record schema. */
  INSERT_RECORD = 'INSERT_RECORD',
  /** Upserts, and deletes the rows marked `_deleted`. */
  MERGE = 'MERGE',
  /** Folds a change log: the highest version of each id wins. */
  ROLLUP = 'ROLLUP',
  /** Refills a materialized view. */
  REFRESH = 'REFRESH',
  /** Runs a procedure. */
  CALL = 'CALL',
  /** Writes the source to files. */
  EXPORT = 'EXPORT',
  /** Fails the transaction if the source has more than `maxRows` rows. */
  ASSERT = 'ASSERT',
  /** Restores the rows that an earlier transaction changed. */
  REVERT = 'REVERT',
  /** Deletes the source's ids, and removes their values from history. */
  ERASE = 'ERASE',
}

/** How a file encodes its rows. */
export enum Format {
  JSON = 'JSON',
  CSV = 'CSV',
  PARQUET = 'PARQUET',
  AVRO = 'AVRO',
  XLSX = 'XLSX',
  DMS = 'DMS',
}

/** How files lie under `locationUri`. */
export enum PathFormat {
  EXPLICIT = 'EXPLICIT',
  DIRECT = 'DIRECT',
  SCHEMA = 'SCHEMA',
  DATASET_SCHEMA = 'DATASET_SCHEMA',
}

/** The codec of exported files. */
export enum Compression {
  NONE = 'NONE',
  GZIP = 'GZIP',
  ZSTD = 'ZSTD',
}

/** Whether 03/04/2024 is in April or in March. */
export enum DateOrder {
  DMY = 'DMY',
  MDY = 'MDY',
}

/** A member of an enum, or any string, which is the type of a `JsonPath` value. The `& {}` keeps editors' suggestions. */
type OrPath<Name extends string> = Name | (string & {});

/** A list of actions on one dataset, to take effect together and once. */
export interface Request {
  /** Unique within the dataset. @default the message's id */
  readonly id?: string;
  /** The dataset's id or name. */
  readonly dataset: string | { readonly id: string };
  readonly actions: readonly Action[];
  /** Kept in the ledger, and set as Snowflake's QUERY_TAG. */
  readonly tags?: Readonly<Record<string, string>>;
  /** Comes back in the result. */
  readonly context?: Value;
  /** Adds each action's counts to the result. @default false */
  readonly includeActionResults?: boolean;
  /** Does all the work and rolls back. It fails only if a real run would. @default false */
  readonly dryRun?: boolean;
  /** The Step Functions task that waits for the result. */
  readonly taskToken?: string;
}

/**
 * One bulk operation. In `runTransaction`, any string in it may be a `JsonPath` value. An option that is a choice of
 * words, such as `duplicates`, takes `JsonPath.objectAt`, so that a misspelt word does not compile.
 */
export interface Action {
  readonly operation: OrPath<Operation>;
  /** The schema to write, or the procedure to call. */
  readonly target?: string;

  /** A file, a folder or a table to read, or the folder that EXPORT writes. */
  readonly locationUri?: string;
  /** A schema to read. */
  readonly source?: string;
  /** The dataset that `source` belongs to, if it is another. */
  readonly sourceDatasetId?: string;
  /** One of the source's named queries. */
  readonly query?: string;
  readonly arguments?: Row | Resolvable;
  /** Rows in the message itself. */
  readonly data?: readonly (Row | Resolvable)[] | Resolvable;
  /** For a property, the source column to read it from. */
  readonly columnMapping?: Readonly<Record<string, string>>;
  /** Turns NO_INPUT into an action over no rows. */
  readonly allowEmpty?: boolean;
  /** What a source's column does if it fills no property. @default REPORT */
  readonly extraColumns?: 'REPORT' | 'IGNORE' | 'FAIL' | Resolvable;

  readonly format?: OrPath<Format>;
  readonly pathFormat?: OrPath<PathFormat>;
  /** Keeps only the files whose names end with this. */
  readonly inputSuffix?: string;
  /** Keeps only the files whose path below the folder matches this regular expression. */
  readonly inputPattern?: string;
  /** The columns of a CSV file that has no header. */
  readonly columnOrder?: readonly string[];
  readonly formatOptions?: FormatOptions;

  /** Makes MERGE delete the target's rows that the source lacks. */
  readonly deleteMissing?: boolean;
  /** Limits `deleteMissing` to one of the target's named queries, or gives DELETE and ERASE their rows. */
  readonly scope?: { readonly query: string; readonly arguments?: Row | Resolvable };
  /** The share of the rows in scope that `deleteMissing` may delete. @default 20 */
  readonly maxDeletePercent?: number;

  readonly exportOptions?: ExportOptions;

  /** Sets bad rows aside, up to these limits, and loads the rest. */
  readonly rejects?: RejectLimits;
  /** Fails the transaction unless the action's counts are in these ranges. */
  readonly expect?: Expect;
  /** The most rows that the source of an ASSERT may have. @default 0 */
  readonly maxRows?: number;

  /** `LAST` keeps the last row of each id. @default FAIL */
  readonly duplicates?: 'FAIL' | 'LAST' | Resolvable;
  /** Marks a source's row as a deletion. Without `in`, any value but null does. */
  readonly deletedWhen?: { readonly column: string; readonly in?: readonly (string | number | boolean)[] };
  /** Reads only what is new since a transaction with this name last committed. */
  readonly cursor?: string;
  /** The id of the one that REVERT undoes. */
  readonly transaction?: string;
  /** Lets REVERT leave alone the rows that have changed since. */
  readonly skipChanged?: boolean;
}

/** How many rows may be set aside. Give one limit or both; each must hold. */
export interface RejectLimits {
  /** For the whole action. */
  readonly max?: number;
  /** For each table that the action writes. */
  readonly maxPercent?: number;
}

/** The range in which each count must lie. */
export interface Expect {
  readonly inserted?: Range;
  readonly updated?: Range;
  readonly deleted?: Range;
  readonly unchanged?: Range;
  readonly notFound?: Range;
  readonly skipped?: Range;
  readonly rejected?: Range;
}

/** It includes its ends, and either may be left out. */
export interface Range {
  readonly min?: number;
  readonly max?: number;
}

/** How to read what is ambiguous in a file. */
export interface FormatOptions {
  readonly delimiter?: string;
  /** Such as `windows-1252`. */
  readonly encoding?: string;
  /** The bare fields that stand for null, beside the empty one. */
  readonly null?: string | readonly string[];
  /** A backslash, if that escapes a quote in a CSV field. */
  readonly escape?: string;
  /** `NONE` if a CSV file quotes no field. */
  readonly quote?: 'NONE' | Resolvable;
  /** How many rows at the end of a file are not data. */
  readonly footerRows?: number;
  /** The one to read of a workbook. @default the first that is visible */
  readonly sheet?: string;
  /** The dotted path of the array that holds a JSON document's rows. */
  readonly rows?: string;
  /** How text spells bytes. */
  readonly binary?: 'HEX' | 'BASE64' | Resolvable;
  /** Reads a number as a time since 1970. */
  readonly epochUnit?: 'SECONDS' | 'MILLIS' | 'MICROS' | 'NANOS' | Resolvable;
  /** That of the times that have none, such as `Europe/Oslo`. @default UTC */
  readonly timeZone?: string;
  /** Rounds a number to its decimal's scale, in place of refusing it. */
  readonly round?: boolean;
  readonly dateOrder?: OrPath<DateOrder>;
  readonly decimalSeparator?: string;
}

/** Shapes the files that EXPORT writes. */
export interface ExportOptions {
  /** @default true */
  readonly includeHeader?: boolean;
  readonly compression?: OrPath<Compression>;
  /** The size in bytes at which a new file is started. */
  readonly maxFileSize?: number;
  /** CSV for Excel: a byte-order mark, and no text that reads as a formula. */
  readonly spreadsheet?: boolean;
  /** Puts the rows in a `name=value` folder for each of these columns. */
  readonly partitionColumns?: readonly string[];
  /** Replaces the files of an earlier export to the same folder. */
  readonly overwrite?: boolean;
}
