import type { Informer } from '../cache/informer.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { hasStatusCode } from '../kube/api-error.ts';
import { WorkQueue } from '../manager/work-queue.ts';
import { getErrorMessage } from '../util/text.ts';
import { CONFIG_INFORMER_OPTIONS, FIELD_MANAGER, type WebhookConfig } from './config-client.ts';
import { WebhookConfigTracker } from './config-tracker.ts';
import { SECRET_PATHS_ANNOTATION } from './configurations.ts';
import { PathAuthenticator } from './path-authenticator.ts';
import {
  buildSecretPathPatches,
  getRegisteredPath,
  hasSecretSegment,
  isMissingBasePath,
  selectManagedWebhooks,
} from './secret-paths.ts';

export interface PathRotationTiming {
  /** The time for which a replaced path stays valid. */
  overlapMs: number;
  /**
   * The API server retains memory for every path change, so rotations back off exponentially from
   * `minBackoffMs` to `maxBackoffMs`. The backoff resets after `2 * maxBackoffMs` without a rotation.
   */
  minBackoffMs: number;
  maxBackoffMs: number;
}

const DEFAULT_TIMING: PathRotationTiming = { overlapMs: 20_000, minBackoffMs: 1000, maxBackoffMs: 300_000 };
const QUEUE_KEY = 'registration';
const NOT_PUBLISHED_MESSAGE = 'waiting to publish caBundle and secret paths';

interface ManagedConfig {
  tracker: WebhookConfigTracker;
  informer: Informer<WebhookConfig>;
  /** A path that a failed call may have exposed to a user. Rotation is needed only while the path is current. */
  exposedPath: string | undefined;
  lastRotationTime: number;
  backoffMs: number;
}

/** Publishes the CA bundle and the secret paths to one cluster's two webhook configurations, in one PATCH each. */
export class WebhookConfigReconciler {
  /** The reason that the readiness check fails. Remains `undefined` after the first successful reconcile. */
  notReadyReason: string | undefined = NOT_PUBLISHED_MESSAGE;
  readonly authenticator: PathAuthenticator;
  readonly #cluster: Cluster;
  readonly #readStoredCaBundle: () => Promise<string | undefined>;
  readonly #timing: PathRotationTiming;
  readonly #queue: WorkQueue;
  readonly #managedConfigs: ManagedConfig[];
  #caBundle: string | undefined;
  #lastPublication: { caBundle: string; time: number } | undefined;
  #hasReceivedCall = false;

