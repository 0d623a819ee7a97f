import * as path from 'node:path';
import { test } from 'node:test';
import { DepotTest } from '../src/schema';
import { PetSchemaTransactions } from './pet-schema-transactions';

const pets = DepotTest.in(PetSchemaTransactions.PACKAGE);

test('ingested dogs join the waiting list', () =>
  pets
    .files({ 's3://ingest/dogs/monday.json': path.join(PetSchemaTransactions.PACKAGE, '../data/dogs.json') })
    .transaction(PetSchemaTransactions.ingestDogs('s3://ingest/dogs/monday.json'))
    .check({
      'petstore.DogChange': [
        { id: 'd1', name: 'Rex', status: 'ready' },
        { id: 'd2', name: 'Bo', status: 'new' },
        { id: 'd3', name: 'Luna', status: 'ready' },
      ],
    })
    .run());

test('only ready dogs move into the store', () =>
  pets
    .setContent({
      'petstore.DogChange': [
        { id: 'd1', name: 'Rex', status: 'ready' },
        { id: 'd2', name: 'Bo', status: 'new' },
      ],
    })
    .transaction(PetSchemaTransactions.insertReady())
    .check({ 'petstore.Dog': [{ id: 'd1', name: 'Rex' }], 'petstore.DogChange': [{ id: 'd2' }] })
    .run());
