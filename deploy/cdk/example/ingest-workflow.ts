import { aws_stepfunctions as sfn } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import type { IEnvironment } from '../src';
import { PetSchemaTransactions } from './pet-schema-transactions';

/** Where the workflow runs its transactions. */
export interface IngestWorkflowProps {
  /** An `Environment` of any stack in the app, or one from `Environment.fromAttributes`. */
  readonly environment: IEnvironment;
  /** The dataset's id or name. */
  readonly dataset: string;
}

/** Loads the dogs at the input's `locationUri`, and moves those that are ready into the store. */
export class IngestWorkflow extends Construct {
  readonly stateMachine: sfn.StateMachine;

  constructor(scope: Construct, id: string, { environment, dataset }: IngestWorkflowProps) {
    super(scope, id);
    const ingest = environment.runTransaction(this, 'Ingest dogs', {
      dataset,
      actions: PetSchemaTransactions.ingestDogs(sfn.JsonPath.stringAt('$.locationUri')),
      tags: { team: 'pets' },
    });
    const insert = environment.runTransaction(this, 'Insert ready dogs', {
      dataset,
      actions: PetSchemaTransactions.insertReady(),
      tags: { team: 'pets' },
      includeActionResults: true,
    });
    this.stateMachine = new sfn.StateMachine(this, 'Default', {
      definitionBody: sfn.DefinitionBody.fromChainable(ingest.next(insert)),
    });
  }
}
