import './peers';

export type { Alarms } from './alarms';
export { Dataset, DatasetExecutorPurpose, TriggerOrder } from './dataset';
export type { DatasetExecutor, DatasetProps, TriggerProps } from './dataset';
export { Environment } from './environment';
export type { EnvironmentProps } from './environment';
export type { EnvironmentAttributes, IEnvironment } from './environment-base';
export { Executor } from './executor';
export type { PostgresExecutorProps, RdsExecutorProps, SnowflakeExecutorProps } from './executor';
export { Location } from './location';
export type { CompositeLocationProps, LocationProps, SnowflakeLocationProps } from './location';
export { RunTransaction } from './run-transaction';
export type { RunTransactionProps } from './run-transaction';
export type { S3Folder } from './s3-folder';
export * from './schema';
