import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import * as path from 'node:path';
import { test } from 'node:test';
import { rootCertificates } from 'node:tls';
import {
  App,
  aws_ec2 as ec2,
  aws_rds as rds,
  aws_s3 as s3,
  aws_secretsmanager as secretsmanager,
  aws_sns as sns,
  Duration,
  Stack,
} from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { PetSchemaTransactions } from '../example/pet-schema-transactions';
import { Dataset, DatasetExecutorPurpose, Executor, Location, Naming, TransactionRequest, TriggerOrder } from '../src';
import type { Config } from '../src/config';
import { confine, selfSigned } from './servers';
import { DEPOT, env, newEnvironment, scratch, Synthesized } from './synthesized';

const { Compression, DateOrder, Format, Operation, PathFormat } = TransactionRequest;

const fromFiles = {
  operation: Operation.MERGE,
  target: 'petstore.DogChange',
  locationUri: 's3://ingest/dogs/',
  columnMapping: { name: 'Dog "name"' },
  format: Format.CSV,
  pathFormat: PathFormat.DATASET_SCHEMA,
  inputSuffix: '.csv',
  inputPattern: '^day\\d+$',
  columnOrder: ['id', 'Dog "name"', 'age', 'status'],
  formatOptions: {
    delimiter: '\t',
    encoding: 'windows-1252',
    null: 'NA',
    dateOrder: DateOrder.DMY,
    decimalSeparator: ',',
  },
  deleteMissing: true,
  scope: { query: 'withStatus', arguments: { inputStatus: 'new' } },
  maxDeletePercent: 50,
};
const fromSchema = {
  operation: Operation.UPSERT,
  target: 'petstore.Dog',
  source: 'petstore.DogChange',
  sourceDatasetId: 'tiered',
  query: 'withStatus',
  arguments: { inputStatus: 'ready' },
};
const inline = {
  operation: Operation.PATCH,
  target: 'petstore.Dog',
  data: [{ id: 'd1', age: null }],
  allowEmpty: true,
  extraColumns: 'FAIL' as const,
  rejects: { max: 10, maxPercent: 1 },
  expect: { updated: { min: 0, max: 1 } },
};
const check = { operation: Operation.ASSERT, source: 'petstore.Dog', maxRows: 100 };
const events = {
  operation: Operation.MERGE,
  target: 'petstore.Dog',
  locationUri: 's3://ingest/dogs/events/',
  format: Format.JSON,
  duplicates: 'LAST' as const,
  deletedWhen: { column: 'op', in: ['d', 1, true] },
  cursor: 'events',
};
const undo = { operation: Operation.REVERT, transaction: 'nightly', skipChanged: true };
const toFiles = {
  operation: Operation.EXPORT,
  source: 'petstore.Dog',
  locationUri: 's3://ingest/out/',
  format: Format.CSV,
  exportOptions: {
    includeHeader: false,
    compression: Compression.ZSTD,
    maxFileSize: 1e6,
    spreadsheet: true,
    overwrite: true,
    partitionColumns: ['age'],
  },
};
// The compiler sees that these actions use every field, and depot that it knows them all.
const actions = [fromFiles, fromSchema, inline, check, events, undo, toFiles];
const fields = { ...fromFiles, ...fromSchema, ...inline, ...check, ...events, ...undo, ...toFiles };
void (fields satisfies Required<TransactionRequest.Action>);
const changes = [{ operation: Operation.MERGE, target: 'petstore.Dog', format: Format.DMS }];

