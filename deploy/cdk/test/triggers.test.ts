import assert from 'node:assert/strict';
import { test } from 'node:test';
import { App, aws_s3 as s3, Duration, Stack } from 'aws-cdk-lib';
import { Match } from 'aws-cdk-lib/assertions';
import { Location, TransactionRequest, TriggerOrder } from '../src';
import type { Config } from '../src/config';
import { env, newEnvironment, Synthesized } from './synthesized';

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
