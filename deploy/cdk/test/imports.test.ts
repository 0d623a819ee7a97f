import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import ts from 'typescript';

const SOURCES = join(__dirname, '../../src');

/** The files that a file imports by a relative path. Imports of types count, though they vanish in the output. */
function importsOf(file: string): string[] {
  return ts
    .preProcessFile(readFileSync(file, 'utf8'))
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName }) => join(dirname(file), fileName))
    .map((path) => (ts.sys.directoryExists(path) ? join(path, 'index.ts') : `${path}.ts`));
}

test('no imports form a cycle', () => {
  const checked = new Set<string>();
  const visit = (file: string, importers: string[]): void => {
    const chain = [...importers, file];
    if (importers.includes(file)) {
      const cycle = chain.slice(importers.indexOf(file)).map((path) => relative(SOURCES, path));
      assert.fail(`Import cycle: ${cycle.join(' -> ')}`);
    }
    if (!checked.has(file)) {
      importsOf(file).forEach((imported) => visit(imported, chain));
      checked.add(file);
    }
  };
  ts.sys.readDirectory(SOURCES, ['.ts']).forEach((file) => visit(file, []));
  assert.ok(checked.has(join(SOURCES, 'index.ts')));
});
