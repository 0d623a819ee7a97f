// The types against schema/*.json, which `go generate ./schema` derives from what Depot reads and writes.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as path from 'node:path';
import { test } from 'node:test';
import { type JsonSchema, schemaShape } from './drift/schema-shape';
import { facts, type Shape } from './drift/shape';
import { exportedShapes } from './drift/type-shape';

const DOCUMENTS = path.join(__dirname, '../../test/drift/documents.ts');

/** For each type in documents.ts, its file in schema/ and its definition there. */
const SCHEMAS = {
  Request: ['request', 'Request'],
  Result: ['result', 'Result'],
  Package: ['package', 'Package'],
  ScenarioFile: ['scenario', 'File'],
  Trigger: ['config', 'Trigger'],
  DatasetConfig: ['config', 'DatasetConfig'],
} as const;
type Name = keyof typeof SCHEMAS;

function read(name: Name) {
  const file = path.join(__dirname, `../../../../schema/${SCHEMAS[name][0]}.schema.json`);
  return JSON.parse(readFileSync(file, 'utf8')) as JsonSchema;
}

function drift(name: Name, types: Map<string, Shape>, root = read(name)) {
  const inTypes = new Set(facts(types.get(name)!, name));
  const inSchema = new Set(facts(schemaShape(root.$defs![SCHEMAS[name][1]]!, root), name));
  return [
    ...[...inSchema].filter((fact) => !inTypes.has(fact)).map((fact) => `only in the schema: ${fact}`),
    ...[...inTypes].filter((fact) => !inSchema.has(fact)).map((fact) => `only in the types: ${fact}`),
  ];
}

const types = exportedShapes(DOCUMENTS);

for (const name of Object.keys(SCHEMAS) as Name[]) {
  test(`${name} has the keys, words and types of its JSON Schema`, () => assert.deepEqual(drift(name, types), []));
}

/** Every object in a JSON value. */
function parts(value: unknown): JsonSchema[] {
  return typeof value === 'object' && value !== null ? [value, ...Object.values(value).flatMap(parts)] : [];
}

test('a key or a word that is added to or removed from any part of a JSON Schema is drift', () => {
  const changed = { keys: 0, words: 0 };
  for (const name of ['Request', 'Result', 'Package', 'ScenarioFile'] as const) {
    const root = read(name);
    for (const part of parts(root)) {
      const differsWith = (change: JsonSchema) => {
        const before = { ...part };
        Object.assign(part, change);
        assert.notDeepEqual(drift(name, types, root), [], `${name}: ${JSON.stringify(change)}`);
        Object.assign(part, before);
      };
      if (part.type === 'object' && part.properties) {
        differsWith({ properties: { ...part.properties, added: true } });
        differsWith({ properties: Object.fromEntries(Object.entries(part.properties).slice(1)) });
        changed.keys++;
      } else if (part.type === 'string' && part.enum) {
        differsWith({ enum: [...part.enum, 'ADDED'] });
        differsWith({ enum: part.enum.slice(1) });
        changed.words++;
      }
    }
  }
  assert.ok(changed.keys > 30 && changed.words > 20);
});

test('a key or a word that is added to or removed from the types is drift', () => {
  const edited = exportedShapes(DOCUMENTS, (text) =>
    text
      .replace('readonly skipChanged?: boolean;', 'readonly skipAll?: boolean;')
      .replace("NAME = 'NAME',\n  /** For files", "SIZE = 'SIZE',\n  /** For files")
      .replace('readonly sqlName?: string;', 'readonly sqlName: number;'),
  );
  assert.deepEqual(drift('Trigger', edited), [
    'only in the schema: Trigger.actions[].skipChanged is optional',
    'only in the schema: Trigger.actions[].skipChanged: boolean',
    'only in the schema: Trigger.order: "NAME"',
    'only in the types: Trigger.actions[].skipAll is optional',
    'only in the types: Trigger.actions[].skipAll: boolean',
    'only in the types: Trigger.order: "SIZE"',
  ]);
  assert.equal(drift('DatasetConfig', edited).length, 4);
});
