import type { aws_kms as kms } from 'aws-cdk-lib';

/** An IAM policy that names a key by its alias deploys, but allows nothing. `name` is the prop that gave the key. */
export function refuseAlias(name: string, key: kms.IKey | undefined): void {
  if (key && ('aliasName' in key || key.keyArn.includes(':alias/'))) {
    throw new Error(`${name} is an alias, which an IAM policy cannot grant: give the key, whose ARN has ":key/" in it`);
  }
}
