import type { Package } from './package';
import { plainJson } from './token';

/** The text of a package's YAML file. JSON is YAML too. */
export function packageFile(schemas: Package): string {
  if (Object.keys(schemas).length === 0) {
    throw new Error('The package has no schemas');
  }
  return plainJson(schemas, 'a package');
}
