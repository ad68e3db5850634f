import { once } from 'node:events';
import type { Logger } from 'pino';
import type { KubeObject } from '../kube/objects.ts';
import type { InformerOptions, ListWatch } from './options.ts';
import { type Delta, ProcessorListener, type ResourceEventHandler } from './processor-listener.ts';
import { type CacheTiming, Reflector, type ReflectorStore } from './reflector.ts';
import { type CacheEntry, type ReadonlyStore, Store } from './store.ts';

export type CacheStatus = Readonly<
  Pick<
    Reflector<unknown>,
    'hasSynced' | 'isFresh' | 'isNotServed' | 'idleMs' | 'lastErrorMessage' | 'resourceVersion'
  >
>;

/**
 * One watch and one store, shared by any number of readers and event handlers. The store is eventually
 * consistent: its lag is small while `status.isFresh` is true, and unbounded otherwise.
 */
export class Informer<T extends CacheEntry> {
  readonly options: InformerOptions<T>;
  readonly #store: Store<T>;
  readonly #reflector: Reflector<T>;
  readonly #listeners = new Set<ProcessorListener<T>>();
  readonly #watchHandlers = new Set<(object: KubeObject) => void>();
  readonly #syncEvents = new EventTarget();
  readonly #log: Logger;

  constructor(options: InformerOptions<T>, listWatch: ListWatch, timing: CacheTiming, log: Logger) {
    this.options = options;
    this.#store = new Store(options.indexers);
    this.#log = log;
    const reflectorStore: ReflectorStore<T> = {
      transform: (object) => options.transform(object),
      replace: (entries) => this.#replaceEntries(entries),
      upsert: (entry, object) => {
        for (const watchHandler of this.#watchHandlers) watchHandler(object);
        this.#upsertEntry(entry);
      },
      delete: (entry) => this.#deleteEntry(entry, entry),
    };
    this.#reflector = new Reflector(listWatch, reflectorStore, timing, log);
  }

  get store(): ReadonlyStore<T> {
    return this.#store;
  }

  get status(): CacheStatus {
    return this.#reflector;
  }

  get hasSynced(): boolean {
    return this.#reflector.hasSynced;
  }

  run(stopSignal: AbortSignal): Promise<void> {
    return this.#reflector.run(stopSignal);
  }

  /** Rejects if `signal` aborts before the initial sync. */
  async waitForSync(signal: AbortSignal): Promise<void> {
    while (!this.hasSynced) await once(this.#syncEvents, 'replace', { signal });
  }

  /**
   * Calls `handler` with the untransformed object of each ADDED or MODIFIED event, before the store is
   * updated.
   */
  addWatchHandler(handler: (object: KubeObject) => void, signal: AbortSignal): void {
    this.#watchHandlers.add(handler);
    signal.addEventListener('abort', () => this.#watchHandlers.delete(handler));
  }

  /** `handler` first receives `onAdd` for every entry in the store, unless `skipInitialList` is set. */
  addEventHandler(
    handler: ResourceEventHandler<T>,
    { signal, skipInitialList }: { signal: AbortSignal; skipInitialList?: boolean },
  ): void {
    if (signal.aborted) return;
    const listener = new ProcessorListener(handler, this.#log);
    if (!skipInitialList) {
      for (const entry of this.#store.values()) listener.add({ oldEntry: undefined, newEntry: entry });
    }
    this.#listeners.add(listener);
    signal.addEventListener('abort', () => {
      this.#listeners.delete(listener);
      listener.close();
    });
  }

  #replaceEntries(entries: T[]): void {
    for (const entry of entries) this.#upsertEntry(entry);
    if (this.#store.size > entries.length) {
      const listedEntries = new Set(entries);
      for (const entry of this.#store.values()) if (!listedEntries.has(entry)) this.#deleteEntry(entry);
    }
    this.#syncEvents.dispatchEvent(new Event('replace'));
  }

  #upsertEntry(entry: T): void {
    this.#distributeDelta({ oldEntry: this.#store.upsert(entry), newEntry: entry });
  }

  #deleteEntry(entry: T, finalState?: T): void {
    const oldEntry = this.#store.delete(entry);
    if (oldEntry) this.#distributeDelta({ oldEntry, newEntry: undefined, finalState });
  }

  #distributeDelta(delta: Delta<T>): void {
    for (const listener of this.#listeners) listener.add(delta);
  }
}
