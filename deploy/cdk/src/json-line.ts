/** The keys and indexes that lead to a line, counted from 1, of the text that `plainJson` prints. */
export function pathAtLine(json: string, line: number): (string | number)[] {
  let path: (string | number)[] = [];
  for (const text of json.split('\n').slice(1, line)) {
    const [, indent = '', closer, key] = /^( *)(?:([\]}])|("(?:[^"\\]|\\.)*"): )?/.exec(text) ?? [];
    if (closer) {
      continue;
    }
    const parents = indent.length / 2 - 1;
    const sibling = path[parents];
    const index = typeof sibling === 'number' ? sibling + 1 : 0;
    path = [...path.slice(0, parents), key ? (JSON.parse(key) as string) : index];
  }
  return path;
}
