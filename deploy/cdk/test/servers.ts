import { type ChildProcess, execFileSync, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { devNull } from 'node:os';
import * as path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { env, scratch } from './synthesized';

const children: ChildProcess[] = [];

/** Starts a program that `stopAll` will stop. */
export function start(program: string, args: string[], options: SpawnOptions) {
  children.push(spawn(program, args, { stdio: 'ignore', ...options }));
}

/** Stops the programs, the last one first. */
export async function stopAll() {
  for (const child of children.splice(0).reverse()) {
    if (child.kill('SIGINT')) {
      await once(child, 'exit');
    }
  }
}

/** Repeats the attempt until it does not throw, for up to a minute. */
export async function eventually<T>(attempt: () => T | Promise<T>): Promise<T> {
  for (const deadline = Date.now() + 60_000; ; await setTimeout(100)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) {
        throw error;
      }
    }
  }
}

/** Sends every AWS call of this process and its children to the endpoint, with dummy credentials. */
export function confine(endpoint: string) {
  Object.keys(process.env).forEach((name) => name.startsWith('AWS_') && delete process.env[name]);
  Object.assign(process.env, {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: env.region,
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    SNOWFLAKE_DISABLE_PLATFORM_DETECTION: 'true',
  });
}

/** Starts moto with its state machine interpreter on, and returns its URL. */
export async function startMoto() {
  const port = String(await freePort());
  const url = `http://127.0.0.1:${port}`;
  confine(url);
  start('moto_server', ['--host', '127.0.0.1', '--port', port], { env: { ...process.env, MOTO_PORT: port } });
  const body = JSON.stringify({ stepfunctions: { execute_state_machine: true } });
  await eventually(() =>
    fetch(`${url}/moto-api/config`, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body }),
  );
  return url;
}

/** Writes server.key and server.crt for 127.0.0.1, and returns the certificate's path. */
export function selfSigned(cwd: string) {
  const subject = '-subj /CN=postgres -addext subjectAltName=IP:127.0.0.1';
  const args = `req -x509 -newkey rsa:2048 -nodes ${subject} -keyout server.key -out server.crt`;
  execFileSync('openssl', args.split(' '), { cwd, stdio: 'pipe' });
  return path.join(cwd, 'server.crt');
}

/** Starts a Postgres that, like RDS, speaks TLS and asks for a password. */
export async function startPostgres(user: string, password: string, database: string) {
  const [cwd, port] = [scratch(), await freePort()];
  const run = (program: string, args: string, as = {}) =>
    execFileSync(program, args.split(' '), { cwd, stdio: 'pipe', ...as });
  writeFileSync(path.join(cwd, 'password'), password);
  const certificate = selfSigned(cwd);
  const owner = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {}; // Postgres refuses root
  if (owner.uid) {
    run('chown', `-R ${owner.uid} .`);
  }
  run(
    postgresProgram('initdb'),
    `--pgdata=data --username=${user} --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --no-sync`,
    owner,
  );
  const tls = ['-l', '--ssl_cert_file=../server.crt', '--ssl_key_file=../server.key'];
  start(postgresProgram('postgres'), ['-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', '', '-F', ...tls], {
    cwd,
    ...owner,
  });

  const query = (sql: string, dbname = database) =>
    execFileSync(postgresProgram('psql'), ['-XAtc', sql, `host=127.0.0.1 port=${port} user=${user} dbname=${dbname}`], {
      env: { ...process.env, PGPASSWORD: password },
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  await eventually(() => query(`CREATE DATABASE ${database}`, 'postgres'));
  return { port, query, certificate };
}

/** Debian keeps Postgres's programs off the PATH. */
function postgresProgram(name: string) {
  const debian = '/usr/lib/postgresql';
  const folders = existsSync(debian) ? readdirSync(debian).map((version) => path.join(debian, version, 'bin')) : [];
  return path.join(folders.find((folder) => existsSync(path.join(folder, 'initdb'))) ?? '', name);
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
