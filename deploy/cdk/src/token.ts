/** What `JsonPath.objectAt` returns: CDK's `IResolvable`, described here so that no import of aws-cdk-lib is needed. */
export interface Resolvable {
  resolve(context: never): unknown;
}

/** How CDK hides a token in a string, a list or a number, the last as JavaScript prints it. */
const ENCODED = /[$#]\{Token\[[\w:.-]+\]\}|-1\.\d{10,16}e\+289/;

/** Prints the value as JSON, and refuses a CDK token in it. `place` says where a token would have no value. */
export function plainJson(value: object, place: string): string {
  return JSON.stringify(
    value,
    function (this: Record<string, unknown>, key: string, converted: unknown): unknown {
      const original = this[key]; // a token's toJSON has already run on `converted`
      if (isToken(key) || (Array.isArray(original) ? original.some(isToken) : isToken(original))) {
        throw new Error(
          `"${key}" holds a JsonPath value or another CDK token, which has no value in ${place}: pass a plain value`,
        );
      }
      return converted;
    },
    2,
  );
}

function isToken(value: unknown): boolean {
  if (typeof value === 'string' || typeof value === 'number') {
    return ENCODED.test(String(value));
  }
  return typeof value === 'object' && value !== null && 'resolve' in value && typeof value.resolve === 'function';
}
