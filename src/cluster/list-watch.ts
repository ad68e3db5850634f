import type { IncomingMessage } from 'node:http';
import type { ListOptions, ListWatch, WatchEvent } from '../cache/options.ts';
import type { Status } from '../kube/admission.ts';
import { ApiError } from '../kube/api-error.ts';
import type { KubeObject, VersionedResource } from '../kube/objects.ts';
import { type ApiClient, type ApiRequest, getApiPath } from './client.ts';
import type { Discovery } from './discovery.ts';
import { readLines, readList } from './json-stream.ts';

const PAGE_SIZE = '500';
const PAGE_TIMEOUT_MS = 60_000;

/** The `continue`, `limit` and `resourceVersion` query parameters of a list request. */
type PageQuery = Record<string, string>;

export interface ListMeta {
  resourceVersion: string;
  continue?: string;
  remainingItemCount?: number;
}

export function getAcceptHeader(
  { metadataOnly }: Pick<ListOptions, 'metadataOnly'>,
  kindSuffix: '' | 'List' = '',
): string | undefined {
  return metadataOnly
    ? `application/json;as=PartialObjectMetadata${kindSuffix};g=meta.k8s.io;v=v1`
    : undefined;
}

/** Lists and watches a resource at an API version that the server serves. */
export class ApiListWatch implements ListWatch {
  readonly #client: ApiClient;
  readonly #discovery: Discovery;
  readonly #options: ListOptions;
  readonly #selectorQuery: Record<string, string>;

  constructor(client: ApiClient, discovery: Discovery, options: ListOptions) {
    this.#client = client;
    this.#discovery = discovery;
    this.#options = options;
    this.#selectorQuery = options.name ? { fieldSelector: `metadata.name=${options.name}` } : {};
  }

  watch(
    {
      resourceVersion,
      timeoutSeconds,
      signal,
    }: { resourceVersion: string; timeoutSeconds: number; signal: AbortSignal },
    handlers: { onOpen(): void; onEvent(event: WatchEvent): void },
  ): Promise<void> {
    const query = {
      ...this.#selectorQuery,
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion,
      timeoutSeconds: String(timeoutSeconds),
    };
    return this.#requestStream({ query, accept: getAcceptHeader(this.#options), signal }, (response) => {
      handlers.onOpen();
      return readLines(response, (value) => {
        const event = value as WatchEvent | { type: 'ERROR'; object: Status };
        if (event.type === 'ERROR') throw new ApiError(event.object);
        handlers.onEvent(event);
      });
    });
  }

  async getLatestResourceVersion(signal: AbortSignal): Promise<string> {
    const request = {
      query: { ...this.#selectorQuery, limit: '1' },
      accept: getAcceptHeader({ metadataOnly: true }, 'List'),
      signal,
    };
    const list = await this.#requestStream(request, (response) => readList(response, () => {}));
    return (list as { metadata: ListMeta }).metadata.resourceVersion;
  }

  /** Yields the items of a consistent list. Requests each page after the previous page is consumed. */
  async *iterateObjects(stopSignal: AbortSignal): AsyncIterable<KubeObject> {
    let pageQuery: PageQuery = {};
    while (true) {
      const objects: KubeObject[] = [];
      const signal = AbortSignal.any([stopSignal, AbortSignal.timeout(PAGE_TIMEOUT_MS)]);
      const listMeta = await this.#listPage(pageQuery, signal, (object) => objects.push(object));
      yield* objects;
      if (!listMeta.continue) return;
      pageQuery = { continue: listMeta.continue };
    }
  }

  async list(
    { allowStale, signal }: { allowStale: boolean; signal: AbortSignal },
    onObject: (object: KubeObject) => void,
  ): Promise<string> {
    let listMeta = await this.#listPage(allowStale ? { resourceVersion: '0' } : {}, signal, onObject);
    while (listMeta.continue)
      listMeta = await this.#listPage({ continue: listMeta.continue }, signal, onObject);
    return listMeta.resourceVersion;
  }

  listFirstPage(
    limit: number,
    signal: AbortSignal,
    onObject: (object: KubeObject) => void,
  ): Promise<ListMeta> {
    return this.#listPage({ limit: String(limit) }, signal, onObject);
  }

  async #listPage(
    pageQuery: PageQuery,
    signal: AbortSignal,
    onObject: (object: KubeObject) => void,
  ): Promise<ListMeta> {
    const query = { ...this.#selectorQuery, limit: PAGE_SIZE, ...pageQuery };
    const accept = getAcceptHeader(this.#options, 'List');
    const list = await this.#requestStream({ query, accept, signal }, (response) =>
      readList(response, (item) => onObject(item as KubeObject)),
    );
    return (list as { metadata: ListMeta }).metadata;
  }

  #requestStream<T>(
    request: Omit<ApiRequest, 'path'>,
    readResponse: (response: IncomingMessage) => Promise<T>,
  ): Promise<T> {
    const { resource, namespace } = this.#options;
    const sendRequest = (versionedResource: VersionedResource) =>
      this.#client.requestStream(
        { ...request, path: getApiPath(versionedResource, { namespace }) },
        readResponse,
      );
    return this.#discovery.withServedVersion(resource, sendRequest, request.signal);
  }
}
