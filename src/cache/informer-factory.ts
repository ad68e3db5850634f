import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { waitForAbort } from '../util/async.ts';
import { Informer } from './informer.ts';
import type { InformerOptions, ListOptions, ListWatch } from './options.ts';
import type { CacheTiming } from './reflector.ts';
import type { CacheEntry } from './store.ts';

/** Shares one informer, and therefore one watch, per resource of a cluster among all callers. */
export class InformerFactory {
  readonly #informersByKey = new Map<string, Informer<CacheEntry>>();
  readonly #createListWatch: (options: ListOptions) => ListWatch;
  readonly #timing: CacheTiming;
  readonly #log: Logger;
  readonly #runPromises: Promise<void>[] = [];
  #stopSignal: AbortSignal | undefined;

  constructor(createListWatch: (options: ListOptions) => ListWatch, timing: CacheTiming, log: Logger) {
    this.#createListWatch = createListWatch;
    this.#timing = timing;
    this.#log = log;
  }

  /**
   * Throws if the informer already exists with different `options`. An informer that is created after
   * `run` starts immediately.
   */
  getInformer<T extends CacheEntry>(options: InformerOptions<T>): Informer<T> {
    const { resource, namespace, name } = options;
    const key = [resource.plural, resource.group, namespace, name].join('/');
    const existingInformer = this.#informersByKey.get(key);
    if (existingInformer) {
      if (!isDeepStrictEqual(existingInformer.options, options))
        throw new Error(`an informer for ${resource.plural} already exists with different options`);
      return existingInformer as Informer<T>;
    }

    const log = this.#log.child({ resource: resource.plural });
    const informer = new Informer(options, this.#createListWatch(options), this.#timing, log);
    this.#informersByKey.set(key, informer);
    if (this.#stopSignal) this.#runPromises.push(informer.run(this.#stopSignal));
    return informer;
  }

  listInformers(): IteratorObject<Informer<CacheEntry>> {
    return this.#informersByKey.values();
  }

  async run(stopSignal: AbortSignal): Promise<void> {
    this.#stopSignal = stopSignal;
    for (const informer of this.#informersByKey.values()) this.#runPromises.push(informer.run(stopSignal));
    await waitForAbort(stopSignal);
    await Promise.all(this.#runPromises);
  }
}
