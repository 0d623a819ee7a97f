import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { SFN } from '@aws-sdk/client-sfn';
import { eventually } from './servers';
import { env } from './synthesized';

/** Makes the state machine for this execution alone, since moto cannot start one while it remembers another. */
export async function runDefinition(definition: string, input: unknown) {
  const states = new SFN();
  const { stateMachineArn } = await states.createStateMachine({
    name: randomUUID(),
    definition,
    roleArn: `arn:aws:iam::${env.account}:role/states`,
  });
  const { executionArn } = await states.startExecution({
    stateMachineArn,
    name: randomUUID(),
    input: JSON.stringify(input),
  });
  return eventually(async () => {
    const execution = await states.describeExecution({ executionArn });
    assert.notEqual(execution.status, 'RUNNING');
    await states.deleteStateMachine({ stateMachineArn });
    return execution;
  });
}
