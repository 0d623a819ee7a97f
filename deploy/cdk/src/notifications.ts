import { Aspects, aws_s3 as s3, aws_s3_notifications as destinations, aws_sqs as sqs, Stack, Token } from 'aws-cdk-lib';
import { Construct, type IDependable } from 'constructs';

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
      bind: (scope, bucket) => {
        const queue = new destinations.SqsDestination(this.queue).bind(scope, bucket);
        return { ...queue, dependencies: [...(queue.dependencies ?? []), this.workers] };
      },
    };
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
