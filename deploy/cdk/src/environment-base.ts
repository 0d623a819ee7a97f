import { Annotations, type aws_iam as iam, aws_sqs as sqs, Token } from 'aws-cdk-lib';
import { Construct, type IConstruct } from 'constructs';
import { refuseAlias } from './queue-key';
import { RunTransaction, type RunTransactionProps } from './run-transaction';

/** A Depot on which to run transactions, whether it is in this stack, another stack or another app. */
export interface IEnvironment extends IConstruct {
  /** Takes requests. Whoever may send to it may write every dataset. */
  readonly queue: sqs.IQueue;
  /** What `Environment.fromAttributes` needs. */
  readonly attributes: EnvironmentAttributes;
  /** A Step Functions step that runs a transaction and waits for its result. */
  runTransaction(scope: Construct, id: string, props: RunTransactionProps): RunTransaction;
  /** Lets the grantee send requests, and so write every dataset. It covers the queue's KMS key. */
  grantSendRequests(grantee: iam.IGrantable): iam.Grant;
}

/** An environment's request queue. The stack that owns the environment has these as an output. */
export interface EnvironmentAttributes {
  readonly queueArn: string;
  /** @default derived from the ARN */
  readonly queueUrl?: string;
  /** Set it if the ARN is a token, such as `Fn.importValue`. @default whether the ARN ends in `.fifo` */
  readonly fifo?: boolean;
  /** The customer managed KMS key that encrypts the queue. It cannot be an alias. @default none */
  readonly encryptionKeyArn?: string;
}

/** What owned and imported environments share. It changes only the caller's stack, so that stacks form no cycle. */
export abstract class EnvironmentBase extends Construct implements IEnvironment {
  abstract readonly queue: sqs.IQueue;

  get attributes(): EnvironmentAttributes {
    const { queueArn, queueUrl, fifo, encryptionMasterKey } = this.queue;
    return { queueArn, queueUrl, fifo, encryptionKeyArn: encryptionMasterKey?.keyArn };
  }

  runTransaction(scope: Construct, id: string, props: RunTransactionProps): RunTransaction {
    return new RunTransaction(scope, id, this.queue, props);
  }

  grantSendRequests(grantee: iam.IGrantable): iam.Grant {
    return this.queue.grantSendMessages(grantee);
  }
}

/** An environment that something else deploys. */
export class ImportedEnvironment extends EnvironmentBase {
  readonly queue: sqs.IQueue;

  constructor(scope: Construct, id: string, { queueArn, queueUrl, fifo, encryptionKeyArn }: EnvironmentAttributes) {
    super(scope, id);
    if (!Token.isUnresolved(queueArn) && !/^arn:[^:]+:sqs:[^:]+:[^:]+:[^:]+$/.test(queueArn)) {
      throw new Error(`The queueArn "${queueArn}" is not a queue's ARN, which is arn:aws:sqs:REGION:ACCOUNT:NAME`);
    }
    this.queue = sqs.Queue.fromQueueAttributes(this, 'Requests', {
      queueArn,
      queueUrl,
      fifo,
      keyArn: encryptionKeyArn,
    });
    refuseAlias('encryptionKeyArn', this.queue.encryptionMasterKey);
    if (fifo === undefined && Token.isUnresolved(this.queue.queueName)) {
      Annotations.of(this).addWarningV2(
        'depot-cdk:unknownQueueKind',
        'The queueArn is a token, so set fifo to true or false. A standard queue is assumed, and a FIFO queue would refuse every request',
      );
    }
  }
}
