import { setImmediate } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Informer } from '../cache/informer.ts';
import type { CacheEntry } from '../cache/store.ts';
import type { KubeObject } from '../kube/objects.ts';
import { WorkQueue } from '../manager/work-queue.ts';
import type { Policy } from '../policy/policy.ts';
import { CacheReader } from '../readers/cache-reader.ts';
import type { ClusterCache } from '../readers/cluster-cache.ts';
import { sleep } from '../util/async.ts';
import { scanObject, type ScanResult } from './scan-object.ts';

/** A batch above this size and above a tenth of the store uses one LIST, which is cheaper than many GETs. */
const MAX_GETS_PER_BATCH = 20;
/** Incomplete scans are retried with exponential backoff, because the cause may be permanent. */
const INITIAL_RETRY_DELAY_MS = 30_000;
const MAX_RETRY_DELAY_MS = 3_600_000;
/**
 * After a scan of at least this duration, the scanner sleeps for as long as the scan took, so that
 * admission requests get CPU time.
 */
const SLOW_SCAN_MS = 10;
const SCAN_KEY = 'pending scans';
const RETRY_KEY = 'incomplete scans';

/** A distinct object for each `enqueue` call, so that a call during a scan is detected. */
interface ScanRequest<T> {
  entry: T;
}

/** Evaluates the stored objects of one kind. No cache stores a spec, so each scan reads the object. */
export class BackgroundScanner<T extends CacheEntry> {
  readonly #cache: ClusterCache;
  readonly #informer: Informer<T>;
  readonly #getPolicy: () => Policy;
  readonly #onScanned: (entry: T) => void;
  readonly #queue: WorkQueue;
  readonly #resultsByUid = new Map<string, ScanResult>();
  readonly #requestsByUid = new Map<string, ScanRequest<T>>();
  readonly #incompleteEntriesByUid = new Map<string, T>();
  /** The full objects from recent watch events. A scan of the same resourceVersion needs no GET. */
  readonly #watchedObjectsByUid = new LRUCache<string, KubeObject>({
    maxSize: 512 * 1024,
    sizeCalculation: (object) => JSON.stringify(object).length,
    ttl: 5000,
    ttlAutopurge: true,
  });
  #retryDelayMs = INITIAL_RETRY_DELAY_MS;

  constructor(
    cache: ClusterCache,
    informer: Informer<T>,
    getPolicy: () => Policy,
    onScanned: (entry: T) => void,
  ) {
    this.#cache = cache;
    this.#informer = informer;
    this.#getPolicy = getPolicy;
    this.#onScanned = onScanned;
    this.#queue = new WorkQueue(cache.cluster.log);
  }

  /** Returns undefined until the object has been scanned. */
  getResult({ uid }: CacheEntry): ScanResult | undefined {
    return this.#resultsByUid.get(uid);
  }

  enqueue(entry: T): void {
    this.#requestsByUid.set(entry.uid, { entry });
    this.#queue.add(SCAN_KEY);
  }

  forget({ uid }: CacheEntry): void {
    this.#resultsByUid.delete(uid);
    this.#requestsByUid.delete(uid);
    this.#incompleteEntriesByUid.delete(uid);
  }

  run(signal: AbortSignal): Promise<void> {
    if (!this.#informer.options.metadataOnly)
      this.#informer.addWatchHandler(
        (object) => this.#watchedObjectsByUid.set(object.metadata.uid ?? '', object),
        signal,
      );
    return this.#queue.run(signal, async (key) =>
      key === SCAN_KEY ? this.#scanBatch(signal) : this.#retryIncomplete(),
    );
  }

  #retryIncomplete(): void {
    for (const entry of this.#incompleteEntriesByUid.values()) this.enqueue(entry);
    this.#incompleteEntriesByUid.clear();
    this.#retryDelayMs = Math.min(2 * this.#retryDelayMs, MAX_RETRY_DELAY_MS);
  }

  async #scanBatch(signal: AbortSignal): Promise<void> {
    // A scan request that arrives during the batch may concern a newer resourceVersion, so it waits for the
    // next batch.
    const batch = new Map(this.#requestsByUid);
    const { resource } = this.#informer.options;
    const context = {
      reader: new CacheReader(this.#cache, { reuseTemplates: true }),
      policy: this.#getPolicy(),
    };
    for await (const object of this.#readObjects(batch, signal)) {
      const request = batch.get(object.metadata.uid ?? '');
      if (!request) continue;
      const startTime = performance.now();
      this.#storeResult(request, await scanObject(resource, object, context, this.getResult(request.entry)));
      const durationMs = performance.now() - startTime;
      await (durationMs < SLOW_SCAN_MS ? setImmediate() : sleep(durationMs, signal));
      if (signal.aborted) return;
    }
  }

  #storeResult(request: ScanRequest<T>, result: ScanResult): void {
    const { entry } = request;
    const latestRequest = this.#requestsByUid.get(entry.uid);
    // The object was deleted during the scan.
    if (!latestRequest) return;
    if (latestRequest === request) this.#requestsByUid.delete(entry.uid);

    if (!result.isComplete) {
      this.#incompleteEntriesByUid.set(entry.uid, entry);
      if (this.#incompleteEntriesByUid.size === 1) this.#queue.addAfter(RETRY_KEY, this.#retryDelayMs);
    } else if (this.getResult(entry)?.isComplete === false) this.#retryDelayMs = INITIAL_RETRY_DELAY_MS;
    this.#resultsByUid.set(entry.uid, result);
    this.#onScanned(entry);
  }

  async *#readObjects(batch: Map<string, ScanRequest<T>>, signal: AbortSignal): AsyncIterable<KubeObject> {
    const { liveClient } = this.#cache.cluster;
    const { options, store } = this.#informer;
    const listOptions = { resource: options.resource };
    if (batch.size > Math.max(MAX_GETS_PER_BATCH, store.size / 10))
      return yield* liveClient.createListWatch(listOptions).iterateObjects(signal);
    for (const [uid, { entry }] of batch) {
      const watchedObject = this.#watchedObjectsByUid.get(uid);
      this.#watchedObjectsByUid.delete(uid);
      if (watchedObject && watchedObject.metadata.resourceVersion === store.get(entry)?.resourceVersion) {
        yield watchedObject;
        continue;
      }
      const result = await liveClient.get(listOptions, entry);
      if (result.state === 'unknown') throw new Error(result.reason);
      if (result.state === 'found') yield result.value;
    }
  }
}
