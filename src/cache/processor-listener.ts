import { setImmediate } from 'node:timers/promises';
import type { Logger } from 'pino';
import { getObjectKey } from '../kube/objects.ts';
import { getErrorMessage } from '../util/text.ts';
import type { CacheEntry } from './store.ts';

/**
 * For each key, the calls follow the sequence `onAdd`, zero or more `onUpdate`, `onDelete`, which may
 * repeat. Calls are sequential, and each follows the corresponding store update.
 */
export interface ResourceEventHandler<T> {
  onAdd?(entry: T): unknown;
  onUpdate?(oldEntry: T, newEntry: T): unknown;
  /** If `isFinalStateUnknown` is true, the watch missed the deletion and `entry` is the last cached state. */
  onDelete?(entry: T, isFinalStateUnknown: boolean): unknown;
}

export interface Delta<T> {
  oldEntry: T | undefined;
  newEntry: T | undefined;
  /** The object in the DELETED watch event. Undefined if a relist detected the deletion. */
  finalState?: T;
}

const MIN_COALESCE_THRESHOLD = 10_000;
/** Maximum time spent in handlers before yielding to the event loop. */
const TIME_SLICE_MS = 2;

/** Queues deltas for one handler, so that a slow handler does not block the other handlers. */
export class ProcessorListener<T extends CacheEntry> {
  readonly #handler: ResourceEventHandler<T>;
  readonly #log: Logger;
  #pendingDeltas: Delta<T>[] = [];
  #coalesceThreshold = MIN_COALESCE_THRESHOLD;
  #isDraining = false;
  #isClosed = false;

  constructor(handler: ResourceEventHandler<T>, log: Logger) {
    this.#handler = handler;
    this.#log = log;
  }

  add(delta: Delta<T>): void {
    this.#pendingDeltas.push(delta);
    if (this.#pendingDeltas.length >= this.#coalesceThreshold) this.#coalesceDeltas();
    if (!this.#isDraining) void this.#drainQueue();
  }

  close(): void {
    this.#isClosed = true;
  }

  /** Drops intermediate states, which bounds the queue length by the number of keys. */
  #coalesceDeltas(): void {
    const deltasByKey = new Map<string, Delta<T>>();
    for (const delta of this.#pendingDeltas) {
      const key = getObjectKey((delta.newEntry ?? delta.oldEntry) as T);
      const previousDelta = deltasByKey.get(key);
      deltasByKey.set(
        key,
        previousDelta ? { oldEntry: previousDelta.oldEntry, newEntry: delta.newEntry } : delta,
      );
    }
    this.#pendingDeltas = deltasByKey
      .values()
      .filter(({ oldEntry, newEntry }) => oldEntry ?? newEntry)
      .toArray();
    this.#coalesceThreshold = Math.max(MIN_COALESCE_THRESHOLD, 2 * this.#pendingDeltas.length);
  }

  async #drainQueue(): Promise<void> {
    this.#isDraining = true;
    let sliceDeadline = 0;
    while (this.#pendingDeltas.length > 0) {
      for (const delta of this.#pendingDeltas.splice(0)) {
        if (performance.now() >= sliceDeadline) {
          await setImmediate();
          sliceDeadline = performance.now() + TIME_SLICE_MS;
        }
        await this.#dispatchDelta(delta);
      }
    }
    this.#isDraining = false;
  }

  /** A changed `uid` is dispatched as a deletion followed by an addition. */
  async #dispatchDelta({ oldEntry, newEntry, finalState }: Delta<T>): Promise<void> {
    const handler = this.#handler;
    if (oldEntry && newEntry?.uid === oldEntry.uid)
      return this.#invokeHandler(() => handler.onUpdate?.(oldEntry, newEntry));
    if (oldEntry)
      await this.#invokeHandler(() => handler.onDelete?.(finalState ?? oldEntry, finalState === undefined));
    if (newEntry) await this.#invokeHandler(() => handler.onAdd?.(newEntry));
  }

  async #invokeHandler(callback: () => unknown): Promise<void> {
    if (this.#isClosed) return;
    try {
      await callback();
    } catch (error) {
      this.#log.error({ problem: getErrorMessage(error) }, 'informer event handler failed');
    }
  }
}
