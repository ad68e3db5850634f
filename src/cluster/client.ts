import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text as readText } from 'node:stream/consumers';
import type { Status } from '../kube/admission.ts';
import { ApiError, hasStatusCode } from '../kube/api-error.ts';
import { Backoff } from '../kube/backoff.ts';
import {
  getApiVersion,
  type KubeObject,
  type NamespacedName,
  type VersionedResource,
} from '../kube/objects.ts';
import { sleep, withAbort } from '../util/async.ts';
import { isRecord, parseJson } from '../util/json.ts';
import type { RestConfig } from './kubeconfig/load.ts';
import { Transport } from './kubeconfig/transport.ts';

export interface ApiRequest {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH';
  path: string;
  query?: Record<string, string>;
  accept?: string;
  contentType?: string;
  ifNoneMatch?: string;
  body?: unknown;
  signal?: AbortSignal;
}

type AbortableRequest = ApiRequest & { signal: AbortSignal };

const DEFAULT_TIMEOUT_MS = 10_000;
const TIMEOUT_SIGNAL_REUSE_MS = 100;
/** Low, because a proxy that closes the connection causes the same error, and the retry has no backoff. */
const MAX_UNSENT_RETRIES = 3;
const MAX_RETRIES = 10;
const MAX_RETRY_DELAY_MS = 1000;
const MIN_TRANSPORT_AGE_MS = 1000;

export function getApiPath(
  resource: VersionedResource,
  { namespace, name }: Partial<NamespacedName> = {},
): string {
  const namespaceSegments = namespace ? ['namespaces', namespace] : [];
  const segments = [...namespaceSegments, resource.plural, ...(name ? [name] : [])].map(encodeURIComponent);
  return `/${resource.group ? 'apis' : 'api'}/${getApiVersion(resource)}/${segments.join('/')}`;
}

/** REST client for one API server. Reloads the kubeconfig after a 401 or a connection error. */
export class ApiClient {
  /** Set when a request receives no response, and cleared by the next response of any status. */
  isUnreachable = false;
  readonly #loadConfig: () => RestConfig;
  #transport: Transport | undefined;
  #sharedTimeout: { signal: AbortSignal; reuseDeadline: number } | undefined;

  /**
   * With `isLazy`, the first request calls `loadConfig`, so an unreadable kubeconfig fails requests
   * instead of startup.
   */
  constructor(loadConfig: () => RestConfig, { isLazy = false } = {}) {
    this.#loadConfig = loadConfig;
    if (!isLazy) this.#transport = new Transport(loadConfig());
  }

  /** The namespace of the kubeconfig context, or of the pod's ServiceAccount. */
  get namespace(): string | undefined {
    return this.#getTransport().namespace;
  }

  /** Obtains credentials without a request timeout, because an exec plugin may prompt the user. */
  async authenticate(): Promise<void> {
    await this.#getTransport().getRequestOptions();
  }

  async requestJson<T = KubeObject>(request: ApiRequest): Promise<T> {
    return this.requestStream(request, async (response) => parseJson(await readText(response)) as T);
  }

  /**
   * Creates an empty object if the GET returns 404. Uses server-side apply, because RBAC
   * `resourceNames` cannot restrict a POST.
   */
  async getOrCreate<T = KubeObject>(
    resource: VersionedResource,
    name: NamespacedName,
    signal?: AbortSignal,
  ): Promise<T> {
    const path = getApiPath(resource, name);
    return this.requestJson<T>({ path, signal }).catch((error: unknown) => {
      if (!hasStatusCode(error, 404)) throw error;
      return this.requestJson<T>({
        method: 'PATCH',
        path,
        query: { fieldManager: 'capt-webhook-create' },
        contentType: 'application/apply-patch+yaml',
        body: { apiVersion: getApiVersion(resource), kind: resource.kind, metadata: { name: name.name } },
        signal,
      });
    });
  }

  /** Rejects with an `ApiError` for a non-2xx status. */
  async requestStream<T>(
    request: ApiRequest,
    readResponse: (response: IncomingMessage) => Promise<T>,
  ): Promise<T> {
    const signal = request.signal ?? this.#getDefaultTimeoutSignal();
    const transport = this.#getTransport();
    try {
      const response = await this.#sendWithBackoff({ ...request, signal });
      this.isUnreachable = false;
      return await readResponse(response);
    } catch (error) {
      const cause: unknown = signal.aborted && !(error instanceof ApiError) ? signal.reason : error;
      const isCancelled = cause instanceof Error && cause.name === 'AbortError';
      if (cause instanceof ApiError) {
        this.isUnreachable = false;
      } else if (!isCancelled) {
        this.isUnreachable = true;
        this.#replaceTransport(transport);
      }
      throw cause;
    }
  }