/** An environment with every kind of executor and location. */
function everything() {
  const topic = sns.Topic.fromTopicArn(new Stack(), 'Topic', `arn:aws:sns:${env.region}:${env.account}:pager`);
  const { stack, vpc, depot, dataset } = newEnvironment({
    alarmTopic: topic,
    concurrency: 4,
    timeout: Duration.hours(1),
    retention: Duration.days(60),
    maxWorkers: 9,
  });
  const engine = rds.DatabaseClusterEngine.auroraPostgres({ version: rds.AuroraPostgresEngineVersion.VER_17_7 });
  const database = new rds.DatabaseCluster(stack, 'Database', {
    vpc,
    engine,
    writer: rds.ClusterInstance.serverlessV2('Writer'),
    storageEncrypted: true,
  });
  const bucket = new s3.Bucket(stack, 'Ingest');
  const secret = (id: string) => new secretsmanager.Secret(stack, id);
  const caBundle = path.join(scratch(), 'rds bundle.pem');
  writeFileSync(caBundle, rootCertificates[0]!);

  const shop = Location.postgres('shop', {
    executor: Executor.rds('main', { database, databaseName: 'shop', iamUser: 'loader', caBundle }),
    dataLocations: [{ bucket, prefix: 'dogs' }],
    exportLocations: [{ bucket, prefix: 'out/' }],
  });
  const analytics = Location.snowflake('analytics', {
    executor: Executor.snowflake('flake', {
      account: 'ab123',
      user: 'DEPOT',
      warehouse: 'LOAD_WH',
      privateKey: secret('Key'),
    }),
    dataLocations: [{ bucket, prefix: 'dogs' }],
    stages: [{ bucket, prefix: 'dogs/big', stage: 'OPS.PUBLIC.BIG_FILES' }],
  });
  const { ROLLUP, DEPLOYMENT } = DatasetExecutorPurpose;
  const shared = { environment: depot, package: PetSchemaTransactions.PACKAGE };
  const pets = new Dataset(stack, 'Pets', {
    ...shared,
    name: 'sample.source',
    datasetId: '282d8404e895',
    location: shop,
    naming: Naming.AS_SPECIFIED,
    sqlName: 'pets',
    executors: [
      { purposes: [ROLLUP], executor: Executor.postgres('heavy', { dsn: secret('Dsn') }) },
      {
        purposes: [DEPLOYMENT],
        executor: Executor.rds('owner', { database, databaseName: 'shop', secret: database.secret }),
      },
    ],
  });
  pets.addTrigger('changes', { bucket, prefix: 'dogs/dms/', actions: changes, filesExpireAfter: Duration.days(7) });
  pets.addTrigger('dogs', {
    bucket,
    prefix: 'dogs/',
    actions,
    order: TriggerOrder.NAME,
    reconcile: Duration.minutes(5),
  });
  new Dataset(stack, 'Reports', {
    ...shared,
    name: 'reports',
    package: path.join(PetSchemaTransactions.PACKAGE, 'petstore.yaml'),
    location: analytics,
    executors: [
      {
        purposes: [ROLLUP],
        executor: Executor.snowflake('token', { account: 'ab123', user: 'BIG', token: secret('Token') }),
      },
      { purposes: [DEPLOYMENT], executor: Executor.snowflake('identity', { account: 'ab123', user: 'OWNER' }) },
    ],
  });
  dataset('tiered', Location.composite('tiered', { primary: shop, secondary: analytics }));
  return new Synthesized(stack);
}

const synthesized = everything();
const config = JSON.parse(synthesized.setup().CONFIG!) as Config;

test('depot accepts the config and the packages', () => {
  confine('http://127.0.0.1:1');
  const outdir = path.dirname(synthesized.bundles()[0]!.file);
  const aws = 'aws() { cat "$outdir/asset.${3##*/}"; }';
  const file = synthesized.unpack({ ...process.env, outdir }, selfSigned(scratch()), aws);
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const values: Record<string, string> = {
    'Key.Ref': String(privateKey.export({ type: 'pkcs8', format: 'pem' })),
    'Dsn.Ref': 'postgres://127.0.0.1:1/shop',
  };
  const secrets = synthesized
    .container('worker')
    .Secrets!.map(({ Name, ValueFrom }) => [Name, values[ValueFrom] ?? 'secret'] as const);
  const { status, stdout, stderr } = spawnSync(DEPOT, ['check', '--offline', '--config', file], {
    encoding: 'utf8',
    env: { ...process.env, ...Object.fromEntries(secrets) },
  });
  assert.equal(status, 0, stdout + stderr);
});

test('the config says what the constructs say', () => {
  assert.deepEqual(config.worker, {
    listen: '0.0.0.0:9464',
    shutdownGrace: '105s',
    concurrency: 4,
    timeout: '3600s',
    retention: '5184000s',
  });
  assert.deepEqual(config.executors.main, {
    type: 'postgres',
    dsn: "host=127.0.0.1 port=1 dbname='shop' user='loader' sslmode=verify-full sslrootcert='/etc/depot/files0/rds bundle.pem'",
    iamAuth: true,
  });
  assert.deepEqual(config.locations.shop, {
    type: 'postgres',
    executor: 'main',
    dataLocations: ['s3://ingest/dogs/'],
    exportLocations: ['s3://ingest/out/'],
  });
  assert.deepEqual(config.triggers, [
    {
      name: 'changes',
      bucket: 'ingest',
      prefix: 'dogs/dms/',
      dataset: '282d8404e895',
      actions: changes,
      filesExpireAfter: '604800s',
    },
    {
      name: 'dogs',
      bucket: 'ingest',
      prefix: 'dogs/',
      dataset: '282d8404e895',
      actions,
      order: 'NAME',
      reconcile: '300s',
    },
  ]);
});

