import {
  Annotations,
  Aspects,
  aws_ec2 as ec2,
  aws_ecs as ecs,
  aws_iam as iam,
  type aws_kms as kms,
  aws_logs as logs,
  aws_sqs as sqs,
  aws_stepfunctions as sfn,
  CfnOutput,
  Duration,
  Stack,
  Token,
} from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { type AlarmOptions, Alarms } from './alarms';
import { Catalog } from './catalog';
import { type Config, seconds } from './config';
import {
  type EnvironmentAttributes,
  EnvironmentBase,
  type IEnvironment,
  ImportedEnvironment,
} from './environment-base';
import { Migration } from './migration';
import { Notifications } from './notifications';
import { refuseAlias } from './queue-key';
import { scaleOnBacklog } from './scaling';
import { KEY_ACTIONS, MESSAGE_RETENTION } from './send-request';
import { transactionsApi } from './transactions-api';
import { METRICS_PORT, STOP_TIMEOUT, WorkerTask, type WorkerTaskOptions } from './worker-task';

/** An environment's name, network and workers. */
export interface EnvironmentProps extends WorkerTaskOptions, AlarmOptions {
  /** Such as `prod`. It names the state machine `sdp-<environmentId>-transactions-api`. */
  readonly environmentId: string;
  readonly vpc: ec2.IVpc;
  /** Workers in public subnets get a public address. @default the private subnets, if there are any */
  readonly vpcSubnets?: ec2.SubnetSelection;
  /** @default a new cluster */
  readonly cluster?: ecs.ICluster;
  /** At least 1. @default 1 */
  readonly minWorkers?: number;
  /** @default 4, or `minWorkers` if that is more */
  readonly maxWorkers?: number;
  /** How many transactions a worker runs at once. @default 8 */
  readonly concurrency?: number;
  /** The limit for one attempt. @default 6 hours */
  readonly timeout?: Duration;
  /** How long transaction ids are kept. @default 30 days */
  readonly retention?: Duration;
  /** Makes FIFO queues, on which a dataset's requests run in order. It rules out `addTrigger`. @default false */
  readonly fifo?: boolean;
  /** Encrypts the three queues. It cannot be an alias. @default a key that SQS manages */
  readonly encryptionKey?: kms.IKey;
}

/** Depot on AWS: the queues, the workers on Fargate, their alarms, and the transactions state machine. */
export class Environment extends EnvironmentBase implements ec2.IConnectable, iam.IGrantable {
  /** An environment that another app deploys, or any Depot whose workers read this queue. */
  static fromAttributes(scope: Construct, id: string, attributes: EnvironmentAttributes): IEnvironment {
    return new ImportedEnvironment(scope, id, attributes);
  }

  /** Takes requests. Whoever may send to it may write every dataset. */
  readonly queue: sqs.Queue;
  readonly resultsQueue: sqs.Queue;
  readonly deadLetterQueue: sqs.Queue;
  /** Takes a request as its input and ends with the result. */
  readonly transactionsApi: sfn.StateMachine;
  readonly service: ecs.FargateService;
  readonly logGroup: logs.ILogGroup;
  readonly alarms: Alarms;
  /** The workers' network access. Its default port is that of /metrics, which is closed until you open it. */
  readonly connections: ec2.Connections;
  /** The workers' role. */
  readonly grantPrincipal: iam.IRole;

  /** @internal */
  readonly catalog: Catalog;
  /** @internal */
  readonly notifications: Notifications;

