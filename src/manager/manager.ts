import type { Informer } from '../cache/informer.ts';
import type { CacheEntry } from '../cache/store.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { waitForAbort } from '../util/async.ts';
import { getErrorMessage } from '../util/text.ts';
import { HealthChecks } from './health-checks.ts';
import { LeaderElection, type LeaseOptions } from './leader-election.ts';

export interface Runnable {
  name: string;
  /**
   * `probes` runnables start before the caches, and `serving` runnables (the default) after the cache
   * sync. `leader` runnables start last, each time this replica becomes the leader.
   */
  stage?: 'probes' | 'serving' | 'leader';
  /** Runs until `stopSignal` aborts. The next runnable starts when `onStarted` is called. */
  run(stopSignal: AbortSignal, onStarted: () => void): Promise<void>;
}

/**
 * Starts the probes and the caches, waits for the cache sync, then starts the remaining runnables.
 * Stops the runnables in reverse order.
 */
export class Manager {
  readonly health = new HealthChecks();
  readonly readiness = new HealthChecks();
  readonly cluster: Cluster;
  readonly clusters: [Cluster, ...Cluster[]];
  /** True while this replica runs the `leader` runnables. */
  isLeader = false;
  readonly #leaseOptions: LeaseOptions | undefined;
  readonly #runnables: Runnable[] = [];
  readonly #requiredInformers: Informer<CacheEntry>[] = [];

  /** Without `leaseOptions`, leader election is disabled and the `leader` runnables always run. */
  constructor(cluster: Cluster, leaseOptions?: LeaseOptions) {
    this.cluster = cluster;
    this.clusters = [cluster];
    this.#leaseOptions = leaseOptions;
    this.health.add('ping', () => undefined);
  }

  add(runnable: Runnable): void {
    this.#runnables.push(runnable);
  }

  /** Adds a remote cluster. The manager runs its cache, but does not wait for that cache to sync. */
  addCluster(cluster: Cluster): void {
    this.clusters.push(cluster);
  }

  /**
   * Blocks readiness and the `serving` stage until the initial sync of `informer`. Later outages do
   * not block.
   */
  requireSync(informer: Informer<CacheEntry>): void {
    const { plural } = informer.options.resource;
    this.#requiredInformers.push(informer);
    this.readiness.add(`cache-${plural}`, () =>
      informer.hasSynced
        ? undefined
        : `waiting for the cache to sync: ${informer.status.lastErrorMessage ?? 'listing'}`,
    );
  }

  /** If a runnable fails, stops the other runnables and rejects. */
  async run(stopSignal: AbortSignal): Promise<void> {
    this.readiness.add('shutdown', () => (stopSignal.aborted ? 'shutting down' : undefined));
    const runnables: Runnable[] = [
      ...this.#getRunnables('probes'),
      ...this.clusters.map(({ cache }) => createBackgroundRunnable('cache', (signal) => cache.run(signal))),
      { name: 'sync', run: (signal) => this.#waitForCacheSync(signal) },
      ...this.#getRunnables('serving'),
      createBackgroundRunnable('leader', (signal) => this.#runLeaderElection(signal)),
    ];
    await runInOrder(runnables, stopSignal);
  }

  #getRunnables(requestedStage: Runnable['stage']): Runnable[] {
    return this.#runnables.filter(({ stage = 'serving' }) => stage === requestedStage);
  }

  async #waitForCacheSync(stopSignal: AbortSignal): Promise<void> {
    await Promise.allSettled(this.#requiredInformers.map((informer) => informer.waitForSync(stopSignal)));
  }

  #runLeaderElection(stopSignal: AbortSignal): Promise<void> {
    if (!this.#leaseOptions) return this.#runLeaderRunnables(stopSignal);
    const election = new LeaderElection(this.cluster, this.#leaseOptions);
    return election.run(stopSignal, (leaderSignal) => this.#runLeaderRunnables(leaderSignal));
  }

  async #runLeaderRunnables(leaderSignal: AbortSignal): Promise<void> {
    this.isLeader = true;
    try {
      await runInOrder(this.#getRunnables('leader'), leaderSignal);
    } finally {
      this.isLeader = false;
    }
  }
}

/** Returns a runnable that does not delay the start of the next runnable. */
export function createBackgroundRunnable(
  name: string,
  runTask: (stopSignal: AbortSignal) => Promise<void>,
): Runnable {
  return {
    name,
    run(stopSignal, onStarted) {
      onStarted();
      return runTask(stopSignal);
    },
  };
}

async function runInOrder(runnables: Runnable[], stopSignal: AbortSignal): Promise<void> {
  const failureController = new AbortController();
  const shutdownPromise = waitForAbort(AbortSignal.any([stopSignal, failureController.signal]));
  const startedTasks: { controller: AbortController; runPromise: Promise<void> }[] = [];
  for (const runnable of runnables) {
    if (stopSignal.aborted || failureController.signal.aborted) break;
    const controller = new AbortController();
    const { promise: startPromise, resolve: onStarted } = Promise.withResolvers<void>();
    const runPromise = Promise.try(() => runnable.run(controller.signal, onStarted)).catch(
      (cause: unknown) => {
        failureController.abort(new Error(`${runnable.name}: ${getErrorMessage(cause)}`, { cause }));
      },
    );
    startedTasks.push({ controller, runPromise });
    await Promise.race([startPromise, runPromise, shutdownPromise]);
  }
  await shutdownPromise;
  for (const { controller, runPromise } of startedTasks.toReversed()) {
    controller.abort();
    await runPromise;
  }
  failureController.signal.throwIfAborted();
}
