import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Aws } from 'aws-cdk-lib';
import { Dataset, definePackage, DepotTest, Location, type Package, TransactionRequest } from '../src';
import type { Config } from '../src/config';
import { newEnvironment, Synthesized } from './synthesized';

const types = definePackage({
  Size: { type: 'enum', values: ['S', 'L', 'no', '007'], description: 'A name needs no dot' },
  'shop.Home': { type: 'struct', properties: { city: 'string!', size: 'Size' } },
});
const using = { dog: 'shop.Dog' };
const named = {
  queries: { named: { arguments: [{ name: 'wanted', type: 'string' }], expression: 'name == wanted' } },
} as const;

/** Every kind of schema, with each key that the types allow it. */
const shop = definePackage({
  ...types,
  'shop.Dog': {
    id: { expression: 'lower(this.name)' },
    history: { retain: '1h30m' },
    orderBy: ['seen'],
    indexes: [['size'], { properties: ['name'], unique: true }],
    renamedFrom: 'shop.Pup',
    properties: {
      name: { type: 'string', required: true, renamedFrom: 'title' },
      seen: 'date!',
      size: { type: 'Size', default: 'no' },
      price: { decimal: { precision: 10, scale: 2 }, expression: '1.50' },
      homes: { array: { map: 'shop.Home' } },
      other: { type: { map: 'any' }, rest: true },
    },
    ...named,
  },
  'shop.Ticket': { type: 'object', sequence: 'shop.Number', history: 'DISABLED' },
  'shop.Number': { type: 'sequence', start: 100, increment: 2, renamedFrom: 'shop.Counter' },
  'shop.Product': { table: 'public.products', key: ['sku'], properties: { sku: 'string!' } },
  'shop.Visit': {
    type: 'record',
    properties: { name: 'string' },
    indexes: [['name']],
    renamedFrom: 'shop.Call',
    ...named,
  },
  'shop.Like': {
    type: 'query',
    arguments: [{ name: 'part', type: 'string' }],
    using,
    sql: 'SELECT name FROM @{dog} WHERE name LIKE ${part}',
    properties: { name: 'string' },
    ...named,
  },
  'shop.Names': {
    type: 'view',
    materialized: true,
    using: { dog: { schema: 'shop.Dog' } },
    sql: { postgres: 'SELECT name FROM @{dog}', snowflake: 'SELECT name FROM @{dog}' },
    properties: { name: 'string' },
    indexes: [['name']],
    renamedFrom: 'shop.Titles',
    ...named,
  },
  'shop.Clear': { type: 'procedure', arguments: [{ name: 'n', type: 'integer' }], using, sql: 'DELETE FROM @{dog}' },
});

// tsc fails on any of these lines that compiles.
void (() => {
  // @ts-expect-error: a misspelt type
  definePackage({ A: { properties: { name: 'strng' } } });
  // @ts-expect-error: a misspelt type, with no definePackage
  DepotTest.in({ A: { properties: { name: 'strng!' } } });
  // @ts-expect-error: a type that the package lacks
  definePackage({ ...types, A: { properties: { home: { array: 'shop.House' } } } });
  // @ts-expect-error: a misspelt key
  definePackage({ A: { propertys: {} } });
  // @ts-expect-error: a misspelt key of a property
  definePackage({ A: { properties: { name: { type: 'string', requierd: true } } } });
  // @ts-expect-error: a value of the wrong type
  definePackage({ A: { properties: { name: { type: 'string', required: 'yes' } } } });
  // @ts-expect-error: two types
  definePackage({ A: { properties: { name: { type: 'string', array: 'string' } } } });
  // @ts-expect-error: no type
  definePackage({ A: { properties: { name: { required: true } } } });
  // @ts-expect-error: a key of another kind
  definePackage({ A: { type: 'record', properties: {}, orderBy: [] } });
  // @ts-expect-error: a key of another kind than the default
  definePackage({ A: { values: ['a'] } });
  // @ts-expect-error: a view without SQL
  definePackage({ A: { type: 'view', properties: {} } });
  // @ts-expect-error: days are not a unit
  definePackage({ A: { history: { retain: '90d' } } });
});

test('depot runs a package that is an object', () =>
  DepotTest.in(shop)
    .transaction([
      {
        operation: TransactionRequest.Operation.UPSERT,
        target: 'shop.Dog',
        data: [{ name: 'Rex', seen: '2026-01-01', x: 1 }],
      },
      { operation: TransactionRequest.Operation.REFRESH, target: 'shop.Names' },
    ])
    .check({ 'shop.Dog': [{ id: 'rex', size: 'no', price: 1.5, other: { x: 1 } }], 'shop.Names': [{ name: 'Rex' }] })
    .run());

test('a dataset ships such a package once, as a YAML file', () => {
  const { stack, depot } = newEnvironment();
  const location = Location.postgres('shop');
  const dataset = (name: string, schemas: Package) =>
    new Dataset(stack, name, { environment: depot, name, location, package: schemas });
  dataset('a', shop);
  dataset('b', { ...shop });
  dataset('c', types);
  assert.throws(() => dataset('empty', {}), /has no schemas/);
  assert.throws(() => dataset('token', { A: { table: Aws.REGION } }), /"table" holds .* no value in a package/);

  const synthesized = new Synthesized(stack);
  const { datasets } = JSON.parse(synthesized.setup().CONFIG!) as Config;
  const paths = ['files0/package.yaml', 'files0/package.yaml', 'files1/package.yaml'];
  assert.deepEqual(
    datasets.map((entry) => entry.package),
    paths.map((file) => `/etc/depot/${file}`),
  );
  const [content, file] = readFileSync(synthesized.bundles()[0]!.file, 'utf8').trim().split(' ');
  assert.deepEqual([JSON.parse(Buffer.from(content!, 'base64').toString()), file], [shop, paths[0]]);
});
