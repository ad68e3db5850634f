import type { Logger } from 'pino';
import { ApiError, hasStatusCode } from '../kube/api-error.ts';
import { Backoff } from '../kube/backoff.ts';
import type { KubeObject } from '../kube/objects.ts';
import { sleep } from '../util/async.ts';
import { getErrorMessage } from '../util/text.ts';
import type { ListWatch, WatchEvent } from './options.ts';

export interface CacheTiming {
  /** Idle timeout of a list or watch connection. */
  maxIdleMs: number;
  maxBackoffMs: number;
}

export const DEFAULT_CACHE_TIMING: CacheTiming = { maxIdleMs: 30_000, maxBackoffMs: 5000 };

/** Delay before a resumed watch counts as fresh. The server may still send missed events or a 410 Gone. */
const RESUME_GRACE_PERIOD_MS = 250;
/** A shorter watch counts as a failure, so that backoff prevents a tight reconnect loop. */
const MIN_WATCH_DURATION_MS = 500;

export interface ReflectorStore<T> {
  transform(object: KubeObject): T;
  replace(entries: T[]): void;
  upsert(entry: T, object: KubeObject): void;
  delete(entry: T): void;
}

/** Lists and watches a resource, and applies the changes to a store in order. Retries indefinitely. */
export class Reflector<T> {
  hasSynced = false;
  /** True while the resource's CRD is not installed. */
  isNotServed = false;
  /** The last list or watch error. Cleared when a watch succeeds. */
  lastErrorMessage: string | undefined;

  readonly #listWatch: ListWatch;
  readonly #store: ReflectorStore<T>;
  readonly #timing: CacheTiming;
  readonly #log: Logger;
  readonly #backoff: Backoff;
  #resourceVersion: string | undefined;
  #lastActivityTime = performance.now();
  #freshStartTime = Infinity;
  #attemptController: AbortController | undefined;

  constructor(listWatch: ListWatch, store: ReflectorStore<T>, timing: CacheTiming, log: Logger) {
    this.#listWatch = listWatch;
    this.#store = store;
    this.#timing = timing;
    this.#log = log;
    this.#backoff = new Backoff(timing.maxBackoffMs);
  }

  /** The store contains every change up to this `resourceVersion`. */
  get resourceVersion(): string | undefined {
    return this.#resourceVersion;
  }

  get idleMs(): number {
    return performance.now() - this.#lastActivityTime;
  }

  /** True if the store has synced, the watch is connected, and `idleMs` is below `maxIdleMs`. */
  get isFresh(): boolean {
    const now = performance.now();
    return now >= this.#freshStartTime && now - this.#lastActivityTime < this.#timing.maxIdleMs;
  }

