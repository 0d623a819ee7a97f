import { aws_sqs as sqs, aws_stepfunctions as sfn } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { SendRequest } from './send-request';

const { JsonPath } = sfn;

/**
 * A state machine that takes a request as its input and ends with the result. The request goes to the worker whole,
 * so that the worker is the one to refuse an unknown field. Without an id, it gets one from the execution.
 */
export function transactionsApi(scope: Construct, environmentId: string, queue: sqs.IQueue): sfn.StateMachine {
  const prepare = new sfn.Pass(scope, 'Name the transaction', {
    parameters: {
      // With the time, because an execution's name can be used again after 90 days.
      defaults: { id: JsonPath.format('{}.{}', JsonPath.executionName, JsonPath.stateEnteredTime) },
      request: JsonPath.entirePayload,
      // Only the task knows its token, and intrinsic functions can build an object only from JSON text.
      tokenStart: '{"taskToken":',
      tokenEnd: '}',
    },
  });
  const token =
    "States.StringToJson(States.Format('{}{}{}', $.tokenStart, States.JsonToString($$.Task.Token), $.tokenEnd))";
  const send = new SendRequest(scope, 'Run the transaction', {
    queue,
    group: JsonPath.stringAt('$.group.id'),
    body: JsonPath.stringAt(`States.JsonMerge(States.JsonMerge($.defaults, $.request, false), ${token}, false)`),
  });
  return new sfn.StateMachine(scope, 'TransactionsApi', {
    stateMachineName: `sdp-${environmentId}-transactions-api`,
    definitionBody: sfn.DefinitionBody.fromChainable(prepare.next(queue.fifo ? withGroup(scope, send) : send)),
  });
}

/** Puts the request's dataset at `$.group.id`. A request without one still goes on, for the worker to refuse. */
function withGroup(scope: Construct, send: sfn.IChainable): sfn.IChainable {
  const { Condition } = sfn;
  const isText = (path: string): sfn.Condition => Condition.and(Condition.isPresent(path), Condition.isString(path));
  const group = (name: string, id: string): sfn.IChainable =>
    new sfn.Pass(scope, name, { parameters: { id }, resultPath: '$.group' }).next(send);
  return new sfn.Choice(scope, 'Find the message group')
    .when(isText('$.request.dataset'), group('Group by dataset', JsonPath.stringAt('$.request.dataset')))
    .when(isText('$.request.dataset.id'), group('Group by dataset id', JsonPath.stringAt('$.request.dataset.id')))
    .otherwise(group('Group with no dataset', 'none'));
}
