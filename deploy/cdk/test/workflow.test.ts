// The example stack on moto and Postgres: its own config, packages, notifications and state machines, and the real worker.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import * as path from 'node:path';
import { after, before, test } from 'node:test';
import { type FilterRule, S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { App, aws_stepfunctions as sfn, Duration, Stack } from 'aws-cdk-lib';
import { IngestWorkflow } from '../example/ingest-workflow';
import { PetSchemaTransactions } from '../example/pet-schema-transactions';
import { PetstoreStack } from '../example/petstore-stack';
import {
  Environment,
  type EnvironmentAttributes,
  type RunTransactionProps,
  TransactionRequest,
  type TransactionResult,
} from '../src';
import { runDefinition } from './executions';
import { eventually, selfSigned, start, startMoto, startPostgres, stopAll } from './servers';
import { DEPOT, env, image, scratch, Synthesized } from './synthesized';

const { JsonPath } = sfn;
const { Operation } = TransactionRequest;
const secret = { username: 'admin', password: `p@ss w/"o'rd\\#\${HOME}` };
const dogs = readFileSync(path.join(PetSchemaTransactions.PACKAGE, '../data/dogs.json'));

const stack = new PetstoreStack(new App({ outdir: scratch() }), 'Petstore', { env, image });
const machine = (id: string, chain: sfn.IChainable) =>
  new sfn.StateMachine(stack, `${id}Machine`, { definitionBody: sfn.DefinitionBody.fromChainable(chain) });
const upsert = (id: string, row: TransactionRequest.Row, props: Partial<RunTransactionProps> = {}) =>
  stack.depot.runTransaction(stack, id, {
    dataset: 'sample.source',
    actions: [{ operation: Operation.UPSERT, target: 'petstore.Dog', data: [row] }],
    ...props,
  });

// Times out until there is a worker.
machine(
  'Retry',
  upsert(
    'Retried',
    { id: 'retried', name: 'Rex' },
    { resultPath: '$.result', taskTimeout: sfn.Timeout.duration(Duration.seconds(2)) },
  ).addRetry({
    errors: [sfn.Errors.TIMEOUT],
    interval: Duration.seconds(1),
    backoffRate: 1,
    maxAttempts: 30,
  }),
);

const visit = upsert(
  'Visit',
  { id: 'looped', name: 'Rex', age: JsonPath.numberAt('$.age') },
  { resultPath: JsonPath.DISCARD },
);
machine(
  'Loop',
  visit
    .next(new sfn.Pass(stack, 'Birthday', { parameters: { age: JsonPath.mathAdd(JsonPath.numberAt('$.age'), 1) } }))
    .next(
      new sfn.Choice(stack, 'Again')
        .when(sfn.Condition.numberLessThan('$.age', 4), visit)
        .otherwise(new sfn.Succeed(stack, 'Done')),
    ),
);

machine('Map', new sfn.Map(stack, 'Each').itemProcessor(upsert('Item', { id: JsonPath.stringAt('$'), name: 'Rex' })));

machine(
  'Catch',
  upsert('Nameless', { id: 'nameless' }).addCatch(new sfn.Pass(stack, 'Handle'), {
    errors: ['INVALID_VALUE'],
    resultPath: '$.error',
  }),
);

machine(
  'Values',
  stack.depot.runTransaction(stack, 'Values', {
    dataset: JsonPath.stringAt('$.dataset'),
    actions: [
      {
        operation: JsonPath.stringAt('$.operation'),
        target: 'petstore.Dog',
        locationUri: JsonPath.format('s3://ingest/{}', JsonPath.stringAt('$.key')),
        format: TransactionRequest.Format.CSV,
        columnOrder: ['id', JsonPath.stringAt('$.column'), 'age'],
      },
      { operation: Operation.PATCH, target: 'petstore.Dog', data: [{ id: 'csv', age: null }] },
    ],
    tags: { by: JsonPath.stringAt('$.column') },
    resultPath: '$.result',
  }),
);

let synthesized: Synthesized;
let query: (sql: string) => string;
let s3: S3;
let startWorker: () => void;
let environment: NodeJS.ProcessEnv;

before(async () => {
  const [aws, postgres] = await Promise.all([startMoto(), startPostgres(secret.username, secret.password, 'shop')]);
  synthesized = new Synthesized(stack, { aws, postgresPort: postgres.port });
  query = postgres.query;
  s3 = new S3({ forcePathStyle: true });

  for (const queue of [stack.depot.queue, stack.depot.resultsQueue, stack.depot.deadLetterQueue]) {
    await new SQS().createQueue({ QueueName: path.basename(synthesized.value(queue.queueUrl)) });
  }
  for (const { uri, file } of synthesized.bundles()) {
    const { host: Bucket, pathname } = new URL(uri);
    await s3.createBucket({ Bucket });
    await s3.putObject({ Bucket, Key: pathname.slice(1), Body: readFileSync(file) });
  }
  await s3.createBucket({ Bucket: 'ingest' });

  const worker = synthesized.container('worker');
  const secrets = worker.Secrets!.map(
    ({ Name, ValueFrom }) => [Name, secret[ValueFrom.split(':').at(-3) as keyof typeof secret]] as const,
  );
  const DEPOT_CONFIG = synthesized.unpack(process.env, postgres.certificate);
  environment = { ...process.env, ...Object.fromEntries(secrets), DEPOT_CONFIG };
  execFileSync(DEPOT, ['deploy'], { env: environment });
  startWorker = () => start(DEPOT, worker.Command, { env: environment, stdio: ['ignore', 'ignore', 'inherit'] });
});

after(stopAll);

test('the migration refuses a server whose certificate is from another authority', () => {
  const DEPOT_CONFIG = synthesized.unpack(process.env, selfSigned(scratch()));
  const { status, stderr } = spawnSync(DEPOT, ['deploy'], {
    env: { ...environment, DEPOT_CONFIG },
    encoding: 'utf8',
    timeout: 30_000,
  });
  assert.notEqual(status, 0);
  assert.match(stderr, /certificate signed by unknown authority/);
});

const execute = (idPrefix: string, input: unknown) => runDefinition(synthesized.definition(idPrefix), input);

type Result = TransactionResult.Result;

async function output<Output = Result>(idPrefix: string, input: unknown) {
  const execution = await execute(idPrefix, input);
  assert.equal(execution.status, 'SUCCEEDED', `${execution.error}: ${execution.cause}`);
  return JSON.parse(execution.output!) as Output;
}

const dog = (id: string, columns: string) =>
  query(`SELECT ${columns} FROM sample_source.petstore_dog WHERE id = '${id}'`);

// First, because it needs the worker to be late.
test('a retry of the step is a replay', async () => {
  const sqs = new SQS();
  const count = async (queue: string) => {
    const { Attributes } = await sqs.getQueueAttributes({
      QueueUrl: synthesized.value(queue),
      AttributeNames: ['ApproximateNumberOfMessages'],
    });
    return Number(Attributes!.ApproximateNumberOfMessages);
  };
  const execution = output<{ result: Result }>('RetryMachine', {});
  await eventually(async () => assert.ok((await count(stack.depot.queue.queueUrl)) >= 2));
  startWorker();
  const { result } = await execution;

  const results: Result[] = [];
  await eventually(async () => {
    const { Messages = [] } = await sqs.receiveMessage({
      QueueUrl: synthesized.value(stack.depot.resultsQueue.queueUrl),
      MaxNumberOfMessages: 10,
    });
    results.push(...Messages.map(({ Body }) => JSON.parse(Body!) as Result));
    assert.ok(results.length >= 2 && results.some(({ replayed }) => !replayed));
  });
  assert.deepEqual(new Set(results.map(({ id }) => id)), new Set([result.id]));
  assert.equal(results.filter(({ replayed }) => !replayed).length, 1);
});

test('the example workflow ingests dogs and inserts the ready ones', async () => {
  await s3.putObject({ Bucket: 'ingest', Key: 'monday/dogs.json', Body: dogs });
  const result = await output('Workflow', { locationUri: 's3://ingest/monday' });
  assert.deepEqual(result.tags, { team: 'pets' });
  assert.deepEqual(
    result.actionResults?.map(({ rowsAffected }) => rowsAffected),
    [2, 2],
  );
  assert.equal(query(`SELECT name FROM sample_source.petstore_dog WHERE id LIKE 'd_' ORDER BY id`), 'Rex\nLuna');
});

test('the same workflow runs from another app', async () => {
  const other = new Stack(new App({ outdir: scratch() }), 'Other', { env });
  const [attributes] = synthesized.outputs('DepotAttributes');
  const environment = Environment.fromAttributes(other, 'Depot', JSON.parse(attributes!) as EnvironmentAttributes);
  new IngestWorkflow(other, 'Workflow', { environment, dataset: 'sample.source' });
  await s3.putObject({
    Bucket: 'ingest',
    Key: 'far/dogs.json',
    Body: '{"id": "far", "name": "Ace", "status": "ready"}',
  });
  const definition = new Synthesized(other).definition('Workflow');
  assert.equal((await runDefinition(definition, { locationUri: 's3://ingest/far' })).status, 'SUCCEEDED');
  assert.equal(dog('far', 'name'), 'Ace');
});

test('a loop applies each visit', async () => {
  await output('LoopMachine', { age: 1 });
  assert.equal(dog('looped', 'age, version'), '3|3');
});

test('each iteration of a Map is a transaction, even with equal items', async () => {
  const results = await output<Result[]>('MapMachine', ['m1', 'm1', 'm2']);
  assert.equal(new Set(results.map(({ id }) => id)).size, 3);
  assert.deepEqual(
    results.map(({ replayed }) => replayed),
    [false, false, false],
  );
});

test("a catcher gets the error code beside the step's own input", async () => {
  const { error, ...input } = await output<{ error: { Error: string } }>('CatchMachine', { kept: 1 });
  assert.deepEqual(input, { kept: 1 });
  assert.equal(error.Error, 'INVALID_VALUE');
});

test('JsonPath values and nulls reach the worker', async () => {
  await s3.putObject({ Bucket: 'ingest', Key: 'dogs.csv', Body: 'csv,Bo,4\n' });
  const input = { dataset: 'sample.source', operation: 'UPSERT', key: 'dogs.csv', column: 'name' };
  const { result, ...rest } = await output<{ result: Result }>('ValuesMachine', input);
  assert.deepEqual(rest, input);
  assert.deepEqual(result.tags, { by: 'name' });
  assert.equal(dog('csv', 'name, age IS NULL, version'), 'Bo|t|2');
});

const request = {
  dataset: 'sample.source',
  actions: [{ operation: 'UPSERT', target: 'petstore.Dog', data: [{ id: 'api', name: 'Bo' }] }],
};

test("the transactions API names each execution's transaction, unless the request has an id", async () => {
  const replays = async (input: object) => [
    (await output('DepotTransactionsApi', input)).replayed,
    (await output('DepotTransactionsApi', input)).replayed,
  ];
  assert.deepEqual(await replays(request), [false, false]);
  assert.deepEqual(await replays({ ...request, id: 'nightly' }), [false, true]);
  assert.equal(dog('api', 'name'), 'Bo');
});

test('the transactions API fails on an unknown field', async () => {
  const { status, error } = await execute('DepotTransactionsApi', { ...request, tagz: {} });
  assert.deepEqual([status, error], ['FAILED', 'INVALID_REQUEST']);
});

test("a file in the trigger's folder is loaded", async () => {
  type Notification = {
    QueueArn: string;
    Events: ['s3:ObjectCreated:*'];
    Filter: { Key: { FilterRules: FilterRule[] } };
  };
  const [bucket] = synthesized.resources<{ NotificationConfiguration: { QueueConfigurations: Notification[] } }>(
    'Custom::S3BucketNotifications',
  );
  await s3.putBucketNotificationConfiguration({
    Bucket: 'ingest',
    NotificationConfiguration: bucket!.NotificationConfiguration,
  });
  await s3.putObject({ Bucket: 'ingest', Key: 'arrivals/a.json', Body: '{"id": "dropped", "name": "Max"}' });
  await eventually(() =>
    assert.equal(query(`SELECT name FROM sample_source.petstore_dog_change WHERE id = 'dropped'`), 'Max'),
  );
});
