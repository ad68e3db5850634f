import type { KubeObject, NamespacedName, Resource } from '../kube/objects.ts';
import { type CacheEntry, type Indexer, type ReadonlyStore, Store } from './store.ts';

/** Selects the objects of a get, list or watch request. */
export interface ListOptions {
  resource: Resource;
  namespace?: string;
  /** Adds a `metadata.name` field selector, so that RBAC can be restricted with `resourceNames`. */
  name?: string;
  metadataOnly?: boolean;
}

/** Selects the objects to cache. `transform` reduces each object to a cache entry. */
export interface InformerOptions<T extends CacheEntry> extends ListOptions {
  transform(this: void, object: KubeObject): T;
  indexers?: Indexer<T>[];
}

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: KubeObject;
}

/** Every method rejects with an `ApiError` for an error status, including an ERROR watch event. */
export interface ListWatch {
  /** Calls `onObject` for each item, and returns the list's `resourceVersion`. */
  list(
    options: { allowStale: boolean; signal: AbortSignal },
    onObject: (object: KubeObject) => void,
  ): Promise<string>;
  getLatestResourceVersion(signal: AbortSignal): Promise<string>;
  /** Resolves when the server closes the watch. */
  watch(
    options: { resourceVersion: string; timeoutSeconds: number; signal: AbortSignal },
    handlers: { onOpen(): void; onEvent(event: WatchEvent): void },
  ): Promise<void>;
}

export function toCacheEntry({ metadata }: KubeObject): CacheEntry {
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
  };
}

/** Returns a key that is equal for equivalent GET requests. */
export function getReadKey({ resource, metadataOnly }: ListOptions, name: NamespacedName): string {
  return [resource.plural, resource.version, metadataOnly, name.namespace, name.name].join('/');
}

/** Builds a store from listed `entries`, with the same indexes as an informer's store. */
export function createStore<T extends CacheEntry>(
  entries: T[],
  { indexers }: InformerOptions<T>,
): ReadonlyStore<T> {
  const store = new Store(indexers);
  for (const entry of entries) store.upsert(entry);
  return store;
}
