import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { App, aws_kms as kms, aws_s3 as s3, Duration, Stack } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { Location, TransactionRequest, TriggerOrder } from '../src';
import type { Config } from '../src/config';
import { env, newApp, newEnvironment, Synthesized } from './synthesized';

const { Format, Operation } = TransactionRequest;
const actions = [{ operation: Operation.UPSERT, target: 'petstore.Dog', format: Format.JSON }];

const buckets: Record<string, (stack: Stack) => s3.IBucket> = {
  'in the same stack': (stack) => new s3.Bucket(stack, 'Ingest', { versioned: true }),
  'with a key, a policy and EventBridge': (stack) =>
    new s3.Bucket(stack, 'Ingest', { encryption: s3.BucketEncryption.KMS, enforceSSL: true, eventBridgeEnabled: true }),
  'that is imported': (stack) => s3.Bucket.fromBucketName(stack, 'Ingest', 'ingest'),
  'in another stack': (stack) => new s3.Bucket(new Stack(App.of(stack), 'Storage', { env }), 'Ingest'),
};

for (const [kind, newBucket] of Object.entries(buckets)) {
  test(`a bucket ${kind} sends events only once the workers run`, () => {
    const { stack, depot, dataset } = newEnvironment();
    const bucket = newBucket(stack);
    bucket.grantRead(depot);
    const pets = dataset('pets', Location.postgres('shop', { dataLocations: [{ bucket }] }));
    pets.addTrigger('dogs', { bucket, prefix: 'dogs/', actions });

    const { template } = new Synthesized(stack); // throws if the resources form a cycle
    const [service] = Object.keys(template.findResources('AWS::ECS::Service'));
    template.resourceCountIs('Custom::S3BucketNotifications', 1);
    template.hasResource('Custom::S3BucketNotifications', {
      DependsOn: Match.arrayWith([Match.stringLikeRegexp('^DepotRequestsPolicy'), service]),
    });
  });
}

test('a reconcile of zero reaches the config, and only a DMS trigger has files that expire', () => {
  const { stack, dataset } = newEnvironment();
  const bucket = new s3.Bucket(stack, 'Ingest');
  const pets = dataset('pets', Location.postgres('shop', { dataLocations: [{ bucket }] }));
  assert.throws(
    () => pets.addTrigger('dogs', { bucket, actions, filesExpireAfter: Duration.days(7) }),
    /dogs has filesExpireAfter, which is only for a DMS trigger/,
  );
  pets.addTrigger('dogs', { bucket, actions, order: TriggerOrder.NONE, reconcile: Duration.seconds(0) });
  const { triggers } = JSON.parse(new Synthesized(stack).setup().CONFIG!) as Config;
  assert.deepEqual(triggers, [
    { name: 'dogs', bucket: 'ingest', dataset: 'pets', actions, order: 'NONE', reconcile: '0s' },
  ]);
});

test("S3 may use the queue's key, and the key's stack need not know the bucket", () => {
  const app = newApp();
  const keys = new Stack(app, 'Keys', { env });
  const encryptionKey = new kms.Key(keys, 'Key');
  const { stack, dataset } = newEnvironment({ encryptionKey }, app);
  const bucket = new s3.Bucket(stack, 'Ingest', { encryptionKey });
  dataset('pets', Location.postgres('shop', { dataLocations: [{ bucket }] })).addTrigger('dogs', { bucket, actions });
  const allows = (statement: object) => ({
    Statement: Match.arrayWith([Match.objectLike({ Principal: { Service: 's3.amazonaws.com' }, ...statement })]),
  });
  new Synthesized(stack).template.hasResourceProperties('AWS::SQS::QueuePolicy', {
    PolicyDocument: allows({
      Action: Match.arrayWith(['sqs:SendMessage']),
      Condition: { ArnLike: { 'aws:SourceArn': Match.anyValue() } },
    }),
  });
  new Synthesized(keys).template.hasResourceProperties('AWS::KMS::Key', {
    KeyPolicy: allows({
      Action: ['kms:Decrypt', 'kms:GenerateDataKey'],
      Condition: { StringEquals: { 'aws:SourceAccount': env.account } },
    }),
  });
});

test('a trigger warns of an imported key, and refuses a FIFO queue', () => {
  const withTrigger = ({ stack, dataset }: ReturnType<typeof newEnvironment>) => {
    const bucket = new s3.Bucket(stack, 'Ingest');
    dataset('pets', Location.postgres('shop', { dataLocations: [{ bucket }] })).addTrigger('dogs', { bucket, actions });
    return stack;
  };
  const encryptionKey = kms.Key.fromKeyArn(
    new Stack(),
    'Key',
    `arn:aws:kms:${env.region}:${env.account}:key/${randomUUID()}`,
  );
  Annotations.fromStack(withTrigger(newEnvironment({ encryptionKey }))).hasWarning(
    '*',
    Match.stringLikeRegexp('must allow s3'),
  );
  assert.throws(() => withTrigger(newEnvironment({ fifo: true })), /S3 cannot notify a FIFO queue/);
});
