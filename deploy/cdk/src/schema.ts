// The entry point `depot-cdk/schema`. Nothing that it imports may import aws-cdk-lib or constructs, even for a type.
export { DepotTest } from './depot-test';
export type { DepotTestOptions } from './depot-test';
export { Naming } from './naming';
export { definePackage } from './package';
export type { Package, Properties, Property, PropertyType, Schema } from './package';
export type { Content, ExpectedRow, StepOptions, TestDataset, TransactionOptions } from './scenario';
export type { Resolvable } from './token';
export * as TransactionRequest from './transaction-request';
export * as TransactionResult from './transaction-result';
