import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { Token } from 'aws-cdk-lib';
import type { Action, Expect, Row } from './transaction-request';

/** Rows by schema name. */
export type Content = Readonly<Record<string, readonly Row[]>>;

/** Where a test runs. */
export interface DepotTestOptions {
  /** The `depot` program. @default $DEPOT_BIN, else the one on the PATH */
  readonly depot?: string;
  /** A Postgres in which to make the throwaway dataset. @default a private one, started for this run */
  readonly dsn?: string;
  /** An executor of the config in $DEPOT_CONFIG or ./depot.yaml, in place of `dsn`. */
  readonly executor?: string;
}

/** How a scenario runs a transaction, and what it expects of it. */
export interface TransactionOptions {
  /** The code with which it must fail. */
  readonly expectError?: string;
  /** The bad rows that the failure must list after its first. `message` is a part of the message. */
  readonly expectMore?: readonly { readonly line?: number; readonly column?: string; readonly message?: string }[];
  /** An entry for each action. A count that is left out is ignored. */
  readonly expectCounts?: readonly { readonly [count in keyof Expect]?: number }[];
  /** Rolls it back. */
  readonly dryRun?: boolean;
}

type Step = { setContent: Content } | ({ transaction: readonly Action[] } & TransactionOptions) | { check: Content };

/**
 * A scenario for `depot test`, which runs it in a throwaway dataset through the code that production uses.
 * Each method returns a new scenario, so tests can share a set-up.
 */
export class DepotTest {
  /** Starts a scenario on a package: a folder of YAML files, or one file. */
  static in(packagePath: string): DepotTest {
    return new DepotTest(path.resolve(packagePath), {}, []);
  }

  private constructor(
    private readonly packagePath: string,
    private readonly localFiles: Readonly<Record<string, string>>,
    private readonly steps: readonly Step[],
  ) {}

  /** Uses local files or folders in place of S3 URIs. */
  files(local: Readonly<Record<string, string>>): DepotTest {
    const absolute = Object.entries(local).map(([uri, file]) => [uri, path.resolve(file)] as const);
    return new DepotTest(this.packagePath, { ...this.localFiles, ...Object.fromEntries(absolute) }, this.steps);
  }

  /** Sets the rows of these schemas. */
  setContent(content: Content): DepotTest {
    return this.with({ setContent: content });
  }

  /** Runs the actions as one transaction. It must succeed, or else fail with the code `expectError`. */
  transaction(actions: readonly Action[], options: TransactionOptions = {}): DepotTest {
    return this.with({ transaction: actions, ...options });
  }

  /** Compares whole tables. Rows pair by id, and fields left out are ignored. */
  check(content: Content): DepotTest {
    return this.with({ check: content });
  }

  /** Runs the scenario, and rejects with the diff if a step fails. */
  async run({ depot = process.env.DEPOT_BIN ?? 'depot', dsn, executor }: DepotTestOptions = {}): Promise<void> {
    const scenarios = [{ name: 'DepotTest', files: this.localFiles, steps: this.steps }];
    const text = JSON.stringify({ package: this.packagePath, scenarios }, refuseTokens, 2);
    const folder = await mkdtemp(path.join(tmpdir(), 'depot-test-'));
    try {
      const file = path.join(folder, 'scenario.yaml');
      await writeFile(file, text);
      await runDepot(depot, [
        'test',
        ...(dsn ? ['--dsn', dsn] : []),
        ...(executor ? ['--executor', executor] : []),
        file,
      ]);
    } finally {
      await rm(folder, { recursive: true });
    }
  }

  private with(step: Step): DepotTest {
    return new DepotTest(this.packagePath, this.localFiles, [...this.steps, step]);
  }
}

function refuseTokens(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (Token.isUnresolved(this[key]) || Token.isUnresolved(key)) {
    throw new Error(
      `"${key}" holds a JsonPath value or another CDK token, which has no value in a test: pass a plain value`,
    );
  }
  return value;
}

// The error of execFile is not passed on, because it quotes the arguments and so the DSN.
function runDepot(depot: string, args: string[]): Promise<void> {
  return new Promise((resolve, reject) => {
    execFile(depot, args, { maxBuffer: Infinity }, (error, _stdout, stderr) => {
      if (!error) {
        resolve();
      } else if (error.code === 'ENOENT') {
        reject(new Error(`Cannot find ${depot}: install Depot, or set DEPOT_BIN to its path`));
      } else {
        reject(new Error(`depot test failed (${error.signal ?? error.code})\n${stderr}`));
      }
    });
  });
}
