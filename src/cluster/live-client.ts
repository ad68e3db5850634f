import pLimit, { type LimitFunction } from 'p-limit';
import { getReadKey, type InformerOptions, type ListOptions } from '../cache/options.ts';
import type { CacheEntry } from '../cache/store.ts';
import type { ResourceAttributes, UserInfo } from '../kube/admission.ts';
import { hasStatusCode, ignoreNotFound } from '../kube/api-error.ts';
import {
  type KubeObject,
  type LookupResult,
  mapLookupResult,
  type NamespacedName,
  type Resource,
  toLookupResult,
  type UnknownResult,
  type VersionedResource,
} from '../kube/objects.ts';
import { withDeadline } from '../util/async.ts';
import { type ApiClient, getApiPath } from './client.ts';
import { Discovery, type ServedResource } from './discovery.ts';
import { ApiListWatch, getAcceptHeader } from './list-watch.ts';
import { OpenApiSchemaCache } from './openapi-schemas.ts';
import { SingleFlight } from './single-flight.ts';
import { ResourceNotServedError, TIMED_OUT, toUnknownResult } from './unknown-result.ts';

const MAX_CONCURRENCY_BY_READ_TYPE = { get: 32, page: 16, list: 4 };
const MAX_QUEUE_LENGTH = 4096;
const DEFAULT_LIST_TIMEOUT_MS = 300_000;
const ADMISSION_LIST_TIMEOUT_MS = 10_000;
const QUEUE_FULL: UnknownResult = { state: 'unknown', reason: 'too many API server reads are queued' };

export interface FirstPage<T> {
  entries: T[];
  /** The number of items in the complete list, or NaN if the response omits `remainingItemCount`. */
  totalCount: number;
  resourceVersion: string;
}

/** Reads from the API server, bypassing the cache. Reads never reject: a failure yields `unknown`. */
export class LiveClient {
  readonly readCountsByState = { found: 0, absent: 0, unknown: 0 };
  readonly discovery: Discovery;
  readonly schemas: OpenApiSchemaCache;
  readonly #client: ApiClient;
  /**
   * One queue per read type and resource, so that a burst of requests for one kind does not delay
   * other kinds.
   */
  readonly #queuesByKey = new Map<string, LimitFunction>();
  readonly #waiterCountsByKey = new Map<string, number>();
  readonly #singleFlight = new SingleFlight<LookupResult<KubeObject>>();

  constructor(client: ApiClient) {
    this.#client = client;
    this.discovery = new Discovery(client);
    this.schemas = new OpenApiSchemaCache(client);
  }

