// The example's own tests cover scenarios that pass.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { aws_stepfunctions as sfn, Lazy } from 'aws-cdk-lib';
import { PetSchemaTransactions } from '../example/pet-schema-transactions';
import { definePackage, DepotTest, Naming, TransactionRequest } from '../src';

const pets = DepotTest.in(PetSchemaTransactions.PACKAGE);
const upsert = (...data: TransactionRequest.Row[]) => [
  { operation: TransactionRequest.Operation.UPSERT, target: 'petstore.Dog', data },
];

test('a mismatch rejects with the diff', () =>
  assert.rejects(
    pets
      .transaction(upsert({ id: 'd1', name: 'Rex' }))
      .check({ 'petstore.Dog': [{ id: 'd1', name: 'Bo' }] })
      .run(),
    ({ message }: Error) => message.includes('Rex') && message.includes('Bo'),
  ));

test('a failure names the step or the key, and no temporary file', async () => {
  const fails = (scenario: DepotTest, place: RegExp) =>
    assert.rejects(scenario.run(), ({ message }: Error) => place.test(message) && !message.includes('.yaml'));
  const rex = { id: 'd1', name: 'a": ["b' };
  const checked = pets.transaction(upsert(rex)).check({ 'petstore.Dog': [rex] });
  await fails(checked.check({ 'petstore.Dog': [] }).check({ 'petstore.Dog': [rex] }), /step 3: petstore.Dog differs/);
  const schemas = definePackage({
    'shop.Size': { type: 'enum', values: ['S', 'L'] },
    'shop.Dog': { properties: { name: 'string' }, orderBy: ['nope'] },
  });
  await fails(DepotTest.in(schemas).check({ 'shop.Dog': [] }), /shop\.Dog\.orderBy\[0\]: orderBy names "nope"/);
});

test('an expected error passes, and text stays text', () => {
  const awkward = { id: '007', name: 'a: "b" #c ${HOME}\n\t\\ \u0001 \u2028 🐕' };
  return pets
    .transaction(upsert(awkward))
    .transaction(upsert(awkward, awkward), { expectError: 'DUPLICATE_ID' })
    .check({ 'petstore.Dog': [awkward] })
    .run();
});

test('a JsonPath value is refused', () =>
  assert.rejects(
    pets.transaction(PetSchemaTransactions.ingestDogs(sfn.JsonPath.stringAt('$.uri'))).run(),
    /"locationUri" holds a JsonPath/,
  ));

test('a missing program is named', () =>
  assert.rejects(pets.run({ depot: 'no-such-depot' }), /Cannot find no-such-depot/));

test('every kind of token is refused', async () => {
  const { JsonPath } = sfn;
  const number = JsonPath.numberAt('$.n');
  for (const age of [
    number,
    `${number}`,
    JsonPath.listAt('$.l'),
    JsonPath.objectAt('$.o'),
    Lazy.any({ produce: () => 1 }),
  ]) {
    await assert.rejects(pets.transaction(upsert({ id: 'd1', age })).run(), /"age" holds a JsonPath/);
  }
  await assert.rejects(pets.transaction(upsert({ [JsonPath.stringAt('$.k')]: 1 })).run(), /holds a JsonPath/);
});

test('steps choose among several datasets, name a transaction and expect rejects', () => {
  const { Operation } = TransactionRequest;
  const copy = definePackage({ 'petstore.Dog': { properties: { name: 'string!', age: 'integer' } } });
  const load = { ...upsert({ id: 'd1', name: 'Rex' }, { id: 'd2', name: 'Bo', age: 'old' })[0]!, rejects: { max: 1 } };
  const replicate = {
    operation: Operation.UPSERT,
    target: 'petstore.Dog',
    source: 'petstore.Dog',
    sourceDatasetId: 'a1',
  };
  return DepotTest.inDatasets([
    { name: 'source', id: 'a1', package: PetSchemaTransactions.PACKAGE },
    { name: 'replica', package: copy, naming: Naming.AS_SPECIFIED },
  ])
    .setContent({ 'petstore.Dog': [{ id: 'd9', name: 'Max' }] }, { dataset: 'replica' })
    .transaction([load], { id: 'load', expectCounts: [{ rejected: 1 }], expectRejects: [{ line: 2, column: 'age' }] })
    .transaction([replicate], { dataset: 'replica' })
    .transaction([{ operation: Operation.REVERT, transaction: 'load' }])
    .check({ 'petstore.Dog': [] })
    .check({ 'petstore.Dog': [{ id: 'd1' }, { id: 'd9' }] }, { dataset: 'replica' })
    .run();
});
