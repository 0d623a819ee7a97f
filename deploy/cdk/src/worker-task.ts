import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import * as path from 'node:path';
import {
  aws_ec2 as ec2,
  aws_ecs as ecs,
  aws_iam as iam,
  aws_logs as logs,
  aws_s3_assets as assets,
  Duration,
  Lazy,
  Stack,
  Stage,
  Validations,
} from 'aws-cdk-lib';
import { Construct, DependencyGroup, type IConstruct } from 'constructs';
import { BUNDLE_EXTENSION, CONFIG_DIR, pack, packFile, UNPACK } from './bundle';
import type { Config, Host } from './config';

/** The port of /metrics, /healthz and /readyz. */
export const METRICS_PORT = 9464;

/** How long Fargate waits between SIGTERM and SIGKILL. It allows no more. */
export const STOP_TIMEOUT = Duration.seconds(120);

/** The size and images of a worker. */
export interface WorkerTaskOptions {
  /** An image built from deploy/Dockerfile. */
  readonly image: ecs.ContainerImage;
  /** The image that fetches the packages. It needs bash and the AWS CLI. @default Amazon's public aws-cli image */
  readonly setupImage?: ecs.ContainerImage;
  /** @default 1024, which is one core */
  readonly cpu?: number;
  /** @default 2048 */
  readonly memoryLimitMiB?: number;
  /** The architecture that `image` was built for. @default X86_64 */
  readonly cpuArchitecture?: ecs.CpuArchitecture;
  /** @default a month */
  readonly logRetention?: logs.RetentionDays;
}

/** The Fargate task: a container that lays out the config and the packages, then the worker. */
export class WorkerTask extends Construct implements Host {
  readonly definition: ecs.FargateTaskDefinition;
  readonly worker: ecs.ContainerDefinition;
  readonly logGroup: logs.LogGroup;
  readonly securityGroup: ec2.SecurityGroup;
  readonly grantPrincipal: iam.IPrincipal;
  /** The databases that must be up before the task runs. */
  readonly databases = new DependencyGroup();

  private readonly bundles = new Map<string, assets.Asset>();
  private secrets = 0;

  constructor(scope: Construct, id: string, props: WorkerTaskOptions & { vpc: ec2.IVpc; config: () => Config }) {
    super(scope, id);
    this.securityGroup = new ec2.SecurityGroup(this, 'SecurityGroup', { vpc: props.vpc });
    Validations.of(this.securityGroup).acknowledge({
      id: 'Annotation::@aws-cdk/aws-ec2:ipv4IgnoreEgressRule',
      reason: 'Workers call AWS and Snowflake at addresses that change, so all egress is open',
    });
    this.logGroup = new logs.LogGroup(this, 'Logs', { retention: props.logRetention ?? logs.RetentionDays.ONE_MONTH });
    this.definition = new ecs.FargateTaskDefinition(this, 'Definition', {
      cpu: props.cpu ?? 1024,
      memoryLimitMiB: props.memoryLimitMiB ?? 2048,
      runtimePlatform: {
        operatingSystemFamily: ecs.OperatingSystemFamily.LINUX,
        cpuArchitecture: props.cpuArchitecture ?? ecs.CpuArchitecture.X86_64,
      },
      volumes: [{ name: 'config' }, { name: 'scratch' }],
    });
    Validations.of(this.definition).acknowledge({
      id: 'CloudFormation-Validate::E1029',
      reason: 'The worker fills in the ${...} of its config, so that secrets stay out of the template',
    });
    this.grantPrincipal = this.definition.taskRole;
    const logging = ecs.LogDrivers.awsLogs({ logGroup: this.logGroup, streamPrefix: 'depot' });

    this.worker = this.definition.addContainer('worker', {
      image: props.image,
      command: ['worker'],
      environment: { DEPOT_CONFIG: `${CONFIG_DIR}/depot.yaml` },
      portMappings: [{ containerPort: METRICS_PORT }],
      readonlyRootFilesystem: true,
      stopTimeout: STOP_TIMEOUT,
      logging,
    });
    this.worker.addMountPoints(
      { sourceVolume: 'config', containerPath: CONFIG_DIR, readOnly: true },
      { sourceVolume: 'scratch', containerPath: '/tmp', readOnly: false },
    );

    const setup = this.definition.addContainer('setup', {
      image: props.setupImage ?? ecs.ContainerImage.fromRegistry('public.ecr.aws/aws-cli/aws-cli:2.27.0'),
      essential: false,
      entryPoint: ['bash', '-c'],
      // Fargate's volumes belong to root, and the worker is not root.
      command: [`chmod 1777 /scratch\n${UNPACK}`],
      workingDirectory: CONFIG_DIR,
      environment: {
        CONFIG: Lazy.string({ produce: () => Stack.of(this).toJsonString(props.config()) }),
        BUNDLES: Lazy.string({
          produce: () => [...this.bundles.values()].map((bundle) => bundle.s3ObjectUrl).join(' '),
        }),
      },
      logging,
    });
    setup.addMountPoints(
      { sourceVolume: 'config', containerPath: CONFIG_DIR, readOnly: false },
      { sourceVolume: 'scratch', containerPath: '/scratch', readOnly: false },
    );
    this.worker.addContainerDependencies({ container: setup, condition: ecs.ContainerDependencyCondition.SUCCESS });
  }

  secret(secret: ecs.Secret): string {
    const variable = `DEPOT_SECRET_${++this.secrets}`;
    this.worker.addSecret(variable, secret);
    return `\${${variable}}`;
  }

  ship(source: string): string {
    const absolute = path.resolve(source);
    return this.shipOnce(absolute, path.basename(absolute), (destination) => pack(absolute, destination));
  }

  shipText(name: string, text: string): string {
    return this.shipOnce(`${name}\0${text}`, name, (destination) => packFile(Buffer.from(text), destination));
  }

  reach(database: ec2.IConnectable & IConstruct): void {
    this.securityGroup.connections.allowToDefaultPort(database, 'Depot workers');
    this.databases.add(database);
  }

  private shipOnce(key: string, name: string, bundle: (destination: string) => string): string {
    const known = [...this.bundles.keys()].indexOf(key);
    const folder = `files${known < 0 ? this.bundles.size : known}`;
    const destination = `${folder}/${name}`;
    if (known < 0) {
      this.bundles.set(key, this.upload(folder, bundle(destination)));
    }
    return `${CONFIG_DIR}/${destination}`;
  }

  private upload(id: string, bundle: string): assets.Asset {
    const file = path.join(
      Stage.of(this)!.outdir,
      createHash('sha256').update(bundle).digest('hex') + BUNDLE_EXTENSION,
    );
    writeFileSync(file, bundle);
    const asset = new assets.Asset(this, id, { path: path.resolve(file) });
    // Not this one key: until a deployment ends, tasks of the version before it may still start.
    const resourceArns = [asset.bucket.arnForObjects(`*${BUNDLE_EXTENSION}`)];
    iam.Grant.addToPrincipal({ grantee: this, actions: ['s3:GetObject'], resourceArns });
    return asset;
  }
}
