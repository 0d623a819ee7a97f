/** One of the forms that a value may take. Children are lazy, because types are recursive. */
export type Form =
  | { kind: 'any' | 'string' | 'number' | 'boolean' | 'null' }
  | { kind: 'word'; word: string }
  | { kind: 'list' | 'map'; of: () => Shape }
  | { kind: 'object'; keys: Map<string, { required: boolean; shape: () => Shape }> };

/** The forms of a value, in terms that both a JSON Schema and a TypeScript type can be put in. */
export type Shape = Form[];

/** Deep enough for every key, and for a recursive type to come round twice. */
const MAX_DEPTH = 10;

/** Everything that a shape says, a line each, such as `.actions[].format: "CSV"`. */
export function facts(shape: Shape, at = '', depth = 0): string[] {
  if (depth > MAX_DEPTH || shape.some(({ kind }) => kind === 'any')) {
    return [`${at}: any`];
  }
  // Beside a list of words, any string is another case of them, a ${VARIABLE}, a JsonPath value or a user's own type.
  const hasWords = shape.some(({ kind }) => kind === 'word');
  const lines = shape
    .filter(({ kind }) => !(hasWords && kind === 'string'))
    .map((form) => `${at}: ${form.kind === 'word' ? `"${form.word}"` : form.kind}`);

  for (const [kind, step] of [
    ['list', '[]'],
    ['map', '.*'],
  ] as const) {
    const items = shape.flatMap((form) => (form.kind === kind ? form.of() : []));
    if (items.length > 0) {
      lines.push(...facts(items, at + step, depth + 1));
    }
  }
  // The members of a union count as one object, whose required keys are those that all of them require.
  const objects = shape.flatMap((form) => (form.kind === 'object' ? [form.keys] : []));
  for (const key of new Set(objects.flatMap((keys) => [...keys.keys()]))) {
    const required = objects.every((keys) => keys.get(key)?.required);
    const value = objects.flatMap((keys) => keys.get(key)?.shape() ?? []);
    lines.push(`${at}.${key} is ${required ? 'required' : 'optional'}`, ...facts(value, `${at}.${key}`, depth + 1));
  }
  return [...new Set(lines)];
}