  constructor(
    scope: Construct,
    id: string,
    private readonly props: EnvironmentProps,
  ) {
    super(scope, id);
    const { environmentId, vpc, vpcSubnets, minWorkers = 1, maxWorkers = Math.max(4, minWorkers) } = props;
    if (!Token.isUnresolved(environmentId) && !/^[\w-]{1,59}$/.test(environmentId)) {
      throw new Error(`The environmentId "${environmentId}" must be 1 to 59 letters, digits, "-" or "_"`);
    }
    if (!Token.isUnresolved(minWorkers) && minWorkers < 1) {
      throw new Error(
        'minWorkers must be at least 1: an idle queue can take 15 minutes to report a message to CloudWatch',
      );
    }
    refuseAlias('encryptionKey', props.encryptionKey);

    const safe: sqs.QueueProps = {
      fifo: props.fifo || undefined, // CloudFormation refuses a FifoQueue of false
      encryption: props.encryptionKey ? sqs.QueueEncryption.KMS : sqs.QueueEncryption.SQS_MANAGED,
      encryptionMasterKey: props.encryptionKey,
      enforceSSL: true,
      retentionPeriod: MESSAGE_RETENTION,
    };
    this.deadLetterQueue = new sqs.Queue(this, 'DeadLetters', safe);
    this.resultsQueue = new sqs.Queue(this, 'Results', safe);
    this.queue = new sqs.Queue(this, 'Requests', {
      ...safe,
      // A worker renews this lease, so it is only how long a dead worker's message waits.
      visibilityTimeout: Duration.minutes(1),
      // On a FIFO queue, each restart and each outdated worker uses up receives too.
      deadLetterQueue: { queue: this.deadLetterQueue, maxReceiveCount: props.fifo ? 100 : 10 },
    });
    this.transactionsApi = transactionsApi(this, environmentId, this.queue);
    new CfnOutput(this, 'Attributes', {
      description: 'The argument of Environment.fromAttributes',
      value: Stack.of(this).toJsonString(this.attributes),
    });

    const task = new WorkerTask(this, 'Task', { ...props, config: () => this.config() });
    this.catalog = new Catalog(task);
    this.logGroup = task.logGroup;
    this.grantPrincipal = task.definition.taskRole;
    this.connections = new ec2.Connections({
      securityGroups: [task.securityGroup],
      defaultPort: ec2.Port.tcp(METRICS_PORT),
    });
    this.grantWorkers();

    const cluster = props.cluster ?? new ecs.Cluster(this, 'Cluster', { vpc });
    const { subnetIds, hasPublic: assignPublicIp, internetConnectivityEstablished } = vpc.selectSubnets(vpcSubnets);
    const migration = new Migration(this, 'Migration', { cluster, task, subnets: subnetIds, assignPublicIp });
    migration.node.addDependency(internetConnectivityEstablished);
    this.service = new ecs.FargateService(this, 'Workers', {
      cluster,
      taskDefinition: task.definition,
      vpcSubnets: vpcSubnets ?? { subnets: vpc.selectSubnets().subnets },
      assignPublicIp,
      securityGroups: [task.securityGroup],
      minHealthyPercent: 100,
      circuitBreaker: { rollback: true },
    });
    this.service.node.addDependency(migration);
    this.notifications = new Notifications(this, 'Notifications', this.queue, this.service);
    scaleOnBacklog(this.service, this.queue, minWorkers, maxWorkers);
    this.alarms = new Alarms(this, 'Alarms', {
      ...props,
      queue: this.queue,
      deadLetterQueue: this.deadLetterQueue,
      service: this.service,
    });
    Aspects.of(this).add({
      visit: (node) => {
        if (node === this && this.catalog.config.datasets.length === 0) {
          Annotations.of(this).addError('The environment has no Dataset, so its workers could not start');
        }
      },
    });
  }

  private grantWorkers(): void {
    this.queue.grant(
      this,
      'sqs:ReceiveMessage',
      'sqs:ChangeMessageVisibility',
      'sqs:DeleteMessage',
      // A stopping worker sends a copy of a message that it releases on its last receive.
      'sqs:SendMessage',
      'sqs:GetQueueAttributes',
    );
    for (const queue of [this.resultsQueue, this.deadLetterQueue]) {
      queue.grant(this, 'sqs:SendMessage', 'sqs:GetQueueAttributes');
    }
    this.props.encryptionKey?.grant(this, ...KEY_ACTIONS);
    // These three take no resource: the task token is the permission.
    const actions = ['states:SendTaskHeartbeat', 'states:SendTaskSuccess', 'states:SendTaskFailure'];
    iam.Grant.addToPrincipal({ grantee: this, actions, resourceArns: ['*'] });
  }

  private config(): Config {
    const { concurrency, timeout, retention } = this.props;
    return {
      queue: {
        url: this.queue.queueUrl,
        resultsUrl: this.resultsQueue.queueUrl,
        deadLetterUrl: this.deadLetterQueue.queueUrl,
      },
      worker: {
        listen: `0.0.0.0:${METRICS_PORT}`,
        shutdownGrace: `${STOP_TIMEOUT.toSeconds() - 15}s`, // the rest is for releasing unfinished messages
        concurrency,
        timeout: seconds(timeout),
        retention: seconds(retention),
      },
      ...this.catalog.config,
    };
  }
}