  #getTransport(): Transport {
    return (this.#transport ??= new Transport(this.#loadConfig()));
  }

  /** Creating an `AbortSignal` is expensive, so requests within `TIMEOUT_SIGNAL_REUSE_MS` share a signal. */
  #getDefaultTimeoutSignal(): AbortSignal {
    const now = performance.now();
    if (!this.#sharedTimeout || now > this.#sharedTimeout.reuseDeadline) {
      this.#sharedTimeout = {
        signal: AbortSignal.timeout(DEFAULT_TIMEOUT_MS),
        reuseDeadline: now + TIMEOUT_SIGNAL_REUSE_MS,
      };
    }
    return this.#sharedTimeout.signal;
  }

  async #sendWithBackoff(request: AbortableRequest): Promise<IncomingMessage> {
    let backoff: Backoff | undefined;
    for (let retryCount = 0; ; retryCount++) {
      try {
        return await this.#sendWithReconnect(request);
      } catch (error) {
        if (retryCount === MAX_RETRIES || !isRetryable(error)) throw error;
        backoff ??= new Backoff(MAX_RETRY_DELAY_MS);
        await sleep(backoff.getNextDelayMs(error), request.signal);
        if (request.signal.aborted) throw error;
      }
    }
  }

  /**
   * Retries once after a 401 (rotated token), or after a GET on a pooled connection that the server
   * closed.
   */
  async #sendWithReconnect(request: AbortableRequest): Promise<IncomingMessage> {
    const transport = this.#getTransport();
    try {
      return await sendRequest(transport, request);
    } catch (error) {
      const isResetGet =
        request.method === undefined && (error as NodeJS.ErrnoException).code === 'ECONNRESET';
      if (!isResetGet && !hasStatusCode(error, 401)) throw error;
      this.#replaceTransport(transport);
      return sendRequest(this.#getTransport(), request);
    }
  }

  #replaceTransport(failedTransport: Transport): void {
    if (failedTransport !== this.#transport) return;
    if (performance.now() - failedTransport.createdAt < MIN_TRANSPORT_AGE_MS) return;
    this.#transport = new Transport(this.#loadConfig());
    failedTransport.close();
  }
}

async function sendRequest(transport: Transport, request: AbortableRequest): Promise<IncomingMessage> {
  const { method, query, body, signal } = request;
  // `withAbort` applies the request timeout to an exec plugin that hangs.
  const options =
    transport.getCachedRequestOptions() ?? (await withAbort(transport.getRequestOptions(), signal));
  const { serverUrl } = transport;
  const queryString = query ? `?${new URLSearchParams(query).toString()}` : '';
  const path = `${serverUrl.pathname.replace(/\/$/, '')}${request.path}${queryString}`;
  const headers = {
    ...(options.headers as http.OutgoingHttpHeaders),
    accept: request.accept ?? 'application/json',
    'content-type': request.contentType ?? 'application/json',
    'user-agent': 'capt-webhook',
    ...(request.ifNoneMatch && { 'if-none-match': request.ifNoneMatch }),
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const startRequest = (retryCount: number) => {
      const clientRequest = (serverUrl.protocol === 'https:' ? https : http)
        .request(serverUrl, { ...options, method, path, headers, signal }, resolve)
        .on('error', (error: NodeJS.ErrnoException) => {
          // Node resets a socket that has unread data when it is assigned. In a new proxy tunnel, that can be
          // the TLS handshake. No request bytes have been sent, so a retry is safe for every method.
          const isUnsent = error.code === 'ECONNRESET' && !clientRequest.socket;
          if (isUnsent && retryCount < MAX_UNSENT_RETRIES) startRequest(retryCount + 1);
          else reject(error);
        });
      clientRequest.end(body === undefined ? undefined : JSON.stringify(body));
    };
    startRequest(0);
  });
  if ((response.statusCode ?? 0) >= 300) throw await readApiError(response);
  return response;
}

async function readApiError(response: IncomingMessage): Promise<ApiError> {
  const body = await readText(response)
    .then(parseJson)
    .catch(() => undefined);
  const status: Status = { ...(isRecord(body) ? body : {}), code: response.statusCode };
  const retryAfterHeader = response.headers['retry-after'] ?? '';
  return new ApiError(status, /^\d+$/.test(retryAfterHeader) ? Number(retryAfterHeader) : undefined);
}

/** As in client-go, a 429 is retryable, and so is a 5xx with `Retry-After`. */
function isRetryable(error: unknown): boolean {
  return (
    error instanceof ApiError &&
    (error.code === 429 || (error.code >= 500 && error.retryAfterMs !== undefined))
  );
}
