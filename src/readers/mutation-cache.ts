import { LRUCache } from 'lru-cache';
import type { Informer } from '../cache/informer.ts';
import type { CacheEntry } from '../cache/store.ts';
import { getObjectKey } from '../kube/objects.ts';

/** Maximum number of live reads per index key. One confirmed entry is sufficient for a finding. */
export const MAX_CONFIRMATION_READS = 4;

/** How long an admitted object is merged into the index. Watch latency is usually a few milliseconds. */
const ADMITTED_ENTRY_TTL_MS = 5000;
const MAX_INDEX_KEYS = 2000;
const MAX_ENTRIES_PER_KEY = 8;

/**
 * One informer index, merged with the objects that this replica has admitted and the watch has not
 * delivered yet. An admitted object may never be stored, so a finding requires a live read.
 */
export class MutationCache<T extends CacheEntry> {
  readonly #informer: Informer<T>;
  readonly #indexName: string;
  readonly #admittedEntries = new LRUCache<string, Map<string, T>>({
    max: MAX_INDEX_KEYS,
    ttl: ADMITTED_ENTRY_TTL_MS,
  });

  constructor(informer: Informer<T>, indexName: string) {
    this.#informer = informer;
    this.#indexName = indexName;
  }

  get isComplete(): boolean {
    return isCacheComplete(this.#informer);
  }

  recordAdmitted(entry: T): void {
    const indexer = this.#informer.options.indexers?.find(({ name }) => name === this.#indexName);
    for (const indexKey of indexer?.indexFunc(entry) ?? []) {
      let entriesByName = this.#admittedEntries.get(indexKey);
      if (!entriesByName) this.#admittedEntries.set(indexKey, (entriesByName = new Map()));
      if (entriesByName.size < MAX_ENTRIES_PER_KEY) entriesByName.set(getObjectKey(entry), entry);
    }
  }

  listByKey(indexKey: string): T[] {
    const entries = [...this.#informer.store.listByIndex(this.#indexName, indexKey)];
    for (const [objectKey, admittedEntry] of this.#admittedEntries.get(indexKey) ?? [])
      if (!entries.some((entry) => getObjectKey(entry) === objectKey)) entries.push(admittedEntry);
    return entries;
  }
}

/** Whether the informer is fresh, or its CRD is not installed and no objects exist. */
export function isCacheComplete({ status }: Pick<Informer<CacheEntry>, 'status'>): boolean {
  return status.isFresh || status.isNotServed;
}
