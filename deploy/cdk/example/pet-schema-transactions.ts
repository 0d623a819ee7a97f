import * as path from 'node:path';
import { TransactionRequest } from '../src/schema';

const { Format, Operation } = TransactionRequest;

/** The pet store's transactions. The stack deploys these very actions, and the test runs them. */
export class PetSchemaTransactions {
  /** The package that the actions are written for. */
  static readonly PACKAGE = path.resolve(__dirname, '../../example/schemas');

  /** Loads a file or a folder of JSON dogs into the waiting list. */
  static ingestDogs(locationUri: string): TransactionRequest.Action[] {
    return [{ operation: Operation.UPSERT, target: 'petstore.DogChange', locationUri, format: Format.JSON }];
  }

  /** Moves the dogs that are ready from the waiting list into the store. */
  static insertReady(): TransactionRequest.Action[] {
    const ready = { source: 'petstore.DogChange', query: 'withStatus', arguments: { inputStatus: 'ready' } };
    return [
      { operation: Operation.UPSERT, target: 'petstore.Dog', ...ready },
      { operation: Operation.DELETE, target: 'petstore.DogChange', ...ready },
    ];
  }
}
