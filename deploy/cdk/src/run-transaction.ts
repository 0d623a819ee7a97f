import { createHash } from 'node:crypto';
import { aws_sqs as sqs, aws_stepfunctions as sfn, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { payload } from './payload';
import { SendRequest } from './send-request';
import type { Request } from './transaction-request';

const { JsonPath } = sfn;

/** A transaction, and the usual settings of a task. Any string in the transaction may be a `JsonPath` value. */
export interface RunTransactionProps
  extends
    Omit<Request, 'id' | 'dataset' | 'taskToken'>,
    Pick<
      sfn.TaskStateJsonPathBaseProps,
      'comment' | 'stateName' | 'resultSelector' | 'resultPath' | 'outputPath' | 'taskTimeout' | 'heartbeatTimeout'
    > {
  /** A `Dataset`, or its id or name. */
  readonly dataset: { readonly datasetId: string } | Request['dataset'];
  /** A request's `id` is `transactionId` here. */
  readonly id?: never;
  /** An id of your own, to apply the transaction once across executions. @default one for each visit to the step */
  readonly transactionId?: string;
  /** On a FIFO queue, the requests of one group run in order. A standard queue ignores it. @default the dataset's id */
  readonly messageGroupId?: string;
}

/**
 * A step that runs a transaction and ends with its result, or fails with its error code.
 *
 * It is two states. A Pass state gives this visit its transaction id, and the task sends it. A retry or a redrive
 * repeats only the task, so it keeps the id; a loop or a Map passes through both, so it gets a new one. The time at
 * which the state was entered would not do as an id, since the iterations of a Map can share it.
 *
 * Between the two, the step's input is kept under `$.input`. No other state sees that.
 */
export class RunTransaction extends SendRequest {
  override readonly startState: sfn.State;
  private unwrappers = 0;

  constructor(scope: Construct, id: string, queue: sqs.IQueue, props: RunTransactionProps) {
    const { dataset, actions, tags, context, includeActionResults, dryRun, transactionId, messageGroupId, ...task } =
      props;
    if (props.id !== undefined) {
      throw new Error(
        `Step ${id} has an id. To apply the transaction once across executions, pass it as transactionId; else leave it out`,
      );
    }
    const request = {
      id: transactionId ?? JsonPath.format('{}.{}', JsonPath.executionName, JsonPath.uuid()),
      dataset: { id: datasetId(dataset) },
      actions,
      tags,
      context,
      includeActionResults,
      dryRun,
    } satisfies Record<Exclude<keyof Request, 'taskToken'>, unknown>;
    const group = queue.fifo ? groupId(messageGroupId ?? request.dataset.id) : undefined;
    const fields = Object.entries(request).flatMap(([field, value]) => (value === undefined ? [] : [field]));
    super(scope, id, {
      ...task,
      queue,
      body: {
        ...Object.fromEntries(fields.map((field) => [field, JsonPath.objectAt(`$.request.${field}`)])),
        taskToken: JsonPath.taskToken,
      },
      group: JsonPath.stringAt('$.group'),
      resultPath: underInput(task.resultPath),
      outputPath: underInput(task.outputPath),
    });
    if (actions.length === 0) {
      throw new Error(`The transaction of ${this.node.path} has no actions`);
    }
    const name = new sfn.CustomState(this, `${this.stateId} (id)`, {
      stateJson: { Type: 'Pass', Parameters: payload({ request, group, input: JsonPath.entirePayload }) },
    });
    name.next({ id, startState: this, endStates: this.endStates });
    this.startState = name;
  }

  /** As for any task. The error's name is Depot's error code, and its cause is the result as JSON text. */
  override addCatch(handler: sfn.IChainable, props: sfn.CatchProps = {}): this {
    if ((props.resultPath ?? '$') === '$') {
      super.addCatch(handler, props);
      return this;
    }
    // A catcher has no OutputPath of its own.
    const unwrap = new sfn.Pass(this, `${this.stateId} (catch ${++this.unwrappers})`, { outputPath: '$.input' });
    super.addCatch(unwrap.next(handler), { ...props, resultPath: underInput(props.resultPath) });
    return this;
  }
}

function datasetId(dataset: RunTransactionProps['dataset']): string {
  if (typeof dataset === 'string') {
    return dataset;
  }
  return 'datasetId' in dataset ? dataset.datasetId : dataset.id;
}

/** SQS takes only some names for a group. `depot submit` hashes the others likewise, so both use one group. */
function groupId(name: string): string {
  return Token.isUnresolved(name) || /^[!-~]{1,128}$/.test(name)
    ? name
    : createHash('sha256').update(name).digest('hex');
}

function underInput(path: string = '$'): string {
  return path === JsonPath.DISCARD ? path : `$.input${path.slice(1)}`;
}
