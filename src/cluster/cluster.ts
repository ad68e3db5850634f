import type { Logger } from 'pino';
import type { Informer } from '../cache/informer.ts';
import { InformerFactory } from '../cache/informer-factory.ts';
import { type CacheTiming, DEFAULT_CACHE_TIMING } from '../cache/reflector.ts';
import type { CacheEntry } from '../cache/store.ts';
import { type LookupResult, type NamespacedName, toLookupResult } from '../kube/objects.ts';
import { ApiClient } from './client.ts';
import { EventRecorder } from './event-recorder.ts';
import { type KubeconfigOptions, loadKubeconfig } from './kubeconfig/load.ts';
import { LiveClient } from './live-client.ts';

export interface ClusterOptions extends KubeconfigOptions {
  /** Empty for the local cluster. */
  name?: string;
  log: Logger;
  timing?: CacheTiming;
  /** Defers loading the kubeconfig until the first request, so the file may be missing at startup. */
  isLazy?: boolean;
}

/** The clients, cache and event recorder for one kubeconfig. A `Manager` starts and stops the cache. */
export class Cluster {
  readonly name: string;
  readonly log: Logger;
  readonly client: ApiClient;
  readonly cache: InformerFactory;
  readonly liveClient: LiveClient;
  readonly events: EventRecorder;

  constructor({
    name = '',
    log,
    timing = DEFAULT_CACHE_TIMING,
    isLazy,
    ...kubeconfigOptions
  }: ClusterOptions) {
    this.name = name;
    this.log = name ? log.child({ cluster: name }) : log;
    this.client = new ApiClient(() => loadKubeconfig(kubeconfigOptions), { isLazy });
    this.liveClient = new LiveClient(this.client);
    this.cache = new InformerFactory((options) => this.liveClient.createListWatch(options), timing, this.log);
    this.events = new EventRecorder(this.client, this.liveClient.discovery);
  }

  /**
   * True if the API server is unreachable and no informer is fresh. Other replicas may still be
   * connected.
   */
  get isDisconnected(): boolean {
    return this.client.isUnreachable && !this.cache.listInformers().some(({ status }) => status.isFresh);
  }

  /** Returns a hit from a fresh cache. Reads from the API server on a miss, or if the cache is stale. */
  async getEntry<T extends CacheEntry>(
    informer: Informer<T>,
    name: NamespacedName,
    deadline?: number,
  ): Promise<LookupResult<T>> {
    const cachedEntry = informer.status.isFresh ? informer.store.get(name) : undefined;
    return cachedEntry
      ? toLookupResult(cachedEntry)
      : this.liveClient.getEntry(informer.options, name, deadline);
  }
}
