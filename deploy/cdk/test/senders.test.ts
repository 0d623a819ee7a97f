// A sender gets the same state machine and the same permissions wherever the environment is.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { aws_iam as iam, aws_kms as kms, aws_stepfunctions as sfn, Fn, Stack } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { IngestWorkflow } from '../example/ingest-workflow';
import { Environment, type EnvironmentAttributes, type IEnvironment, Location, TransactionRequest } from '../src';
import { env, newApp, newEnvironment, Synthesized } from './synthesized';

function owner(fifo: boolean, encrypted: boolean) {
  const app = newApp();
  const encryptionKey = encrypted ? new kms.Key(new Stack(app, 'Keys', { env }), 'Key') : undefined;
  const { stack, depot, dataset } = newEnvironment({ fifo, encryptionKey }, app);
  dataset('pets', Location.postgres('shop'));
  return { app, stack, depot };
}

function addSenders(stack: Stack, environment: IEnvironment, dataset = 'pets') {
  new IngestWorkflow(stack, 'Workflow', { environment, dataset });
  environment.grantSendRequests(new iam.Role(stack, 'Sender', { assumedBy: new iam.AccountRootPrincipal() }));
  return stack;
}

/** Each action that a role is allowed, with its resource. */
function allowed(synthesized: Synthesized, role: string) {
  type Policy = { PolicyDocument: { Statement: { Action: string | string[]; Resource: string }[] } };
  const [policy] = synthesized.resources<Policy>('AWS::IAM::Policy', role);
  return policy!.PolicyDocument.Statement.flatMap(({ Action, Resource }) =>
    [Action].flat().map((action) => `${action} ${Resource.split(':').at(-1)}`),
  ).sort();
}

function senders(stack: Stack) {
  const synthesized = new Synthesized(stack); // throws if stacks or resources form a cycle
  return {
    definition: synthesized.definition('Workflow'),
    workflow: allowed(synthesized, 'WorkflowRole'),
    sender: allowed(synthesized, 'Sender'),
  };
}

for (const special of [false, true]) {
  test(`senders to ${special ? 'an encrypted FIFO' : 'a standard'} queue are the same in any stack or app`, () => {
    const { app, stack, depot } = owner(special, special);
    const neighbour = addSenders(new Stack(app, 'Neighbour', { env }), depot);
    const expected = senders(addSenders(stack, depot));
    assert.deepEqual(senders(neighbour), expected);
    assert.ok(!stack.dependencies.includes(neighbour));

    const synthesized = new Synthesized(stack);
    const attributes = JSON.parse(synthesized.outputs('DepotAttributes')[0]!) as EnvironmentAttributes;
    const far = new Stack(newApp(), 'Far', { env });
    assert.deepEqual(senders(addSenders(far, Environment.fromAttributes(far, 'Depot', attributes))), expected);

    const onKey = special ? ['kms:Decrypt key/Key', 'kms:GenerateDataKey key/Key'] : [];
    const send = `sqs:SendMessage DepotRequests${special ? '.fifo' : ''}`;
    assert.deepEqual(expected.workflow, [...onKey, send]);
    assert.ok(expected.sender.includes(send));
    assert.equal(expected.sender.includes('kms:GenerateDataKey* key/Key'), special);
    assert.equal(expected.definition.includes('MessageGroupId'), special);
    const workers = allowed(synthesized, 'DepotTaskDefinitionTaskRole');
    assert.deepEqual(
      workers.filter((line) => line.startsWith('kms:')),
      onKey,
    );
    assert.ok(workers.includes('states:SendTaskSuccess *'));
  });
}

test('an ARN is enough, and may be a token', () => {
  const stack = new Stack(newApp(), 'Far', { env });
  const queueArn = `arn:aws:sqs:${env.region}:${env.account}:depot.fifo`;
  const { definition } = senders(
    addSenders(stack, Environment.fromAttributes(stack, 'Depot', { queueArn }), 'my pets'),
  );
  assert.ok(definition.includes(`"https://sqs.${env.region}.amazonaws.com/${env.account}/depot.fifo"`));
  assert.match(definition, /"group":"[0-9a-f]{64}"/); // SQS refuses a space

  const anywhere = new Stack(newApp(), 'Anywhere');
  const imported = Environment.fromAttributes(anywhere, 'Depot', { queueArn: Fn.importValue('queue'), fifo: true });
  assert.match(JSON.stringify(new Synthesized(addSenders(anywhere, imported)).template), /MessageGroupId/);
});

const queueArn = `arn:aws:sqs:${env.region}:${env.account}:depot`;

function imported(attributes: EnvironmentAttributes) {
  const stack = new Stack(newApp(), 'Far', { env });
  return { stack, depot: Environment.fromAttributes(stack, 'Depot', attributes) };
}

test('an ARN that does not show whether the queue is FIFO gets a warning', () => {
  const warnings = (attributes: EnvironmentAttributes) => {
    const { stack, depot } = imported(attributes);
    return Annotations.fromStack(addSenders(stack, depot)).findWarning('*', Match.stringLikeRegexp('set fifo')).length;
  };
  assert.equal(warnings({ queueArn: Fn.importValue('queue') }), 1);
  assert.equal(warnings({ queueArn: Fn.importValue('queue'), fifo: false }), 0);
  assert.equal(warnings({ queueArn }), 0);
});

test('an ARN of something else is refused', () => {
  const machine = `arn:aws:states:${env.region}:${env.account}:stateMachine:sdp-prod-transactions-api`;
  for (const wrong of [machine, `https://sqs.${env.region}.amazonaws.com/${env.account}/depot`]) {
    assert.throws(() => imported({ queueArn: wrong }), /is not a queue's ARN/);
  }
});

test('an alias in place of the key is refused', () => {
  const encryptionKeyArn = `arn:aws:kms:${env.region}:${env.account}:alias/depot`;
  assert.throws(() => imported({ queueArn, encryptionKeyArn }), /encryptionKeyArn is an alias/);
  const app = newApp();
  const encryptionKey = new kms.Key(new Stack(app, 'Keys', { env }), 'Key').addAlias('depot');
  assert.throws(() => newEnvironment({ encryptionKey }, app), /encryptionKey is an alias/);
});

test('a step takes a request, whose id is never dropped in silence', () => {
  const { stack, depot } = imported({ queueArn });
  const actions = [{ operation: TransactionRequest.Operation.REFRESH, target: 'shop.Totals' }];
  const request: TransactionRequest.Request = { id: 'monday', dataset: { id: 'pets' }, actions };
  // @ts-expect-error -- the id must be given as transactionId
  assert.throws(() => depot.runTransaction(stack, 'Whole', request), /pass it as transactionId/);

  const { id, ...rest } = request;
  const step = depot.runTransaction(stack, 'Load', { ...rest, transactionId: id });
  new sfn.StateMachine(stack, 'Machine', { definitionBody: sfn.DefinitionBody.fromChainable(step) });
  assert.match(new Synthesized(stack).definition('Machine'), /"id":"monday","dataset":\{"id":"pets"\}/);
});

test('a step that the workers could not answer is refused', () => {
  const { app, depot } = owner(false, false);
  const abroad = new Stack(app, 'Abroad', { env: { ...env, region: 'eu-west-1' } });
  assert.throws(() => addSenders(abroad, depot), /in region eu-west-1, where the workers in us-east-1 cannot answer/);

  const stack = new Stack(newApp(), 'Far', { env });
  const foreign = Environment.fromAttributes(stack, 'Depot', { queueArn: `arn:aws:sqs:${env.region}:999999999999:q` });
  assert.throws(() => addSenders(stack, foreign), /in account 123456789012/);
});
