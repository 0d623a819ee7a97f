// The messages that state machines send to a FIFO queue, on moto. The test answers them in the worker's place.
import assert from 'node:assert/strict';
import * as path from 'node:path';
import { after, before, test } from 'node:test';
import { SFN } from '@aws-sdk/client-sfn';
import { SQS } from '@aws-sdk/client-sqs';
import { aws_stepfunctions as sfn } from 'aws-cdk-lib';
import { Location, TransactionRequest } from '../src';
import { runDefinition } from './executions';
import { eventually, startMoto, stopAll } from './servers';
import { newEnvironment, Synthesized } from './synthesized';

const { stack, depot, dataset } = newEnvironment({ fifo: true });
const pets = dataset('pets', Location.postgres('shop'));
const actions = [{ operation: TransactionRequest.Operation.DELETE, target: 'petstore.Dog', data: [{ id: 'd1' }] }];
const chain = depot
  .runTransaction(stack, 'First', { dataset: pets, actions, transactionId: 'same', resultPath: '$.first' })
  .next(
    depot.runTransaction(stack, 'Second', {
      dataset: pets,
      actions,
      transactionId: 'same',
      messageGroupId: sfn.JsonPath.stringAt('$.tenant'),
    }),
  );
new sfn.StateMachine(stack, 'Machine', { definitionBody: sfn.DefinitionBody.fromChainable(chain) });

let synthesized: Synthesized;
let QueueUrl: string;

before(async () => {
  synthesized = new Synthesized(stack, { aws: await startMoto(), postgresPort: 1 });
  QueueUrl = synthesized.value(depot.queue.queueUrl);
  await new SQS().createQueue({ QueueName: path.basename(QueueUrl), Attributes: { FifoQueue: 'true' } });
});

after(stopAll);

/** Runs a state machine that sends so many messages, and returns their groups. */
async function groups(idPrefix: string, input: object, count: number) {
  const sqs = new SQS();
  const execution = runDefinition(synthesized.definition(idPrefix), input);
  const found: unknown[] = [];
  while (found.length < count) {
    const { Body, Attributes, ReceiptHandle } = await eventually(async () => {
      const { Messages } = await sqs.receiveMessage({ QueueUrl, MessageSystemAttributeNames: ['All'] });
      assert.ok(Messages?.[0]);
      return Messages[0];
    });
    found.push(Attributes?.MessageGroupId);
    await sqs.deleteMessage({ QueueUrl, ReceiptHandle });
    const { taskToken } = JSON.parse(Body!) as TransactionRequest.Request;
    await new SFN().sendTaskSuccess({ taskToken, output: '{}' });
  }
  assert.equal((await execution).status, 'SUCCEEDED');
  return found;
}

test("a step's group is its dataset unless it names one, and a repeated id is not dropped", async () => {
  assert.deepEqual(await groups('Machine', { tenant: 'acme' }, 2), ['pets', 'acme']);
});

test('the transactions API finds the group in either form of dataset, and sends a request that has none', async () => {
  assert.deepEqual(await groups('DepotTransactionsApi', { dataset: 'pets', actions }, 1), ['pets']);
  assert.deepEqual(await groups('DepotTransactionsApi', { dataset: { id: 'cats' }, actions }, 1), ['cats']);
  assert.deepEqual(await groups('DepotTransactionsApi', { actions }, 1), ['none']);
});