test("an RDS executor verifies the server against the image's bundle for the stack's partition", () => {
  const { dsn } = config.executors.owner as { dsn: string };
  assert.match(dsn, / sslmode=verify-full sslrootcert='\/etc\/ssl\/rds\/aws\.pem'$/);
  const tasks = JSON.stringify(synthesized.template.findResources('AWS::ECS::TaskDefinition'));
  assert.ok(tasks.includes('/etc/ssl/rds/",{"Ref":"AWS::Partition"},".pem'));

  const dockerfile = readFileSync(path.join(__dirname, '../../../Dockerfile'), 'utf8');
  assert.match(dockerfile, /^COPY --from=build \/rds-ca \/etc\/ssl\/rds$/m);
  const partitions = [...dockerfile.matchAll(/^ADD https:\S+ \/rds-ca\/(\S+)\.pem$/gm)].map(([, name]) => name);
  assert.deepEqual(partitions, ['aws', 'aws-us-gov', 'aws-cn']);
});

test('ECS hands each secret to the worker, and the config holds only its name', () => {
  const sources = new Map(
    synthesized.container('worker').Secrets!.map(({ Name, ValueFrom }) => [`\${${Name}}`, ValueFrom]),
  );
  const { heavy, owner, flake, token } = config.executors as Record<string, Record<string, string>>;
  assert.deepEqual(
    [heavy!.dsn, owner!.password, flake!.privateKey, token!.token].map((placeholder) => sources.get(placeholder!)),
    ['Dsn.Ref', 'DatabaseSecretAttachment.Ref:password::', 'Key.Ref', 'Token.Ref'],
  );
  assert.doesNotMatch(JSON.stringify(synthesized.resources('AWS::ECS::TaskDefinition')), /resolve:secretsmanager/);
});

test("the workers' role has these permissions and no others", () => {
  type Statement = { Action: string | string[]; Resource: string | string[] };
  const [policy] = synthesized.resources<{ PolicyDocument: { Statement: Statement[] } }>(
    'AWS::IAM::Policy',
    'DepotTaskDefinitionTaskRole',
  );
  const permissions: Record<string, string[]> = {};
  for (const { Action, Resource } of policy!.PolicyDocument.Statement) {
    const resource = String(Resource).split(':').at(-1)!;
    permissions[resource] = [...(permissions[resource] ?? []), ...[Action].flat()].sort();
  }
  assert.deepEqual(permissions, {
    DepotRequests: [
      'sqs:ChangeMessageVisibility',
      'sqs:DeleteMessage',
      'sqs:GetQueueAttributes',
      'sqs:ReceiveMessage',
      'sqs:SendMessage',
    ],
    DepotResults: ['sqs:GetQueueAttributes', 'sqs:SendMessage'],
    DepotDeadLetters: ['sqs:GetQueueAttributes', 'sqs:SendMessage'],
    '*': ['states:SendTaskFailure', 'states:SendTaskHeartbeat', 'states:SendTaskSuccess'],
    ingest: ['s3:ListBucket'],
    'ingest/dogs/*': ['s3:GetObject', 's3:GetObjectVersion'],
    'ingest/out/*': ['s3:AbortMultipartUpload', 's3:DeleteObject', 's3:GetObject', 's3:PutObject'],
    'Database.DBClusterResourceId/loader': ['rds-db:connect'],
    'cdk-hnb659fds-assets-123456789012-us-east-1/*.depot-files': ['s3:GetObject'],
  });
});

test('requests have a dead-letter queue and a state machine', () => {
  const [requests] = synthesized.resources<{ RedrivePolicy: { deadLetterTargetArn: string } }>(
    'AWS::SQS::Queue',
    'DepotRequests',
  );
  assert.match(requests!.RedrivePolicy.deadLetterTargetArn, /:DepotDeadLetters$/);
  synthesized.template.allResourcesProperties('AWS::SQS::Queue', {
    SqsManagedSseEnabled: true,
    MessageRetentionPeriod: 1209600,
  });
  synthesized.template.hasResourceProperties('AWS::StepFunctions::StateMachine', {
    StateMachineName: 'sdp-prod-transactions-api',
  });
});