  async run(stopSignal: AbortSignal): Promise<void> {
    const onStop = () => this.#attemptController?.abort();
    stopSignal.addEventListener('abort', onStop);
    while (!stopSignal.aborted) {
      try {
        await this.#listAndWatch();
      } catch (error) {
        this.#freshStartTime = Infinity;
        if (stopSignal.aborted) break;
        this.#handleError(error);
        await sleep(this.#backoff.getNextDelayMs(error), stopSignal);
      }
    }
    stopSignal.removeEventListener('abort', onStop);
  }

  async #listAndWatch(): Promise<void> {
    const controller = new AbortController();
    this.#attemptController = controller;
    const { maxIdleMs } = this.#timing;
    const onIdleTimeout = () =>
      controller.abort(new DOMException(`no data received for ${maxIdleMs} ms`, 'TimeoutError'));
    using idleTimer = setTimeout(onIdleTimeout, maxIdleMs);
    if (this.#resourceVersion === undefined) await this.#listObjects(controller.signal, idleTimer);
    else await this.#checkResourceVersion(this.#resourceVersion, controller.signal);
    await this.#watchObjects(this.#resourceVersion as string, controller.signal, idleTimer);
  }

  async #listObjects(signal: AbortSignal, idleTimer: NodeJS.Timeout): Promise<void> {
    const entries: T[] = [];
    // Only the initial list may be served from the watch cache. A stale relist would roll the store back.
    this.#resourceVersion = await this.#listWatch.list({ allowStale: !this.hasSynced, signal }, (object) => {
      entries.push(this.#store.transform(object));
      if (entries.length % 100 === 0) idleTimer.refresh();
    });
    this.hasSynced = true;
    this.isNotServed = false;
    this.#lastActivityTime = performance.now();
    this.#freshStartTime = this.#lastActivityTime;
    this.#store.replace(entries);
    idleTimer.refresh();
  }

  /**
   * Forces a relist after an etcd restore. The server accepts a watch from a `resourceVersion` higher
   * than its latest, but sends no events.
   */
  async #checkResourceVersion(cachedVersion: string, signal: AbortSignal): Promise<void> {
    const serverVersion = await this.#listWatch.getLatestResourceVersion(signal);
    if (Number(serverVersion) < Number(cachedVersion)) {
      throw new ApiError({
        code: 410,
        message: `server resourceVersion ${serverVersion} is lower than cached resourceVersion ${cachedVersion}; etcd may have been restored`,
      });
    }
  }

  async #watchObjects(
    resourceVersion: string,
    signal: AbortSignal,
    idleTimer: NodeJS.Timeout,
  ): Promise<void> {
    // Bookmarks arrive only once per minute, so `timeoutSeconds` is set below `maxIdleMs` and the
    // server's normal close serves as a heartbeat.
    const timeoutSeconds = Math.max(
      1,
      Math.floor((this.#timing.maxIdleMs * (0.5 + Math.random() / 6)) / 1000),
    );
    const startTime = performance.now();
    const onOpen = () => {
      idleTimer.refresh();
      this.#freshStartTime = Math.min(this.#freshStartTime, performance.now() + RESUME_GRACE_PERIOD_MS);
      this.#lastActivityTime = performance.now();
    };
    const onEvent = (event: WatchEvent) => {
      idleTimer.refresh();
      this.#applyEvent(event);
      this.#recordSuccess();
    };
    await this.#listWatch.watch({ resourceVersion, timeoutSeconds, signal }, { onOpen, onEvent });
    if (performance.now() - startTime < MIN_WATCH_DURATION_MS)
      throw new Error(`the watch closed within ${MIN_WATCH_DURATION_MS} ms`);
    this.#recordSuccess();
  }

  #applyEvent({ type, object }: WatchEvent): void {
    if (type === 'DELETED') this.#store.delete(this.#store.transform(object));
    else if (type !== 'BOOKMARK') this.#store.upsert(this.#store.transform(object), object);
    this.#resourceVersion = object.metadata.resourceVersion;
  }

  #recordSuccess(): void {
    this.#lastActivityTime = performance.now();
    this.#backoff.reset();
    if (this.lastErrorMessage !== undefined) this.#log.info('watch resumed');
    this.lastErrorMessage = undefined;
  }

  #handleError(error: unknown): void {
    const wasListing = this.#resourceVersion === undefined;
    if (shouldRelist(error)) this.#resourceVersion = undefined;
    const isNotServed = wasListing && hasStatusCode(error, 404);
    if (isNotServed && !this.isNotServed) this.#store.replace([]);
    if (error instanceof ApiError) this.isNotServed = isNotServed;

    const errorMessage = isNotServed ? 'the CRD is not installed' : getErrorMessage(error);
    const logLevel = isNotServed || hasStatusCode(error, 410) ? 'info' : 'warn';
    if (errorMessage !== this.lastErrorMessage)
      this.#log[logLevel]({ problem: errorMessage }, 'not watching; will retry');
    this.lastErrorMessage = errorMessage;
  }
}

/** True if the `resourceVersion` has expired (410), the CRD was deleted (404), or etcd was restored. */
function shouldRelist(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false;
  const causes = error.status.details?.causes ?? [];
  return (
    error.code === 410 ||
    error.code === 404 ||
    causes.some(({ reason }) => reason === 'ResourceVersionTooLarge')
  );
}
