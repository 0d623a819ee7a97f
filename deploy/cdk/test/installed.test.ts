// The package as npm packs and installs it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import * as path from 'node:path';
import { before, test } from 'node:test';
import { scratch } from './synthesized';

const PACKAGE = path.join(__dirname, '../..');
const project = scratch();

function run(program: string, ...args: string[]) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd: project, encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
  return stdout.trim();
}

// Without skipLibCheck, so that an import of aws-cdk-lib in a declaration file is an error.
const tsc = (...args: string[]) =>
  run(
    process.execPath,
    require.resolve('typescript/bin/tsc'),
    '--strict',
    '--target',
    'es2022',
    '--lib',
    'es2022',
    ...args,
  );

const SCHEMAS = `
import { definePackage, DepotTest, TransactionRequest } from 'depot-cdk/schema';

export const schemas = definePackage({ 'shop.Dog': { properties: { name: 'string!' } } });
const actions: TransactionRequest.Action[] = [
  { operation: TransactionRequest.Operation.UPSERT, target: 'shop.Dog', data: [{ id: 'd1', name: 'Rex' }] },
];
declare const console: { log(text: string): void };
DepotTest.in(schemas).transaction(actions).check({ 'shop.Dog': [{ name: 'Rex' }] }).run().then(() => console.log('passed'));
`;

before(() => {
  writeFileSync(path.join(project, 'package.json'), '{"private": true}');
  const offline = ['--offline', '--ignore-scripts', '--no-audit', '--no-update-notifier', '--cache', scratch()];
  const archive = run('npm', 'pack', '--silent', ...offline, PACKAGE);
  run('npm', 'install', ...offline, `./${archive}`);
});

test('a schema package compiles and runs with neither aws-cdk-lib nor constructs', () => {
  assert.deepEqual(readdirSync(path.join(project, 'node_modules')).sort(), ['.package-lock.json', 'depot-cdk']);
  for (const peer of ['aws-cdk-lib', 'constructs']) {
    assert.throws(() => createRequire(path.join(project, 'index.js')).resolve(peer), { code: 'MODULE_NOT_FOUND' });
  }
  ['schemas.cts', 'schemas.mts', 'old.ts'].forEach((file) => writeFileSync(path.join(project, file), SCHEMAS));
  tsc('--module', 'node16', '--declaration', 'schemas.cts', 'schemas.mts');
  tsc('--module', 'commonjs', '--moduleResolution', 'node10', '--noEmit', 'old.ts');
  assert.equal(run(process.execPath, 'schemas.cjs'), 'passed');
  assert.equal(run(process.execPath, 'schemas.mjs'), 'passed');
});

test('without them, the main entry point says what to do', () => {
  for (const args of [
    ['--eval', "require('depot-cdk')"],
    ['--input-type=module', '--eval', "import { DepotTest } from 'depot-cdk'"],
  ]) {
    const { stderr } = spawnSync(process.execPath, args, { cwd: project, encoding: 'utf8' });
    assert.match(stderr, /Error: .* npm install aws-cdk-lib constructs\n.*import from 'depot-cdk\/schema'/);
  }
});

test('with them, the main entry point has the constructs and everything of the other', () => {
  for (const peer of ['aws-cdk-lib', 'constructs']) {
    symlinkSync(path.join(PACKAGE, 'node_modules', peer), path.join(project, 'node_modules', peer));
  }
  const program = `
    import { DepotTest, Environment, Naming, TransactionRequest } from 'depot-cdk';
    import * as schema from 'depot-cdk/schema';
    console.log(typeof Environment.fromAttributes, DepotTest === schema.DepotTest, Naming.LOWER_SNAKE, TransactionRequest.Format.CSV);`;
  assert.equal(run(process.execPath, '--input-type=module', '--eval', program), 'function true LOWER_SNAKE CSV');
});
