import { LRUCache } from 'lru-cache';
import { getObjectKey, type LookupResult, type NamespacedName } from '../kube/objects.ts';
import { CacheReader } from '../readers/cache-reader.ts';
import type { ClusterCache } from '../readers/cluster-cache.ts';

/** All referrers of one missing WorkspaceTemplate share a live read for this duration. */
const NEGATIVE_CACHE_TTL_MS = 5000;

/** Checks whether referenced WorkspaceTemplates exist. */
export class ReferenceChecker {
  readonly #reader: CacheReader;
  readonly #negativeCache = new LRUCache<string, LookupResult<unknown>>({
    ttl: NEGATIVE_CACHE_TTL_MS,
    ttlAutopurge: true,
  });

  constructor(cache: ClusterCache) {
    this.#reader = new CacheReader(cache);
  }

  /**
   * Confirms a cache miss with a live read, because the WorkspaceTemplate informer may lag behind the
   * informer of the referrer. Throws if the live read fails.
   */
  async isMissing(templateRef: NamespacedName): Promise<boolean> {
    const key = getObjectKey(templateRef);
    let result = this.#negativeCache.get(key);
    if (!result) {
      result = await this.#reader.getTemplateMetadata(templateRef, Infinity);
      // The informer may have received the WorkspaceTemplate during the read.
      if (result.state !== 'found' && !this.isCached(templateRef)) this.#negativeCache.set(key, result);
    }
    if (result.state === 'unknown') throw new Error(result.reason);
    return result.state === 'absent';
  }

  isCached(templateRef: NamespacedName): boolean {
    return this.#reader.cache.templateInformer.store.get(templateRef) !== undefined;
  }

  invalidate(templateRef: NamespacedName): void {
    this.#negativeCache.delete(getObjectKey(templateRef));
  }
}
