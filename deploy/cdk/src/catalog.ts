import type { Config, DatasetConfig, Host, TriggerConfig } from './config';
import type { Executor } from './executor';
import type { Location } from './location';
import type { Package } from './package';
import { packageFile } from './package-file';

/** A dataset's config, with the location and the executors themselves in place of their names. */
interface DatasetEntry extends Omit<DatasetConfig, 'id' | 'location' | 'package' | 'executors'> {
  readonly datasetId?: string;
  readonly location: Location;
  readonly package: string | Package;
  readonly executors?: readonly { readonly purposes: readonly string[]; readonly executor: Executor }[];
}

/** Gathers an environment's datasets and triggers, and the locations and executors that they use, into the config. */
export class Catalog {
  readonly config: Omit<Config, 'queue' | 'worker'> = { executors: {}, locations: {}, datasets: [], triggers: [] };
  private readonly owners = new Map<string, object>();

  constructor(private readonly host: Host) {}

  addDataset(dataset: DatasetEntry): void {
    // A request may name a dataset either way, so ids and names share one space.
    this.claim(`dataset ${dataset.name}`, dataset);
    this.claim(`dataset ${dataset.datasetId ?? dataset.name}`, dataset);
    this.config.datasets.push({
      id: dataset.datasetId,
      name: dataset.name,
      location: this.location(dataset.location),
      package:
        typeof dataset.package === 'string'
          ? this.host.ship(dataset.package)
          : this.host.shipText('package.yaml', packageFile(dataset.package)),
      naming: dataset.naming,
      sqlName: dataset.sqlName,
      executors: dataset.executors?.map(({ purposes, executor }) => ({ purposes, executor: this.executor(executor) })),
    });
  }

  addTrigger(trigger: TriggerConfig): void {
    this.claim(`trigger ${trigger.name}`, trigger);
    this.config.triggers.push(trigger);
  }

  /** Adds the location unless it is there, and returns its name. */
  location(location: Location): string {
    this.claim(`location ${location.name}`, location);
    this.config.locations[location.name] ??= location.bind(this.host, this);
    return location.name;
  }

  /** Adds the executor unless it is there, and returns its name. */
  executor(executor: Executor): string {
    this.claim(`executor ${executor.name}`, executor);
    this.config.executors[executor.name] ??= executor.bind(this.host);
    return executor.name;
  }

  private claim(name: string, owner: object): void {
    if ((this.owners.get(name) ?? owner) !== owner) {
      throw new Error(`The environment already has another ${name}: rename one of the two`);
    }
    this.owners.set(name, owner);
  }
}
