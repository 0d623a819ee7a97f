import type { Naming } from './naming';
import type { Package } from './package';
import type { Action, Row } from './transaction-request';
import type { Counts, ErrorCode } from './transaction-result';

/** Rows by schema name. */
export type Content = Readonly<Record<string, readonly Row[]>>;

/** A package under the name by which actions and other packages know it. */
export interface TestDataset<Source = string | Package> {
  readonly name: string;
  /** @default the name */
  readonly id?: string;
  /** The schemas, or the path of a YAML file or a folder of them. */
  readonly package: Source;
  readonly naming?: Naming;
}

/** Where a step runs. */
export interface StepOptions {
  /** One of the datasets of `DepotTest.inDatasets`. @default the first */
  readonly dataset?: string;
}

/** A bad row. A field that is left out is ignored. */
export interface ExpectedRow {
  readonly line?: number;
  readonly column?: string;
  /** A part of the message. */
  readonly message?: string;
}

/** How a scenario runs a transaction, and what it expects of it. */
export interface TransactionOptions extends StepOptions {
  /** The transaction's id, for a later REVERT. */
  readonly id?: string;
  /** The code with which it must fail. */
  readonly expectError?: ErrorCode | (string & {});
  /** The bad rows that the failure must list after its first, in order. */
  readonly expectMore?: readonly ExpectedRow[];
  /** An entry for each action. A count that is left out is ignored. */
  readonly expectCounts?: readonly Partial<Counts>[];
  /** The rows that it must store as rejects, in order. */
  readonly expectRejects?: readonly ExpectedRow[];
  /** Rolls it back. */
  readonly dryRun?: boolean;
}

/** One thing that a scenario does. */
export type Step =
  | (StepOptions & { readonly setContent: Content })
  | (TransactionOptions & { readonly transaction: readonly Action[] })
  | (StepOptions & { readonly check: Content });

/** The file that `depot test` reads. */
export interface ScenarioFile {
  readonly package?: string;
  readonly datasets?: readonly TestDataset<string>[];
  readonly scenarios: readonly {
    readonly name: string;
    readonly files?: Readonly<Record<string, string>>;
    readonly steps: readonly Step[];
  }[];
}
