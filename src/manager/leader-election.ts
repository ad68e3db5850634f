import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { getApiPath } from '../cluster/client.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { hasStatusCode } from '../kube/api-error.ts';
import type { KubeObject, NamespacedName, VersionedResource } from '../kube/objects.ts';
import { sleep } from '../util/async.ts';
import { getErrorMessage } from '../util/text.ts';

const LEASE: VersionedResource = {
  group: 'coordination.k8s.io',
  version: 'v1',
  kind: 'Lease',
  plural: 'leases',
};
const RELEASE_TIMEOUT_MS = 2000;

interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}
type Lease = KubeObject & { spec?: LeaseSpec };

export interface LeaseOptions extends NamespacedName {
  durationMs: number;
}

/** `leaderSignal` aborts when leadership is lost or the process stops. */
type LeaderCallback = (leaderSignal: AbortSignal) => Promise<void>;

/**
 * Lease-based leader election. The leader stops after two thirds of `durationMs` without a renewal, and
 * a candidate acquires the Lease after the full duration. Each replica measures elapsed time on its
 * monotonic clock, so clock skew has no effect.
 */
export class LeaderElection {
  readonly #cluster: Cluster;
  readonly #options: LeaseOptions;
  readonly #leasePath: string;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  #observedResourceVersion = '';
  #observedTime = 0;
  #lastErrorMessage: string | undefined;

  constructor(cluster: Cluster, options: LeaseOptions) {
    this.#cluster = cluster;
    this.#options = options;
    this.#leasePath = getApiPath(LEASE, options);
  }

  /** Calls `onStartedLeading` each time this replica acquires the Lease. */
  async run(stopSignal: AbortSignal, onStartedLeading: LeaderCallback): Promise<void> {
    while (!stopSignal.aborted) {
      const requestTime = performance.now();
      const result = await this.#tryAcquireOrRenew(stopSignal);
      if (result === 'acquired') await this.#runAsLeader(requestTime, stopSignal, onStartedLeading);
      await sleep(this.#getRetryPeriodMs(), stopSignal);
    }
  }

  async #runAsLeader(
    acquireTime: number,
    stopSignal: AbortSignal,
    onStartedLeading: LeaderCallback,
  ): Promise<void> {
    const { log } = this.#cluster;
    log.info({ identity: this.#identity }, 'became the leader');
    const leaderController = new AbortController();
    const leaderSignal = AbortSignal.any([stopSignal, leaderController.signal]);
    try {
      await Promise.all([
        onStartedLeading(leaderSignal),
        this.#runRenewLoop(acquireTime, leaderSignal, leaderController),
      ]);
    } finally {
      leaderController.abort();
    }
    log.info('no longer the leader');
    if (stopSignal.aborted) await this.#releaseLease().catch(() => undefined);
  }

  async #runRenewLoop(
    acquireTime: number,
    leaderSignal: AbortSignal,
    leaderController: AbortController,
  ): Promise<void> {
    const renewDeadlineMs = (this.#options.durationMs * 2) / 3;
    const startExpiryTimer = (renewTime: number) =>
      setTimeout(() => leaderController.abort(), renewTime + renewDeadlineMs - performance.now());
    let expiryTimer = startExpiryTimer(acquireTime);
    while (!leaderSignal.aborted) {
      await sleep(this.#getRetryPeriodMs(), leaderSignal);
      const requestTime = performance.now();
      const result = await this.#tryAcquireOrRenew(leaderSignal);
      if (result === 'unavailable') leaderController.abort();
      if (result !== 'acquired') continue;
      clearTimeout(expiryTimer);
      expiryTimer = startExpiryTimer(requestTime);
    }
    clearTimeout(expiryTimer);
  }

  async #tryAcquireOrRenew(stopSignal: AbortSignal): Promise<'acquired' | 'unavailable' | 'failed'> {
    if (stopSignal.aborted) return 'failed';
    const timeoutSignal = AbortSignal.timeout(Math.ceil(this.#options.durationMs / 3));
    try {
      const lease = await this.#getOrCreateLease(timeoutSignal);
      if (!this.#isAvailable(lease)) return 'unavailable';
      await this.#updateLease(lease, this.#buildLeaderSpec(lease.spec ?? {}), timeoutSignal);
      this.#lastErrorMessage = undefined;
      return 'acquired';
    } catch (error) {
      if (!hasStatusCode(error, 409)) this.#logError(getErrorMessage(error));
      return 'failed';
    }
  }

  #isAvailable({ metadata: { resourceVersion = '' }, spec }: Lease): boolean {
    const now = performance.now();
    if (resourceVersion !== this.#observedResourceVersion) {
      this.#observedResourceVersion = resourceVersion;
      this.#observedTime = now;
    }
    if (!spec?.holderIdentity || spec.holderIdentity === this.#identity) return true;
    return now - this.#observedTime > (spec.leaseDurationSeconds ?? 0) * 1000;
  }

  #buildLeaderSpec(oldSpec: LeaseSpec): LeaseSpec {
    // Lease timestamps are `MicroTime` values, which require six fractional digits.
    const now = new Date().toISOString().replace('Z', '000Z');
    if (oldSpec.holderIdentity === this.#identity) return { ...oldSpec, renewTime: now };
    return {
      holderIdentity: this.#identity,
      leaseDurationSeconds: Math.ceil(this.#options.durationMs / 1000),
      acquireTime: now,
      renewTime: now,
      leaseTransitions: (oldSpec.leaseTransitions ?? -1) + 1,
    };
  }

  /** Clears `holderIdentity`, so that the next leader does not wait for the Lease to expire. */
  async #releaseLease(): Promise<void> {
    const signal = AbortSignal.timeout(RELEASE_TIMEOUT_MS);
    const lease = await this.#getOrCreateLease(signal);
    if (lease.spec?.holderIdentity !== this.#identity) return;
    await this.#updateLease(lease, { ...lease.spec, holderIdentity: '' }, signal);
  }

  #getOrCreateLease(signal: AbortSignal): Promise<Lease> {
    return this.#cluster.client.getOrCreate<Lease>(LEASE, this.#options, signal);
  }

  async #updateLease(lease: Lease, spec: LeaseSpec, signal: AbortSignal): Promise<void> {
    await this.#cluster.client.requestJson({
      method: 'PUT',
      path: this.#leasePath,
      body: { ...lease, spec },
      signal,
    });
  }

  #getRetryPeriodMs(): number {
    return (this.#options.durationMs / 8) * (1 + Math.random() / 4);
  }

  #logError(errorMessage: string): void {
    if (errorMessage !== this.#lastErrorMessage)
      this.#cluster.log.warn({ problem: errorMessage }, 'cannot acquire or renew the Lease; will retry');
    this.#lastErrorMessage = errorMessage;
  }
}
