import { Aws, aws_ecs as ecs, aws_rds as rds, aws_secretsmanager as secretsmanager, Token } from 'aws-cdk-lib';
import type { ExecutorConfig, Host } from './config';

/** Where deploy/Dockerfile puts Amazon's RDS certificate bundles, each named for its partition. */
export const RDS_CA_DIR = '/etc/ssl/rds';

/** An Aurora or RDS database. Give one of `secret` and `iamUser`. */
export interface RdsExecutorProps {
  readonly database: rds.IDatabaseCluster | rds.IDatabaseInstance;
  readonly databaseName: string;
  /** A secret with the fields `username` and `password`, as RDS writes them. Workers read it when they start. */
  readonly secret?: secretsmanager.ISecret;
  /** A database user that has the role `rds_iam`. Workers sign in with their IAM role, and hold no password. */
  readonly iamUser?: string;
  /**
   * A local PEM file of the certificate authorities against which the server is verified.
   * @default Amazon's RDS bundle for the stack's partition, which is in the image
   */
  readonly caBundle?: string;
}

/** Any other Postgres. Open the network path yourself, through `Environment.connections`. */
export interface PostgresExecutorProps {
  /** A secret whose whole value is the connection string. */
  readonly dsn: secretsmanager.ISecret;
}

/** A Snowflake user. With neither `privateKey` nor `token`, it signs in as the workers' IAM role (workload identity). */
export interface SnowflakeExecutorProps {
  readonly account: string;
  readonly user: string;
  readonly role?: string;
  readonly warehouse?: string;
  /** A secret whose whole value is the key, as PEM text. */
  readonly privateKey?: secretsmanager.ISecret;
  /** A secret whose whole value is a programmatic access token. */
  readonly token?: secretsmanager.ISecret;
}

/** Compute and credentials. It joins an environment with the first dataset that uses it. */
export class Executor {
  /** An executor on Aurora PostgreSQL or RDS for PostgreSQL. */
  static rds(name: string, props: RdsExecutorProps): Executor {
    if ((props.secret === undefined) === (props.iamUser === undefined)) {
      throw new Error(`Executor ${name} needs exactly one of secret and iamUser`);
    }
    return new Executor(name, 'postgres', (host) => bindRds(host, props));
  }

  /** An executor on any Postgres. */
  static postgres(name: string, { dsn }: PostgresExecutorProps): Executor {
    return new Executor(name, 'postgres', (host) => ({
      type: 'postgres',
      dsn: host.secret(ecs.Secret.fromSecretsManager(dsn)),
    }));
  }

  /** An executor on Snowflake. */
  static snowflake(name: string, { privateKey, token, ...login }: SnowflakeExecutorProps): Executor {
    if (privateKey && token) {
      throw new Error(`Executor ${name} has both privateKey and token: keep one`);
    }
    return new Executor(name, 'snowflake', (host) => ({
      type: 'snowflake',
      ...login,
      privateKey: privateKey && host.secret(ecs.Secret.fromSecretsManager(privateKey)),
      token: token && host.secret(ecs.Secret.fromSecretsManager(token)),
      workloadIdentity: privateKey || token ? undefined : 'AWS',
    }));
  }

  private constructor(
    readonly name: string,
    readonly engine: ExecutorConfig['type'],
    /** @internal */
    readonly bind: (host: Host) => ExecutorConfig,
  ) {}
}

function bindRds(host: Host, { database, databaseName, secret, iamUser, caBundle }: RdsExecutorProps): ExecutorConfig {
  host.reach(database);
  const endpoint = 'clusterEndpoint' in database ? database.clusterEndpoint : database.instanceEndpoint;
  const authorities = caBundle ? host.ship(caBundle) : `${RDS_CA_DIR}/${Aws.PARTITION}.pem`;
  const dsn = (user: string): string =>
    [
      `host=${endpoint.hostname}`,
      `port=${Token.asString(endpoint.port)}`,
      `dbname=${quote(databaseName)}`,
      `user=${quote(user)}`,
      'sslmode=verify-full',
      `sslrootcert=${quote(authorities)}`,
    ].join(' ');

  if (iamUser !== undefined) {
    database.grantConnect(host, iamUser);
    return { type: 'postgres', dsn: dsn(iamUser), iamAuth: true };
  }
  const field = (name: string): string => host.secret(ecs.Secret.fromSecretsManager(secret!, name));
  return { type: 'postgres', dsn: dsn(field('username')), password: field('password') };
}

function quote(value: string): string {
  return `'${value.replace(/['\\]/g, '\\$&')}'`;
}
