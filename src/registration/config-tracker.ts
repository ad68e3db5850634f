import { LRUCache } from 'lru-cache';
import type { ApiClient } from '../cluster/client.ts';
import type { VersionedResource } from '../kube/objects.ts';
import {
  getWebhookConfig,
  patchWebhookConfig,
  type WebhookConfig,
  type WebhookConfigPatch,
} from './config-client.ts';
import { getRegisteredPath } from './secret-paths.ts';

const READ_TIMEOUT_MS = 3000;

/**
 * Tracks the latest version of one webhook configuration across watch events, GET responses and PATCH
 * responses. The tracked version never expires; only a newer version replaces it.
 */
export class WebhookConfigTracker {
  readonly resource: VersionedResource;
  /** `undefined` if the configuration does not exist or `hasSynced` is false. */
  config: WebhookConfig | undefined;
  hasSynced = false;
  readonly #client: ApiClient;
  #currentPaths = new Set<string>();
  /** Paths in an unconfirmed PATCH. The API server may call them before it responds, or the response may be lost. */
  #pendingPaths = new Set<string>();
  readonly #previousPaths: LRUCache<string, true>;

  /** A replaced path stays valid for `overlapMs`, for API servers with stale caches and for retried calls. */
  constructor(client: ApiClient, resource: VersionedResource, overlapMs: number) {
    this.#client = client;
    this.resource = resource;
    this.#previousPaths = new LRUCache({ ttl: overlapMs, ttlAutopurge: true });
  }

  isCurrentPath(path: string): boolean {
    return this.#currentPaths.has(path);
  }

  isValidPath(path: string): boolean {
    return this.#currentPaths.has(path) || this.#pendingPaths.has(path) || this.#previousPaths.has(path);
  }

  /** Ignores `config` unless its `resourceVersion` is higher, because watch events may lag behind a GET. */
  updateIfNewer(config: WebhookConfig): void {
    if (Number(config.resourceVersion) > Number(this.config?.resourceVersion ?? -1)) this.#setConfig(config);
  }

  onDelete({ uid }: WebhookConfig): void {
    if (uid === this.config?.uid) this.#setConfig(undefined);
  }

  /**
   * Reads the configuration from the API server. An etcd restore lowers `resourceVersion`, so the response
   * is accepted regardless of its version unless `config` changed during the request.
   */
  async refreshConfig(): Promise<void> {
    const previousConfig = this.config;
    const liveConfig = await getWebhookConfig(
      this.#client,
      this.resource,
      AbortSignal.timeout(READ_TIMEOUT_MS),
    );
    if (this.config === previousConfig) this.#setConfig(liveConfig);
    else if (liveConfig) this.updateIfNewer(liveConfig);
  }

  async patchConfig(config: WebhookConfig, patch: WebhookConfigPatch): Promise<WebhookConfig> {
    for (const path of this.#pendingPaths) this.#previousPaths.set(path, true);
    this.#pendingPaths = new Set(patch.webhooks?.map(getRegisteredPath).filter((path) => path !== '/'));
    const patchedConfig = await patchWebhookConfig(this.#client, this.resource, config, patch);
    this.updateIfNewer(patchedConfig);
    return patchedConfig;
  }

  #setConfig(config: WebhookConfig | undefined): void {
    this.hasSynced = true;
    if (config?.resourceVersion === this.config?.resourceVersion) return;
    for (const path of this.#currentPaths.union(this.#pendingPaths)) this.#previousPaths.set(path, true);
    this.config = config;
    this.#currentPaths = new Set(config?.webhooks.map(getRegisteredPath));
    this.#pendingPaths = new Set();
  }
}
