import { setTimeout as sleep } from 'node:timers/promises';
import type { Informer } from '../cache/informer.ts';
import { createStore } from '../cache/options.ts';
import type { ReadonlyStore } from '../cache/store.ts';
import type { FirstPage, LiveClient } from '../cluster/live-client.ts';
import { SingleFlight } from '../cluster/single-flight.ts';
import { type LookupResult, mapLookupResult, toLookupResult } from '../kube/objects.ts';
import type { ReferrerEntry } from './cache-entries.ts';

const LIST_TIMEOUT_MS = 30_000;
/** A namespace with at most this many objects is served from the first page, without the cache. */
const PAGE_SIZE = 20;
/** Watch latency is usually a few milliseconds, so waiting for the cache is cheaper than a full list. */
const CACHE_SYNC_TIMEOUT_MS = 250;
const CACHE_SYNC_POLL_MS = 10;

/**
 * Lists one kind at a resourceVersion not older than the call, regardless of cache lag. Concurrent
 * calls share one result.
 */
export class ConsistentLister<T extends ReferrerEntry = ReferrerEntry> {
  readonly #client: LiveClient;
  readonly #informer: Informer<T>;
  readonly #singleFlight = new SingleFlight<LookupResult<ReadonlyStore<T>>>();

  constructor(client: LiveClient, informer: Informer<T>) {
    this.#client = client;
    this.#informer = informer;
  }

  /**
   * Returns a store that is consistent for `namespace`. Uses the first LIST page if it is complete, then
   * the informer's store if it catches up with that page in time, and otherwise a full LIST.
   */
  listFromCache(namespace: string): Promise<LookupResult<ReadonlyStore<T>>> {
    return this.#singleFlight.do(`cache ${namespace}`, async () => {
      const { options, store } = this.#informer;
      const page = await this.#client.listFirstPage({ ...options, namespace }, PAGE_SIZE, LIST_TIMEOUT_MS);
      if (page.state !== 'found') return page;
      const { entries, totalCount } = page.value;
      if (entries.length === totalCount) return toLookupResult(createStore(entries, options));
      for (let elapsedMs = 0; elapsedMs < CACHE_SYNC_TIMEOUT_MS; elapsedMs += CACHE_SYNC_POLL_MS) {
        if (this.#isCacheSynced(page.value, namespace)) return toLookupResult(store);
        await sleep(CACHE_SYNC_POLL_MS);
      }
      return this.listLive(namespace);
    });
  }

  /** Lists all namespaces if `namespace` is undefined. */
  listLive(namespace?: string): Promise<LookupResult<ReadonlyStore<T>>> {
    return this.#singleFlight.do(`live ${namespace ?? ''}`, async () => {
      const { options } = this.#informer;
      const result = await this.#client.list({ ...options, namespace }, options.transform, LIST_TIMEOUT_MS);
      return mapLookupResult(result, (entries) => createStore(entries, options));
    });
  }

  /**
   * Whether the informer has caught up with a LIST page. All kinds share one resourceVersion sequence, so
   * an idle watch never reaches the page's version. In that case the object count and the page's entries
   * are compared instead.
   */
  #isCacheSynced({ entries, totalCount, resourceVersion }: FirstPage<T>, namespace: string): boolean {
    const { store, status } = this.#informer;
    if (!status.isFresh) return false;
    if (Number(status.resourceVersion) >= Number(resourceVersion)) return true;
    return (
      store.listByNamespace(namespace).size === totalCount &&
      entries.every((entry) => store.get(entry)?.resourceVersion === entry.resourceVersion)
    );
  }
}
