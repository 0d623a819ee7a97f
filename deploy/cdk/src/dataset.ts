import type { aws_s3 as s3, Duration } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { seconds } from './config';
import type { Environment } from './environment';
import type { Executor } from './executor';
import type { Location } from './location';
import type { Naming } from './naming';
import type { Package } from './package';
import { keyPrefix } from './s3-folder';
import { type Action, Format } from './transaction-request';

/** The kinds of work that a dataset can give to different executors. */
export enum DatasetExecutorPurpose {
  /** Every transaction without a ROLLUP action. */
  API = 'API',
  /** Creating and migrating tables. */
  DEPLOYMENT = 'DEPLOYMENT',
  /** A transaction with a ROLLUP action. */
  ROLLUP = 'ROLLUP',
}

/** An executor, and the work that it gets. */
export interface DatasetExecutor {
  readonly purposes: readonly DatasetExecutorPurpose[];
  readonly executor: Executor;
}

/** A dataset's place and schemas. */
export interface DatasetProps {
  readonly environment: Environment;
  /** The alias, such as `sample.source`. */
  readonly name: string;
  /** @default the name */
  readonly datasetId?: string;
  readonly location: Location;
  /** The schemas, or the path of a YAML file or a folder of them. A relative path starts where the CDK app runs. */
  readonly package: string | Package;
  /** @default UPPER_SNAKE on Snowflake, else LOWER_SNAKE */
  readonly naming?: Naming;
  /** The Postgres schema or the Snowflake database. @default derived from the name */
  readonly sqlName?: string;
  /** @default the location's executor, for every purpose */
  readonly executors?: readonly DatasetExecutor[];
}

/** The order in which a trigger's files take effect, however their events arrive. */
export enum TriggerOrder {
  /** By upload time, then name. */
  TIME = 'TIME',
  NAME = 'NAME',
  /** For files that never share ids. */
  NONE = 'NONE',
}

/** The objects that start a transaction, and its actions. */
export interface TriggerProps {
  readonly bucket: s3.IBucket;
  readonly prefix?: string;
  readonly suffix?: string;
  /** An action that needs a source and has none reads the object. */
  readonly actions: readonly Action[];
  /** @default TIME */
  readonly order?: TriggerOrder;
  /** How often workers list the prefix for uploads whose events were lost. Zero is never. @default 15 minutes */
  readonly reconcile?: Duration;
  /** For a DMS trigger: files older than this may vanish without meaning a reload. @default they never expire */
  readonly filesExpireAfter?: Duration;
}

/** A package of schemas on a location. Deploying the stack creates or migrates its tables; nothing ever drops them. */
export class Dataset extends Construct {
  readonly name: string;
  readonly datasetId: string;

  constructor(
    scope: Construct,
    id: string,
    private readonly props: DatasetProps,
  ) {
    super(scope, id);
    this.name = props.name;
    this.datasetId = props.datasetId ?? props.name;
    props.executors?.forEach(({ executor }) => props.location.checkExecutor(executor));
    props.environment.catalog.addDataset({ ...props });
  }

  /** Runs a transaction for each new object that matches. Of several triggers that match, the first one added runs. */
  addTrigger(name: string, trigger: TriggerProps): void {
    const { bucket, prefix, suffix, actions, order, reconcile, filesExpireAfter } = trigger;
    const { environment, location } = this.props;
    if (environment.queue.fifo) {
      throw new Error(`Trigger ${name} needs an environment without fifo, because S3 cannot notify a FIFO queue`);
    }
    // The grants on dataLocations are also what lets the workers list the prefix and read its versions.
    const readable = location.dataLocations.some(
      (folder) => folder.bucket.bucketName === bucket.bucketName && (prefix ?? '').startsWith(keyPrefix(folder)),
    );
    if (!readable) {
      throw new Error(
        `Trigger ${name} watches objects outside the dataLocations of location ${location.name}: add its folder there`,
      );
    }
    if (filesExpireAfter && !actions.some(({ format, locationUri }) => format === Format.DMS && !locationUri)) {
      throw new Error(`Trigger ${name} has filesExpireAfter, which is only for a DMS trigger`);
    }
    environment.catalog.addTrigger({
      name,
      bucket: bucket.bucketName,
      prefix,
      suffix,
      dataset: this.datasetId,
      actions,
      order,
      reconcile: seconds(reconcile),
      filesExpireAfter: seconds(filesExpireAfter),
    });
    environment.notifications.watch(bucket, { prefix: prefix ?? '', suffix: suffix ?? '' });
  }
}
