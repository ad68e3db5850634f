import type { NamespacedName } from '../kube/objects.ts';

/** The fields that every cache retains for an object. */
export interface CacheEntry extends NamespacedName {
  uid: string;
  resourceVersion: string;
}

export interface Indexer<T> {
  name: string;
  indexFunc(this: void, entry: T): string[];
}

export interface ReadonlyStore<T> {
  readonly size: number;
  get(name: NamespacedName): T | undefined;
  /** Returns the entries in `namespace`, keyed by name. */
  listByNamespace(namespace: string): ReadonlyMap<string, T>;
  values(): Iterable<T>;
  /** The result is not a copy, and must be consumed before the next `await`. */
  listByIndex(indexName: string, key: string): Iterable<T>;
}

interface Index<T> extends Indexer<T> {
  entriesByKey: Map<string, Set<T>>;
}

/** Stores entries by namespace and name. The indexes are consistent with the entries after every call. */
export class Store<T extends CacheEntry> implements ReadonlyStore<T> {
  readonly #entriesByNamespace = new Map<string, Map<string, T>>();
  readonly #indexesByName: Map<string, Index<T>>;
  #size = 0;

  constructor(indexers: Indexer<T>[] = []) {
    this.#indexesByName = new Map(
      indexers.map((indexer) => [indexer.name, { ...indexer, entriesByKey: new Map() }]),
    );
  }

  get size(): number {
    return this.#size;
  }

  get({ namespace, name }: NamespacedName): T | undefined {
    return this.#entriesByNamespace.get(namespace)?.get(name);
  }

  listByNamespace(namespace: string): ReadonlyMap<string, T> {
    return this.#entriesByNamespace.get(namespace) ?? new Map();
  }

  *values(): Iterable<T> {
    for (const entriesByName of this.#entriesByNamespace.values()) yield* entriesByName.values();
  }

  listByIndex(indexName: string, key: string): Iterable<T> {
    const index = this.#indexesByName.get(indexName);
    if (!index) throw new Error(`the store has no index named ${indexName}`);
    return index.entriesByKey.get(key) ?? [];
  }

  /** Returns the replaced entry, if any. */
  upsert(entry: T): T | undefined {
    const oldEntry = this.delete(entry);
    this.#entriesByNamespace.getOrInsertComputed(entry.namespace, () => new Map()).set(entry.name, entry);
    this.#size++;
    for (const { indexFunc, entriesByKey } of this.#indexesByName.values()) {
      for (const key of indexFunc(entry)) entriesByKey.getOrInsertComputed(key, () => new Set()).add(entry);
    }
    return oldEntry;
  }

  /** Returns the deleted entry, if any. */
  delete({ namespace, name }: NamespacedName): T | undefined {
    const entriesByName = this.#entriesByNamespace.get(namespace);
    const entry = entriesByName?.get(name);
    if (!entriesByName || !entry) return undefined;
    entriesByName.delete(name);
    if (entriesByName.size === 0) this.#entriesByNamespace.delete(namespace);
    this.#size--;
    for (const { indexFunc, entriesByKey } of this.#indexesByName.values()) {
      for (const key of indexFunc(entry)) {
        const bucket = entriesByKey.get(key);
        bucket?.delete(entry);
        if (bucket?.size === 0) entriesByKey.delete(key);
      }
    }
    return entry;
  }
}