  /** `readStoredCaBundle` reads the CA bundle from the Secret that all replicas share. */
  constructor(
    cluster: Cluster,
    readStoredCaBundle: () => Promise<string | undefined>,
    timing = DEFAULT_TIMING,
  ) {
    this.#cluster = cluster;
    this.#readStoredCaBundle = readStoredCaBundle;
    this.#timing = timing;
    this.#queue = new WorkQueue(cluster.log);
    this.#managedConfigs = CONFIG_INFORMER_OPTIONS.map((informerOptions) => ({
      tracker: new WebhookConfigTracker(cluster.client, informerOptions.resource, timing.overlapMs),
      informer: cluster.cache.getInformer(informerOptions),
      exposedPath: undefined,
      lastRotationTime: -Infinity,
      backoffMs: 0,
    }));
    this.authenticator = new PathAuthenticator(this.#managedConfigs.map(({ tracker }) => tracker));
  }

  setCaBundle(caBundle: string): void {
    if (caBundle !== this.#caBundle) this.#queue.add(QUEUE_KEY);
    this.#caBundle = caBundle;
  }

  /** Returns 0 if `caBundle` is not the published bundle. */
  getPublishedDurationMs(caBundle: string | undefined): number {
    const publication = this.#lastPublication;
    return publication && publication.caBundle === caBundle ? performance.now() - publication.time : 0;
  }

  /** Rotates the paths on the first call, because calls may fail until the Service routes to a new replica. */
  recordCall(): void {
    if (this.#hasReceivedCall) return;
    this.#hasReceivedCall = true;
    this.#schedulePathRotation();
  }

  /** Schedules a rotation of `path`, because the API server returns the full URL of a failed call to the user. */
  recordFailedCall(path: string): void {
    for (const managedConfig of this.#managedConfigs) {
      if (!managedConfig.tracker.isCurrentPath(path)) continue;
      managedConfig.exposedPath = path;
      this.#queue.add(QUEUE_KEY);
    }
  }

  async run(signal: AbortSignal): Promise<void> {
    for (const { tracker, informer } of this.#managedConfigs) {
      const onChange = (config: WebhookConfig) => {
        tracker.updateIfNewer(config);
        this.#queue.add(QUEUE_KEY);
      };
      informer.addEventHandler(
        {
          onAdd: onChange,
          onUpdate: (_oldConfig, newConfig) => onChange(newConfig),
          onDelete: (config) => tracker.onDelete(config),
        },
        { signal },
      );
    }
    let isInitialSync = true;
    await this.#queue.run(signal, async () => {
      try {
        await this.#refreshConfigs();
        // Calls may have failed while no replica was running.
        if (isInitialSync) this.#schedulePathRotation();
        isInitialSync = false;
        await this.#reconcileConfigs();
      } catch (error) {
        if (this.notReadyReason !== undefined)
          this.notReadyReason = `${NOT_PUBLISHED_MESSAGE}: ${getErrorMessage(error)}`;
        if (!hasStatusCode(error, 409)) throw error;
        // A conflict means a concurrent update, so requeue without backoff.
        this.#queue.add(QUEUE_KEY);
      }
    });
  }

  #schedulePathRotation(): void {
    for (const { tracker } of this.#managedConfigs) {
      const webhook = tracker.config?.webhooks.find(hasSecretSegment);
      if (webhook) this.recordFailedCall(getRegisteredPath(webhook));
    }
  }

  /** Ignores read errors after the first sync: a stale state is safe, because every PATCH sets `resourceVersion`. */
  async #refreshConfigs(): Promise<void> {
    await Promise.all(
      this.#managedConfigs.map(({ tracker }) =>
        tracker.refreshConfig().catch((error: unknown) => {
          if (!tracker.hasSynced) throw error;
        }),
      ),
    );
  }

  async #reconcileConfigs(): Promise<void> {
    if (this.#caBundle === undefined) return;
    let nextRotationTime = Infinity;
    for (const managedConfig of this.#managedConfigs) {
      nextRotationTime = Math.min(nextRotationTime, await this.#reconcileConfig(managedConfig));
    }
    const caBundle = this.#caBundle;
    if (this.#lastPublication?.caBundle !== caBundle)
      this.#lastPublication = { caBundle, time: performance.now() };
    if (this.notReadyReason !== undefined) this.#logNonSecretPaths();
    this.notReadyReason = undefined;
    if (nextRotationTime < Infinity) this.#queue.addAfter(QUEUE_KEY, nextRotationTime - performance.now());
  }

  /** Returns the time at which `exposedPath` must be rotated, or `Infinity` if no rotation is pending. */
  async #reconcileConfig(managedConfig: ManagedConfig): Promise<number> {
    const { tracker, exposedPath } = managedConfig;
    let { config } = tracker;
    if (!config) return Infinity;
    const caBundle = await this.#resolveEncodedCaBundle(config);
    const managedWebhooks = selectManagedWebhooks(config);
    const isRotationPending = () =>
      managedWebhooks.length > 0 && exposedPath !== undefined && tracker.isCurrentPath(exposedPath);
    const rotationTime = isRotationPending()
      ? managedConfig.lastRotationTime + managedConfig.backoffMs
      : Infinity;
    const shouldRotate = performance.now() >= rotationTime;
    const hasIncompletePath = managedWebhooks.some(
      (webhook) => !hasSecretSegment(webhook) || isMissingBasePath(webhook),
    );

    if (shouldRotate || hasIncompletePath || !hasCaBundle(config, caBundle)) {
      // Calls fail while `caBundle` is incorrect, so a `caBundle` update also rotates the paths.
      const pathPatchesByName = buildSecretPathPatches(managedWebhooks, this.#cluster.name);
      const webhooks = config.webhooks.map(({ name }) => ({
        name,
        clientConfig: { caBundle, ...pathPatchesByName.get(name) },
      }));
      config = await tracker.patchConfig(config, { webhooks });
      if (shouldRotate) this.#updateBackoff(managedConfig);
      this.#cluster.log.info({ kind: tracker.resource.kind }, 'published caBundle and secret paths');
    }
    await releaseFieldOwnership(tracker, config);
    return isRotationPending() ? rotationTime : Infinity;
  }

  /** Rereads the Secret if `config` has a different bundle, so that a stale replica does not revert a newer bundle. */
  async #resolveEncodedCaBundle(config: WebhookConfig): Promise<string> {
    const encodeCaBundle = () => Buffer.from(this.#caBundle ?? '').toString('base64');
    if (!hasCaBundle(config, encodeCaBundle())) {
      const storedCaBundle = await this.#readStoredCaBundle().catch(() => undefined);
      if (storedCaBundle) this.#caBundle = storedCaBundle;
    }
    return encodeCaBundle();
  }

  #updateBackoff(managedConfig: ManagedConfig): void {
    const { minBackoffMs, maxBackoffMs } = this.#timing;
    const shouldReset = performance.now() - managedConfig.lastRotationTime > 2 * maxBackoffMs;
    managedConfig.backoffMs = shouldReset
      ? minBackoffMs
      : Math.min(maxBackoffMs, 2 * managedConfig.backoffMs);
    managedConfig.lastRotationTime = performance.now();
  }

  #logNonSecretPaths(): void {
    for (const { tracker } of this.#managedConfigs) {
      if (!tracker.config || tracker.config.webhooks.every(hasSecretSegment)) continue;
      this.#cluster.log.warn(
        { kind: tracker.resource.kind, remedy: `add the annotation ${SECRET_PATHS_ANNOTATION}: "true"` },
        'webhook configuration has paths without a secret segment',
      );
    }
  }
}

function hasCaBundle({ webhooks }: WebhookConfig, encodedCaBundle: string): boolean {
  return webhooks.every(({ clientConfig }) => clientConfig.caBundle === encodedCaBundle);
}

/**
 * Removes `FIELD_MANAGER` from `managedFields`. A server-side apply, such as Helm's, conflicts when it
 * changes a field of a different manager, but can either preserve or overwrite an unowned field.
 */
async function releaseFieldOwnership(tracker: WebhookConfigTracker, config: WebhookConfig): Promise<void> {
  const managedFields = config.managedFields.filter(({ manager }) => manager !== FIELD_MANAGER);
  // The API server ignores an empty `managedFields` list.
  if (managedFields.length > 0 && managedFields.length < config.managedFields.length) {
    await tracker.patchConfig(config, { managedFields });
  }
}
