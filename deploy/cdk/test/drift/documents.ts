// The public types as the documents that they become. drift.test.ts compares each with its JSON Schema.
import type { DatasetProps, TriggerProps } from '../../src/dataset';
import type { Package as AnyPackage } from '../../src/package';

export type { ScenarioFile } from '../../src/scenario';
export type { Request } from '../../src/transaction-request';
export type { Result } from '../../src/transaction-result';

export type Package = AnyPackage<never>;

/** `addTrigger` takes the name as an argument, and is a method of the dataset. */
export type Trigger = TriggerProps & { name: string; dataset: string };

/** A package is shipped and becomes a path, and the id is called `datasetId`. */
export type DatasetConfig = Omit<DatasetProps, 'environment' | 'package' | 'datasetId'> & {
  package: Extract<DatasetProps['package'], string>;
  id?: DatasetProps['datasetId'];
};
