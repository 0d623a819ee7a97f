import {
  aws_cloudwatch as cloudwatch,
  aws_cloudwatch_actions as actions,
  aws_ecs as ecs,
  aws_sns as sns,
  aws_sqs as sqs,
  Duration,
} from 'aws-cdk-lib';
import { Construct } from 'constructs';

/** When to raise an alarm, and whom to tell. */
export interface AlarmOptions {
  /** Told when an alarm starts and ends. @default nobody */
  readonly alarmTopic?: sns.ITopic;
  /** The age at which a message, waiting or running, is late. @default an hour */
  readonly lateAfter?: Duration;
}

interface AlarmsProps extends AlarmOptions {
  readonly queue: sqs.IQueue;
  readonly deadLetterQueue: sqs.IQueue;
  readonly service: ecs.FargateService;
}

/** Alarms on AWS's own metrics, so that they need neither Prometheus nor a live worker. */
export class Alarms extends Construct {
  /** A transaction failed, and its message waits to be redriven. */
  readonly deadLetters: cloudwatch.Alarm;
  /** The oldest message is older than `lateAfter`. */
  readonly late: cloudwatch.Alarm;
  /** No worker has run for ten minutes. */
  readonly noWorkers: cloudwatch.Alarm;

  constructor(scope: Construct, id: string, props: AlarmsProps) {
    super(scope, id);
    this.deadLetters = props.deadLetterQueue
      .metricApproximateNumberOfMessagesVisible()
      .createAlarm(this, 'DeadLetters', {
        alarmDescription: 'Depot has dead letters. See DepotDeadLetters in docs/operate/runbook.md.',
        threshold: 1,
        evaluationPeriods: 1,
        treatMissingData: cloudwatch.TreatMissingData.IGNORE,
      });
    this.late = props.queue.metricApproximateAgeOfOldestMessage().createAlarm(this, 'Late', {
      alarmDescription: 'A Depot transaction is late. See DepotMessagesLate in docs/operate/runbook.md.',
      threshold: (props.lateAfter ?? Duration.hours(1)).toSeconds(),
      evaluationPeriods: 1,
      treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
    });
    // Each running task reports its CPU once a minute.
    const reports = props.service.metricCpuUtilization({ statistic: cloudwatch.Stats.SAMPLE_COUNT });
    this.noWorkers = reports.createAlarm(this, 'NoWorkers', {
      alarmDescription: 'No Depot worker is running. See DepotNoWorkers in docs/operate/runbook.md.',
      comparisonOperator: cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
      threshold: 1,
      evaluationPeriods: 2,
      treatMissingData: cloudwatch.TreatMissingData.BREACHING,
    });

    if (props.alarmTopic) {
      const notify = new actions.SnsAction(props.alarmTopic);
      for (const alarm of [this.deadLetters, this.late, this.noWorkers]) {
        alarm.addAlarmAction(notify);
        alarm.addOkAction(notify);
      }
    }
  }
}