test('workers start after the migration, which waits for the database and its ingress rule', () => {
  const after = (id: string) => ({ DependsOn: Match.arrayWith([Match.stringLikeRegexp(id)]) });
  synthesized.template.hasResource('AWS::ECS::Service', after('^DepotMigrationRun'));
  synthesized.template.hasResource('Custom::DepotMigration', after('^DatabaseWriter'));
  synthesized.template.hasResource('Custom::DepotMigration', after('^DatabaseSecurityGroupfrom'));
  synthesized.template.hasResource('Custom::DepotMigration', after('^DepotTaskDefinitionTaskRoleDefaultPolicy'));
});

test('workers scale out on waiting messages, scale in when idle, and drain', () => {
  const { template } = synthesized;
  template.hasResourceProperties('AWS::ApplicationAutoScaling::ScalableTarget', { MinCapacity: 1, MaxCapacity: 9 });
  template.hasResourceProperties('AWS::CloudWatch::Alarm', {
    AlarmActions: [{ Ref: Match.stringLikeRegexp('BacklogUpperPolicy') }],
    MetricName: 'ApproximateNumberOfMessagesVisible',
  });
  template.hasResourceProperties('AWS::CloudWatch::Alarm', {
    AlarmActions: [{ Ref: Match.stringLikeRegexp('IdleLowerPolicy') }],
    Metrics: Match.arrayWith([Match.objectLike({ Expression: 'waiting + running' })]),
    Threshold: 0,
  });
  template.hasResourceProperties('AWS::ECS::TaskDefinition', {
    ContainerDefinitions: Match.arrayWith([
      Match.objectLike({ Name: 'worker', StopTimeout: 120, ReadonlyRootFilesystem: true }),
    ]),
  });
});

test('alarms tell the topic', () => {
  synthesized.template.resourcePropertiesCountIs(
    'AWS::CloudWatch::Alarm',
    { AlarmActions: [Match.stringLikeRegexp(':pager$')] },
    3,
  );
});

test('workers in public subnets get an address', () => {
  const { stack, dataset } = newEnvironment({ vpcSubnets: { subnetType: ec2.SubnetType.PUBLIC } });
  dataset('pets', Location.postgres('shop'));
  const { template } = new Synthesized(stack);
  template.hasResourceProperties('AWS::ECS::Service', {
    NetworkConfiguration: { AwsvpcConfiguration: { AssignPublicIp: 'ENABLED' } },
  });
  template.hasResourceProperties('Custom::DepotMigration', { assignPublicIp: 'ENABLED' });
});

test('a bucket in another stack makes no cycle, and overlapping triggers share a notification', () => {
  const { stack, dataset } = newEnvironment();
  const bucket = new s3.Bucket(new Stack(App.of(stack), 'Storage', { env }), 'Ingest');
  const pets = dataset('pets', Location.postgres('shop', { dataLocations: [{ bucket }] }));
  pets.addTrigger('big', { bucket, prefix: 'kind=good dog/big/', suffix: '.json', actions });
  pets.addTrigger('rest', { bucket, prefix: 'kind=good dog/', actions });
  new Synthesized(stack).template.hasResourceProperties('Custom::S3BucketNotifications', {
    NotificationConfiguration: {
      QueueConfigurations: [{ Filter: { Key: { FilterRules: [{ Name: 'prefix', Value: 'kind%3Dgood+dog/' }] } } }],
    },
  });
});

test('mistakes are refused by name', () => {
  const { stack, depot, dataset } = newEnvironment();
  const bucket = new s3.Bucket(stack, 'Ingest');
  const shop = Location.postgres('shop', { dataLocations: [{ bucket, prefix: 'day1' }] });
  Annotations.fromStack(newEnvironment().stack).hasError('*', Match.stringLikeRegexp('has no Dataset'));
  const pets = dataset('pets', shop);
  assert.throws(() => dataset('pets', shop), /another dataset pets/);
  assert.throws(() => dataset('cats', Location.postgres('shop')), /another location shop/);
  assert.throws(() => pets.addTrigger('late', { bucket, prefix: 'day10/', actions }), /outside the dataLocations/);
  assert.throws(
    () => new Dataset(stack, 'Empty', { environment: depot, name: 'empty', location: shop, package: scratch() }),
    /no YAML file/,
  );
  assert.throws(
    () => Location.postgres('x', { executor: Executor.snowflake('flake', { account: 'a', user: 'u' }) }),
    /flake is snowflake/,
  );
  assert.throws(() => depot.runTransaction(stack, 'Nothing', { dataset: pets, actions: [] }), /no actions/);
  assert.throws(() => newEnvironment({ environmentId: 'my env' }), /environmentId/);
  assert.throws(() => newEnvironment({ minWorkers: 0 }), /at least 1/);
});
