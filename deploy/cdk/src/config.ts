import type { aws_ec2 as ec2, aws_ecs as ecs, aws_iam as iam, Duration } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import type { Action } from './transaction-request';

/** The worker's depot.yaml, as far as these constructs write it. */
export interface Config {
  readonly queue: { readonly url: string; readonly resultsUrl: string; readonly deadLetterUrl: string };
  readonly worker: WorkerConfig;
  readonly executors: Record<string, ExecutorConfig>;
  readonly locations: Record<string, LocationConfig>;
  readonly datasets: DatasetConfig[];
  readonly triggers: TriggerConfig[];
}

export interface WorkerConfig {
  readonly listen: string;
  readonly shutdownGrace: string;
  readonly concurrency?: number;
  readonly timeout?: string;
  readonly retention?: string;
}

export type ExecutorConfig =
  | { readonly type: 'postgres'; readonly dsn: string; readonly password?: string; readonly iamAuth?: boolean }
  | {
      readonly type: 'snowflake';
      readonly account: string;
      readonly user: string;
      readonly role?: string;
      readonly warehouse?: string;
      readonly privateKey?: string;
      readonly token?: string;
      readonly workloadIdentity?: 'AWS';
    };

export type LocationConfig =
  | {
      readonly type: 'postgres' | 'snowflake';
      readonly executor?: string;
      readonly dataLocations?: string[];
      readonly exportLocations?: string[];
      readonly stages?: Record<string, string>;
    }
  | { readonly type: 'composite'; readonly primary: string; readonly secondary: string };

export interface DatasetConfig {
  readonly id?: string;
  readonly name: string;
  readonly location: string;
  readonly package: string;
  readonly naming?: string;
  readonly sqlName?: string;
  readonly executors?: { readonly purposes: readonly string[]; readonly executor: string }[];
}

export interface TriggerConfig {
  readonly name: string;
  readonly bucket: string;
  readonly prefix?: string;
  readonly suffix?: string;
  readonly dataset: string;
  readonly actions: readonly Action[];
  readonly order?: string;
  readonly reconcile?: string;
  readonly filesExpireAfter?: string;
}

/** A duration as the config spells it. */
export function seconds(duration?: Duration): string | undefined {
  return duration && `${duration.toSeconds()}s`;
}

/** What executors, locations and datasets may ask of the workers that use them. */
export interface Host extends iam.IGrantable {
  /** Hands a secret to the workers, and returns the placeholder that stands for it in the config. */
  secret(secret: ecs.Secret): string;
  /** Copies a local file or package folder to the workers, and returns its path there. */
  ship(source: string): string;
  /** Gives the workers a file with this text, and returns its path there. */
  shipText(name: string, text: string): string;
  /** Opens the database's port to the workers, and holds their start until it is up. */
  reach(database: ec2.IConnectable & IConstruct): void;
}
