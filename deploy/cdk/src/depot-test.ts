import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { pathAtLine } from './json-line';
import type { Package } from './package';
import { packageFile } from './package-file';
import type { Content, ScenarioFile, Step, StepOptions, TestDataset, TransactionOptions } from './scenario';
import { plainJson } from './token';
import type { Action } from './transaction-request';

/** Where a test runs. */
export interface DepotTestOptions {
  /** The `depot` program. @default $DEPOT_BIN, else the one on the PATH */
  readonly depot?: string;
  /** A Postgres in which to make the throwaway dataset. @default a private one, started for this run */
  readonly dsn?: string;
  /** An executor of the config in $DEPOT_CONFIG or ./depot.yaml, in place of `dsn`. */
  readonly executor?: string;
}

const SCENARIO = 'scenario.yaml';

/** Gives a scenario file its package or datasets, and writes what they need into the file's folder. */
type Subject = (folder: string) => Promise<Pick<ScenarioFile, 'package' | 'datasets'>>;

/**
 * A scenario for `depot test`, which runs it in a throwaway dataset through the code that production uses.
 * Each method returns a new scenario, so tests can share a set-up.
 */
export class DepotTest {
  /** Starts a scenario on a package: the schemas, or the path of a YAML file or a folder of them. */
  static in(schemas: string | Package): DepotTest {
    const locate = locator(schemas, 'package.yaml');
    return new DepotTest(async (folder) => ({ package: await locate(folder) }), {}, []);
  }

  /** Starts a scenario on several datasets. A step runs on the first, unless its `dataset` names another. */
  static inDatasets(datasets: readonly TestDataset[]): DepotTest {
    const placers = datasets.map((dataset, index) => {
      const locate = locator(dataset.package, `package${index}.yaml`);
      return async (folder: string) => ({ ...dataset, package: await locate(folder) });
    });
    return new DepotTest(
      async (folder) => ({ datasets: await Promise.all(placers.map((place) => place(folder))) }),
      {},
      [],
    );
  }

  private constructor(
    private readonly subject: Subject,
    private readonly localFiles: Readonly<Record<string, string>>,
    private readonly steps: readonly Step[],
  ) {}

  /** Uses local files or folders in place of S3 URIs. */
  files(local: Readonly<Record<string, string>>): DepotTest {
    const absolute = Object.entries(local).map(([uri, file]) => [uri, path.resolve(file)] as const);
    return new DepotTest(this.subject, { ...this.localFiles, ...Object.fromEntries(absolute) }, this.steps);
  }

  /** Sets the rows of these schemas. */
  setContent(content: Content, options: StepOptions = {}): DepotTest {
    return this.with({ setContent: content, ...options });
  }

  /** Runs the actions as one transaction. It must succeed, or else fail with the code `expectError`. */
  transaction(actions: readonly Action[], options: TransactionOptions = {}): DepotTest {
    return this.with({ transaction: actions, ...options });
  }

  /** Compares whole tables. Rows pair by id, and fields left out are ignored. */
  check(content: Content, options: StepOptions = {}): DepotTest {
    return this.with({ check: content, ...options });
  }

  /** Runs the scenario, and rejects with the diff if a step fails. */
  async run({ depot = process.env.DEPOT_BIN ?? 'depot', dsn, executor }: DepotTestOptions = {}): Promise<void> {
    const scenarios = [{ name: 'DepotTest', files: this.localFiles, steps: this.steps }];
    const folder = await mkdtemp(path.join(tmpdir(), 'depot-test-'));
    try {
      const file = path.join(folder, SCENARIO);
      const content: ScenarioFile = { ...(await this.subject(folder)), scenarios };
      await writeFile(file, plainJson(content, 'a test'));
      const args = ['test', ...(dsn ? ['--dsn', dsn] : []), ...(executor ? ['--executor', executor] : []), file];
      await runDepot(depot, args, (report) => withPlaces(report, folder));
    } finally {
      await rm(folder, { recursive: true });
    }
  }

  private with(step: Step): DepotTest {
    return new DepotTest(this.subject, this.localFiles, [...this.steps, step]);
  }
}

/** Returns a function that gives the package's path. It writes an object into the folder, as a file of this name. */
function locator(source: string | Package, name: string): (folder: string) => Promise<string> {
  if (typeof source === 'string') {
    const absolute = path.resolve(source);
    return () => Promise.resolve(absolute);
  }
  const text = packageFile(source);
  return async (folder) => {
    const file = path.join(folder, name);
    await writeFile(file, text);
    return file;
  };
}

/** Depot cites lines of the files in the folder, which the user never sees. This names the step or the key instead. */
function withPlaces(report: string, folder: string): string {
  const prefix = (folder + path.sep).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return report.replace(new RegExp(`${prefix}(\\w+\\.yaml):(\\d+)`, 'g'), (cited, name: string, line: string) => {
    const keys = pathAtLine(readFileSync(path.join(folder, name), 'utf8'), Number(line));
    const [, , list, index] = keys;
    if (name === SCENARIO && list === 'steps' && typeof index === 'number') {
      return `step ${index + 1}`;
    }
    return keys.map((key, at) => (typeof key === 'number' ? `[${key}]` : at > 0 ? `.${key}` : key)).join('') || cited;
  });
}

// The error of execFile is not passed on, because it quotes the arguments and so the DSN.
function runDepot(depot: string, args: string[], explain: (report: string) => string): Promise<void> {
  return new Promise((resolve, reject) => {
    execFile(depot, args, { maxBuffer: Infinity }, (error, _stdout, stderr) => {
      if (!error) {
        resolve();
      } else if (error.code === 'ENOENT') {
        reject(new Error(`Cannot find ${depot}: install Depot, or set DEPOT_BIN to its path`));
      } else {
        reject(new Error(`depot test failed (${error.signal ?? error.code})\n${explain(stderr)}`));
      }
    });
  });
}
