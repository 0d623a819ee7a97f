import {
  aws_ec2 as ec2,
  aws_ecs as ecs,
  aws_rds as rds,
  aws_s3 as s3,
  CfnOutput,
  Stack,
  type StackProps,
} from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { Dataset, Environment, Executor, Location, TransactionRequest } from '../src';
import { IngestWorkflow } from './ingest-workflow';
import { PetSchemaTransactions } from './pet-schema-transactions';

/** Everything from an empty account to a loaded table: a network, Aurora, a bucket, Depot and a workflow. */
export class PetstoreStack extends Stack {
  readonly depot: Environment;

  constructor(scope: Construct, id: string, { image, ...props }: StackProps & { image: ecs.ContainerImage }) {
    super(scope, id, props);

    const vpc = new ec2.Vpc(this, 'Vpc', {
      maxAzs: 2,
      natGateways: 1,
      gatewayEndpoints: { S3: { service: ec2.GatewayVpcEndpointAwsService.S3 } }, // keeps bulk data off the NAT gateway's bill
    });
    const database = new rds.DatabaseCluster(this, 'Database', {
      vpc,
      engine: rds.DatabaseClusterEngine.auroraPostgres({ version: rds.AuroraPostgresEngineVersion.VER_17_7 }),
      writer: rds.ClusterInstance.serverlessV2('Writer'),
      defaultDatabaseName: 'shop',
      storageEncrypted: true,
    });
    const bucket = new s3.Bucket(this, 'Ingest', { enforceSSL: true });

    this.depot = new Environment(this, 'Depot', { environmentId: 'petstore', vpc, image });
    const location = Location.postgres('shop', {
      executor: Executor.rds('main', { database, databaseName: 'shop', secret: database.secret }),
      dataLocations: [{ bucket }],
    });
    const pets = new Dataset(this, 'Pets', {
      environment: this.depot,
      name: 'sample.source',
      location,
      package: PetSchemaTransactions.PACKAGE,
    });

    // A file dropped here is loaded with no workflow at all.
    pets.addTrigger('arrivals', {
      bucket,
      prefix: 'arrivals/',
      suffix: '.json',
      actions: [
        {
          operation: TransactionRequest.Operation.UPSERT,
          target: 'petstore.DogChange',
          format: TransactionRequest.Format.JSON,
        },
      ],
    });

    const workflow = new IngestWorkflow(this, 'Workflow', { environment: this.depot, dataset: pets.datasetId });

    new CfnOutput(this, 'Bucket', { value: bucket.bucketName });
    new CfnOutput(this, 'WorkflowArn', { value: workflow.stateMachine.stateMachineArn });
    new CfnOutput(this, 'TransactionsApiArn', { value: this.depot.transactionsApi.stateMachineArn });
    new CfnOutput(this, 'ResultsUrl', { value: this.depot.resultsQueue.queueUrl });
    new CfnOutput(this, 'LogGroup', { value: this.depot.logGroup.logGroupName });
  }
}
