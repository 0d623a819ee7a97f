import type { Operation } from './transaction-request';

/** Why a transaction failed. In Step Functions it is the name of the error. */
export type ErrorCode =
  | 'INVALID_REQUEST'
  | 'INVALID_URI'
  | 'DATASET_NOT_FOUND'
  | 'SCHEMA_NOT_FOUND'
  | 'EXECUTOR_NOT_FOUND'
  | 'NOT_DEPLOYED'
  | 'LOCATION_NOT_ALLOWED'
  | 'NO_INPUT'
  | 'SOURCE_NOT_FOUND'
  | 'COLUMN_NOT_FOUND'
  | 'UNKNOWN_COLUMN'
  | 'DUPLICATE_ID'
  | 'NULL_ID'
  | 'INVALID_VALUE'
  | 'INVALID_FILE'
  | 'LIMIT_EXCEEDED'
  | 'ID_CONFLICT'
  | 'TOO_MANY_DELETES'
  | 'TOO_MANY_REJECTS'
  | 'CHECK_FAILED'
  | 'REVERT_CONFLICT'
  | 'EXPORT_EXISTS'
  | 'ACCESS_DENIED'
  | 'SQL_ERROR'
  | 'TIMEOUT'
  | 'RETRIES_EXHAUSTED'
  | 'INTERNAL';

/** How a transaction ended, or that it has not. */
export type Status = 'SUCCEEDED' | 'FAILED' | 'CANCELLED' | 'SKIPPED' | 'PENDING' | 'RUNNING';

/** A transaction's outcome: a step's output, a failed step's cause, or a message on the results queue. */
export interface Result extends Progress {
  readonly id: string;
  readonly dataset?: { readonly id: string; readonly name?: string };
  readonly status: Status;
  /** True if the transaction had already ended, and nothing ran. */
  readonly replayed: boolean;
  readonly executor?: string;
  readonly startedAt?: string;
  readonly finishedAt?: string;
  readonly tags?: Readonly<Record<string, string>>;
  readonly context?: unknown;
  /** Present if the request has `includeActionResults`, or is a dry run. */
  readonly actionResults?: readonly ActionResult[];
  readonly error?: Failure;
  /** Some of the schemas that the request names. Only a status has them. */
  readonly targets?: readonly string[];
  /** Some of the file URIs that the request names. Only a status has them. */
  readonly files?: readonly string[];
  /** True if the request asked for a dry run. Nothing was written. */
  readonly dryRun?: boolean;
  /** Some of the rows that a dry run would change. Only `depot run` asks for them. */
  readonly preview?: readonly RowChange[];
  /** Why the transaction was SKIPPED. */
  readonly reason?: string;
  /** True if parts were dropped to fit the channel. `depot status` has the whole result. */
  readonly truncated?: boolean;
}

/** The state of a transaction that is polled before its end. */
export interface Progress {
  readonly phase?: string;
  readonly attempt?: number;
  readonly worker?: string;
  /** Why the attempt before this one was given up. */
  readonly lastError?: string;
  /** A Postgres backend's pid, or a Snowflake query id. */
  readonly query?: string;
  /** The table, lock or session that holds the transaction up. */
  readonly waitingFor?: string;
  readonly cancelRequested?: boolean;
}

/** What one action did. */
export interface ActionResult {
  /** Null for an action over several schemas. */
  readonly target: string | null;
  readonly operation: `${Operation}`;
  readonly rowsAffected: number | null;
  readonly counts: Counts | null;
  /** Each schema's share of an action over several. */
  readonly targets?: readonly { readonly target: string; readonly rowsAffected: number; readonly counts: Counts }[];
  /** What EXPORT wrote. */
  readonly export?: { readonly rows: number; readonly files?: readonly string[] };
  /** Up to 20 of the source's columns that filled no property. */
  readonly ignoredColumns?: readonly string[];
}

/** Counts each source id once. */
export interface Counts {
  readonly inserted: number;
  readonly updated: number;
  readonly deleted: number;
  readonly unchanged: number;
  readonly notFound: number;
  /** The writes that a trigger or a rule of the table suppressed. Absent if 0. */
  readonly skipped?: number;
  /** The bad rows that were set aside. Absent if 0. */
  readonly rejected?: number;
}

/** What is wrong, and with which row if a row is the cause. */
export interface RowError {
  readonly message: string;
  readonly file?: string;
  /** Counts from 1. */
  readonly line?: number;
  /** The property. */
  readonly column?: string;
}

/** A failure that another attempt would not fix. */
export interface Failure extends RowError {
  readonly code: ErrorCode;
  /** Counts from 0. */
  readonly action?: number;
  /** The next bad rows of the same source. */
  readonly more?: readonly RowError[];
}

/** A row that a dry run would change. */
export interface RowChange {
  readonly action: number;
  readonly target: string;
  readonly before?: unknown;
  readonly after?: unknown;
}
