import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { App, aws_ec2 as ec2, aws_ecs as ecs, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { PetSchemaTransactions } from '../example/pet-schema-transactions';
import { Dataset, Environment, type EnvironmentProps, type Location } from '../src';
import { CONFIG_DIR, UNPACK } from '../src/bundle';
import { RDS_CA_DIR } from '../src/executor';

export const env = { account: '123456789012', region: 'us-east-1' };
export const image = ecs.ContainerImage.fromRegistry('depot');
export const DEPOT = process.env.DEPOT_BIN ?? 'depot';

const folders: string[] = [];
process.on('exit', () => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

/** A folder that is removed when the tests end. */
export function scratch() {
  const folder = mkdtempSync(path.join(tmpdir(), 'depot-cdk-'));
  folders.push(folder);
  return folder;
}

export const newApp = () => new App({ outdir: scratch() });

export function newEnvironment(props: Partial<EnvironmentProps> = {}, app = newApp()) {
  const stack = new Stack(app, 'Test', { env });
  const vpc = new ec2.Vpc(stack, 'Vpc', { maxAzs: 2, natGateways: props.vpcSubnets ? 0 : 1 });
  const depot = new Environment(stack, 'Depot', { environmentId: 'prod', vpc, image, ...props });
  const dataset = (name: string, location: Location) =>
    new Dataset(stack, `Dataset${stack.node.children.length}`, {
      environment: depot,
      name,
      location,
      package: PetSchemaTransactions.PACKAGE,
    });
  return { stack, vpc, depot, dataset };
}

interface Container {
  Name: string;
  Command: string[];
  Environment: { Name: string; Value: string }[];
  Secrets?: { Name: string; ValueFrom: string }[];
}

/** A stack's template with its references filled in, as CloudFormation would fill them in. */
export class Synthesized {
  readonly template: Template;

  constructor(
    private readonly stack: Stack,
    private readonly servers = { aws: 'http://127.0.0.1:1', postgresPort: 1 },
  ) {
    this.template = Template.fromStack(stack);
  }

  /** The properties of each resource of a type whose logical id starts so. */
  resources<Properties>(type: string, idPrefix = ''): Properties[] {
    return Object.entries(this.template.findResources(type))
      .filter(([id]) => id.startsWith(idPrefix))
      .map(([, resource]) => this.fill(resource.Properties) as Properties);
  }

  /** The value of each output whose logical id starts so. */
  outputs(idPrefix: string) {
    return Object.entries(this.template.findOutputs('*'))
      .filter(([id]) => id.startsWith(idPrefix))
      .map(([, output]) => this.fill(output.Value) as string);
  }

  /** The value that a token of the stack would have. */
  value(token: string) {
    return this.fill(this.stack.resolve(token)) as string;
  }

  definition(idPrefix: string) {
    return this.resources<{ DefinitionString: string }>('AWS::StepFunctions::StateMachine', idPrefix)[0]!
      .DefinitionString;
  }

  container(name: string) {
    const [task] = this.resources<{ ContainerDefinitions: Container[] }>('AWS::ECS::TaskDefinition');
    return task!.ContainerDefinitions.find((container) => container.Name === name)!;
  }

  /** The environment of the setup container. */
  setup() {
    return Object.fromEntries(this.container('setup').Environment.map(({ Name, Value }) => [Name, Value]));
  }

  /** The local file behind each bundle's S3 URI. */
  bundles() {
    const { outdir } = App.of(this.stack)!;
    return this.setup()
      .BUNDLES!.split(' ')
      .map((uri) => ({ uri, file: path.join(outdir, `asset.${path.basename(uri)}`) }));
  }

  /**
   * Runs the setup container's script in a folder that stands for its volume, and returns the config's path.
   * The file `rdsBundle` stands for the one in the image.
   */
  unpack(environment: NodeJS.ProcessEnv, rdsBundle: string, prelude = '') {
    const cwd = scratch();
    execFileSync('bash', ['-c', `${prelude}\n${UNPACK}`], { cwd, env: { ...environment, ...this.setup() } });
    const config = path.join(cwd, 'depot.yaml');
    writeFileSync(
      config,
      readFileSync(config, 'utf8')
        .replaceAll(CONFIG_DIR, cwd)
        .replaceAll(`${RDS_CA_DIR}/aws.pem`, rdsBundle)
        .replace('0.0.0.0:9464', '127.0.0.1:0'),
    );
    return config;
  }

  private fill(value: unknown): unknown {
    if (Array.isArray(value)) {
      return value.map((item) => this.fill(item));
    }
    if (typeof value !== 'object' || value === null) {
      return value;
    }
    const filled = Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, this.fill(inner)]));
    if ('Fn::Join' in filled) {
      const [separator, parts] = filled['Fn::Join'] as [string, string[]];
      return parts.join(separator);
    }
    if ('Fn::ImportValue' in filled) {
      const name = filled['Fn::ImportValue'] as string;
      const owner = new Synthesized(App.of(this.stack)!.node.findChild(name.split(':')[0]!) as Stack, this.servers);
      return owner.fill(Object.values(owner.template.findOutputs('*', { Export: { Name: name } }))[0]!.Value);
    }
    if ('Fn::GetAtt' in filled) {
      return this.attribute(...(filled['Fn::GetAtt'] as [string, string]));
    }
    return 'Ref' in filled ? this.attribute(filled.Ref as string, 'Ref') : filled;
  }

  private attribute(id: string, name: string) {
    type Resource = { Type: string; Properties?: { FifoQueue?: boolean } };
    const resource = (this.template.toJSON().Resources as Record<string, Resource>)[id];
    const type = resource?.Type ?? id;
    const short = id.replace(/[0-9A-F]{8}$/, '') + (resource?.Properties?.FifoQueue ? '.fifo' : '');
    const known: Record<string, string> = {
      'AWS::Partition Ref': 'aws',
      'AWS::URLSuffix Ref': 'amazonaws.com',
      'AWS::KMS::Key Arn': `arn:aws:kms:${env.region}:${env.account}:key/${short}`,
      'AWS::SQS::Queue Ref': `${this.servers.aws}/${env.account}/${short}`,
      'AWS::SQS::Queue Arn': `arn:aws:sqs:${env.region}:${env.account}:${short}`,
      'AWS::S3::Bucket Ref': short.toLowerCase(),
      'AWS::S3::Bucket Arn': `arn:aws:s3:::${short.toLowerCase()}`,
      'AWS::RDS::DBCluster Endpoint.Address': '127.0.0.1',
      'AWS::RDS::DBCluster Endpoint.Port': String(this.servers.postgresPort),
    };
    return known[`${type} ${name}`] ?? `${short}.${name}`;
  }
}
