import {
  Annotations,
  Aspects,
  aws_iam as iam,
  type aws_kms as kms,
  aws_s3 as s3,
  aws_sqs as sqs,
  Aws,
  Stack,
  Token,
} from 'aws-cdk-lib';
import { Construct, type IDependable } from 'constructs';
import { KEY_ACTIONS } from './send-request';

/** The keys that start and end so. An empty part matches every key. */
export interface KeyFilter {
  readonly prefix: string;
  readonly suffix: string;
}

/**
 * Sends buckets' events to the queue. Triggers may overlap but a bucket's notifications may not, so overlapping
 * filters are merged once all are known. The worker acknowledges the extra objects that a merged filter lets through.
 */
export class Notifications extends Construct {
  private readonly pending = new Map<string, { bucket: s3.IBucket; filters: KeyFilter[] }>();

  constructor(
    scope: Construct,
    id: string,
    private readonly queue: sqs.IQueue,
    private readonly workers: IDependable,
  ) {
    super(scope, id);
    Aspects.of(this).add({ visit: () => this.subscribe() });
  }

  watch(bucket: s3.IBucket, filter: KeyFilter): void {
    const filters = this.pending.get(bucket.bucketName)?.filters ?? [];
    this.pending.set(bucket.bucketName, { bucket, filters: withFilter(filters, filter) });
  }

  private subscribe(): void {
    for (const { bucket, filters } of this.pending.values()) {
      if (this.queue.encryptionMasterKey) {
        this.shareKey(this.queue.encryptionMasterKey, bucket);
      }
      // Set from this stack, or the bucket's stack and this one would each depend on the other.
      const local =
        Stack.of(bucket) === Stack.of(this)
          ? bucket
          : s3.Bucket.fromBucketName(this, bucket.node.addr, bucket.bucketName);
      for (const { prefix, suffix } of filters) {
        const keys = prefix || suffix ? [{ prefix: encode(prefix), suffix: encode(suffix) }] : [];
        local.addObjectCreatedNotification(this.destination(), ...keys);
      }
    }
    this.pending.clear();
  }

  /**
   * The queue, once the workers have been replaced: an old one would delete the events of a trigger that it lacks.
   * Only the notifications wait. The bucket cannot, since the workers' config and role name it.
   */
  private destination(): s3.IBucketNotificationDestination {
    return {
      bind: (_scope, bucket) => {
        const conditions = { ArnLike: { 'aws:SourceArn': bucket.bucketRef.bucketArn } };
        const sender = new iam.ServicePrincipal('s3.amazonaws.com', { conditions });
        this.queue.grant(sender, 'sqs:SendMessage', 'sqs:GetQueueAttributes', 'sqs:GetQueueUrl');
        const type = s3.BucketNotificationDestinationType.QUEUE;
        return { type, arn: this.queue.queueArn, dependencies: [this.queue, this.workers] };
      },
    };
  }

  /**
   * Lets S3 use the queue's key. CDK's SqsDestination would name the bucket in the key's policy, which is a cycle if
   * the key also encrypts the bucket or is in an earlier stack.
   */
  private shareKey(key: kms.IKey, bucket: s3.IBucket): void {
    const statement = new iam.PolicyStatement({
      principals: [new iam.ServicePrincipal('s3.amazonaws.com')],
      actions: KEY_ACTIONS,
      resources: ['*'],
      conditions: {
        StringEquals: {
          'aws:SourceAccount': Token.isUnresolved(bucket.env.account) ? Aws.ACCOUNT_ID : bucket.env.account,
        },
      },
    });
    if (!key.addToResourcePolicy(statement, true).statementAdded) {
      Annotations.of(this).addWarningV2(
        'depot-cdk:importedQueueKey',
        `The encryptionKey is imported: for triggers to work, its policy must allow s3.amazonaws.com ${KEY_ACTIONS.join(' and ')}`,
      );
    }
  }
}

/** Adds a filter to some that do not overlap, so that the result covers them all and still does not overlap. */
export function withFilter(filters: readonly KeyFilter[], added: KeyFilter): KeyFilter[] {
  const other = filters.find(
    ({ prefix, suffix }) =>
      (prefix.startsWith(added.prefix) || added.prefix.startsWith(prefix)) &&
      (suffix.endsWith(added.suffix) || added.suffix.endsWith(suffix)),
  );
  if (!other) {
    return [...filters, added];
  }
  const shorter = (a: string, b: string): string => (a.length < b.length ? a : b);
  return withFilter(
    filters.filter((filter) => filter !== other),
    { prefix: shorter(other.prefix, added.prefix), suffix: shorter(other.suffix, added.suffix) },
  );
}

/** S3 matches filters against form-encoded keys, so `day=1/` has to be written `day%3D1/`. */
function encode(part: string): string | undefined {
  if (Token.isUnresolved(part)) {
    return part;
  }
  return new URLSearchParams({ part }).toString().slice('part='.length).replaceAll('%2F', '/') || undefined;
}
