import { aws_iam as iam, aws_sqs as sqs, aws_stepfunctions as sfn, Aws, Duration, Stack, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { payload } from './payload';

/** How long the queues keep a message. SQS allows no more. */
export const MESSAGE_RETENTION = Duration.days(14);

/** What it takes to use a queue that a KMS key encrypts. A sender needs both. */
export const KEY_ACTIONS = ['kms:Decrypt', 'kms:GenerateDataKey'];

interface SendRequestProps extends sfn.TaskStateJsonPathBaseProps {
  readonly queue: sqs.IQueue;
  /** The request with its task token: an object, or a `JsonPath` value that gives one. */
  readonly body: object | string;
  /** The message group. A standard queue does not get it. */
  readonly group: string;
}

/** A task that puts a request on the queue and waits for a worker's answer. */
export class SendRequest extends sfn.TaskStateBase {
  protected readonly taskMetrics = undefined;
  protected readonly taskPolicies: iam.PolicyStatement[];
  private readonly message: object;

  constructor(scope: Construct, id: string, { queue, body, group, ...props }: SendRequestProps) {
    super(scope, id, { ...props, taskTimeout: props.taskTimeout ?? sfn.Timeout.duration(MESSAGE_RETENTION) });
    checkAnswerable(this, queue);
    // Not the transaction's id: a retry keeps that, so SQS would drop the retry and nobody would answer its new token.
    const deduplication = sfn.JsonPath.hash(sfn.JsonPath.taskToken, 'SHA-256');
    this.message = payload({
      QueueUrl: queue.queueUrl,
      MessageBody: body,
      ...(queue.fifo && { MessageGroupId: group, MessageDeduplicationId: deduplication }),
    });
    this.taskPolicies = [new iam.PolicyStatement({ actions: ['sqs:SendMessage'], resources: [queue.queueArn] })];
    if (queue.encryptionMasterKey) {
      this.taskPolicies.push(
        new iam.PolicyStatement({ actions: KEY_ACTIONS, resources: [queue.encryptionMasterKey.keyArn] }),
      );
    }
    this.addRetry({ errors: ['SQS.SdkClientException', 'SQS.AmazonSQSException'] });
  }

  protected _renderTask(): object {
    return { Resource: `arn:${Aws.PARTITION}:states:::sqs:sendMessage.waitForTaskToken`, Parameters: this.message };
  }
}

/** A task token works only in its own account and region. Elsewhere the step would wait until it timed out. */
function checkAnswerable(step: Construct, queue: sqs.IQueue): void {
  for (const part of ['account', 'region'] as const) {
    const [here, there] = [Stack.of(step)[part], queue.env[part]];
    if (!Token.isUnresolved(here) && !Token.isUnresolved(there) && here !== there) {
      throw new Error(
        `${step.node.path} is in ${part} ${here}, where the workers in ${there} cannot answer it: put the state machine in their ${part}`,
      );
    }
  }
}