  createListWatch(options: ListOptions): ApiListWatch {
    return new ApiListWatch(this.#client, this.discovery, options);
  }

  /**
   * Concurrent calls for the same object share one request. An `absent` result always comes from a
   * request that started after the call.
   */
  async get(
    options: Omit<ListOptions, keyof NamespacedName>,
    name: NamespacedName,
    deadline = Infinity,
  ): Promise<LookupResult<KubeObject>> {
    if (deadline <= performance.now()) return TIMED_OUT;
    const key = getReadKey(options, name);
    const startRead = () =>
      this.#enqueueRead(
        this.#getQueue('get', options),
        () => this.#fetchObject(options, name),
        () => this.#waiterCountsByKey.has(key),
      );
    this.#waiterCountsByKey.set(key, (this.#waiterCountsByKey.get(key) ?? 0) + 1);
    try {
      const resultPromise = this.#singleFlight.do(key, startRead, ({ state }) => state === 'found');
      return await withDeadline(resultPromise, deadline, TIMED_OUT);
    } finally {
      const waiterCount = (this.#waiterCountsByKey.get(key) ?? 1) - 1;
      if (waiterCount > 0) this.#waiterCountsByKey.set(key, waiterCount);
      else this.#waiterCountsByKey.delete(key);
    }
  }

  /** Gets an object and converts it to a cache entry with `options.transform`. */
  async getEntry<T extends CacheEntry>(
    options: InformerOptions<T>,
    name: NamespacedName,
    deadline?: number,
  ): Promise<LookupResult<T>> {
    return mapLookupResult(await this.get(options, name, deadline), options.transform);
  }

  /**
   * Performs a consistent list and applies `transform` to each item. Yields `absent` if the resource
   * is not served.
   */
  list<T>(
    options: ListOptions,
    transform: (object: KubeObject) => T,
    timeoutMs = DEFAULT_LIST_TIMEOUT_MS,
  ): Promise<LookupResult<T[]>> {
    const signal = AbortSignal.timeout(timeoutMs);
    return this.#enqueueRead(this.#getQueue(options.name ? 'get' : 'list', options), () => {
      const items: T[] = [];
      return this.createListWatch(options)
        .list({ allowStale: false, signal }, (object) => items.push(transform(object)))
        .then(() => items, ignoreNotFound);
    });
  }

  /** Lists objects and converts them to cache entries with `options.transform`. */
  async listEntries<T extends CacheEntry>(
    options: InformerOptions<T>,
    deadline: number,
  ): Promise<LookupResult<T[]>> {
    if (deadline <= performance.now()) return TIMED_OUT;
    return withDeadline(
      this.list(options, options.transform, ADMISSION_LIST_TIMEOUT_MS),
      deadline,
      TIMED_OUT,
    );
  }

  /** Returns up to `limit` entries of a consistent list. The cost is independent of the list's length. */
  listFirstPage<T extends CacheEntry>(
    options: InformerOptions<T>,
    limit: number,
    timeoutMs: number,
  ): Promise<LookupResult<FirstPage<T>>> {
    const signal = AbortSignal.timeout(timeoutMs);
    return this.#enqueueRead(this.#getQueue('page', options), async () => {
      const entries: T[] = [];
      const listMeta = await this.createListWatch(options)
        .listFirstPage(limit, signal, (object) => entries.push(options.transform(object)))
        .catch(ignoreNotFound);
      if (!listMeta) return undefined;
      const remainingCount = listMeta.continue ? (listMeta.remainingItemCount ?? NaN) : 0;
      return {
        entries,
        totalCount: entries.length + remainingCount,
        resourceVersion: listMeta.resourceVersion,
      };
    });
  }

  /** Returns the discovery information for `resource`, or `absent` if the resource is not served. */
  async getServedResource(resource: Resource, deadline = Infinity): Promise<LookupResult<ServedResource>> {
    const cachedResource = this.discovery.getCachedResource(resource);
    if (cachedResource) return toLookupResult(cachedResource);
    const resultPromise = this.discovery.findResource(resource).then(toLookupResult, toUnknownResult);
    return withDeadline(resultPromise, deadline, TIMED_OUT);
  }

  /** Creates a SubjectAccessReview for `user`, and returns `status.allowed`. */
  checkAccess(
    user: UserInfo,
    resourceAttributes: ResourceAttributes,
    deadline = Infinity,
  ): Promise<LookupResult<boolean>> {
    const spec = {
      user: user.username,
      uid: user.uid,
      groups: user.groups,
      extra: user.extra,
      resourceAttributes,
    };
    const createAccessReview = async () => {
      const accessReview = await this.#client.requestJson<{ status: { allowed: boolean } }>({
        method: 'POST',
        path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
        body: { spec },
      });
      return accessReview.status.allowed;
    };
    const hasWaiters = () => performance.now() < deadline;
    return withDeadline(
      this.#enqueueRead(this.#getQueue('get'), createAccessReview, hasWaiters),
      deadline,
      TIMED_OUT,
    );
  }

  async #fetchObject(options: ListOptions, name: NamespacedName): Promise<KubeObject | undefined> {
    const fetchVersion = (resource: VersionedResource) =>
      this.#client
        .requestJson({ path: getApiPath(resource, name), accept: getAcceptHeader(options) })
        .catch((error: unknown) => {
          // A 404 without `details.name` comes from a missing CRD or a proxy, and does not prove absence.
          if (hasStatusCode(error, 404) && error.status.details?.name === name.name) return undefined;
          throw error;
        });
    return this.discovery.withServedVersion(options.resource, fetchVersion).catch((error: unknown) => {
      if (!hasStatusCode(error, 404)) throw error;
      throw new ResourceNotServedError(`the API server does not serve ${options.resource.plural}`);
    });
  }

  #getQueue(readType: keyof typeof MAX_CONCURRENCY_BY_READ_TYPE, options?: ListOptions): LimitFunction {
    const key = `${readType} ${options?.resource.plural} ${options?.metadataOnly}`;
    return this.#queuesByKey.getOrInsertComputed(key, () => pLimit(MAX_CONCURRENCY_BY_READ_TYPE[readType]));
  }

  /** Skips the request if `hasWaiters` returns false when the read is dequeued. */
  async #enqueueRead<T>(
    queue: LimitFunction,
    sendRequest: () => Promise<T | undefined>,
    hasWaiters = () => true,
  ): Promise<LookupResult<T>> {
    const runRead = async () =>
      hasWaiters() ? sendRequest().then(toLookupResult, toUnknownResult) : TIMED_OUT;
    const result = queue.pendingCount >= MAX_QUEUE_LENGTH ? QUEUE_FULL : await queue(runRead);
    this.readCountsByState[result.state]++;
    return result;
  }
}
