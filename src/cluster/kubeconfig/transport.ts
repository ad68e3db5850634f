import type { OutgoingHttpHeaders } from 'node:http';
import type { Agent, RequestOptions } from 'node:https';
import type { RestConfig } from './load.ts';
import { getTlsTrustOptions } from './tls-options.ts';

const CREDENTIALS_TTL_MS = 10_000;
/** Closes an idle connection before a firewall drops it without a TCP reset. */
const IDLE_SOCKET_TIMEOUT_MS = 30_000;

/** The server URL, credentials and connection pool for one loaded kubeconfig. */
export class Transport {
  readonly serverUrl: URL;
  readonly namespace: string | undefined;
  readonly createdAt = performance.now();
  readonly #restConfig: RestConfig;
  #agent: Agent | undefined;
  #optionsPromise: Promise<RequestOptions> | undefined;
  #cachedOptions: RequestOptions | undefined;
  #optionsExpirationTime = 0;

  constructor(restConfig: RestConfig) {
    const { kubeConfig } = restConfig;
    this.#restConfig = restConfig;
    this.serverUrl = new URL(kubeConfig.getCurrentCluster()?.server ?? '');
    this.namespace = kubeConfig.getContextObject(kubeConfig.getCurrentContext())?.namespace || undefined;
  }

  /** The result is cached for `CREDENTIALS_TTL_MS`, so that a burst of requests runs an exec plugin once. */
  getRequestOptions(): Promise<RequestOptions> {
    if (!this.#optionsPromise || performance.now() > this.#optionsExpirationTime) {
      this.#cachedOptions = undefined;
      this.#optionsPromise = this.#buildRequestOptions().then((options) => (this.#cachedOptions = options));
      this.#optionsExpirationTime = performance.now() + CREDENTIALS_TTL_MS;
    }
    return this.#optionsPromise;
  }

  /** Synchronous variant of `getRequestOptions`. Returns undefined if the options are pending or expired. */
  getCachedRequestOptions(): RequestOptions | undefined {
    return performance.now() > this.#optionsExpirationTime ? undefined : this.#cachedOptions;
  }

  /** Closes idle connections immediately, and active connections when their requests complete. */
  close(): void {
    if (!this.#agent) return;
    this.#agent.maxFreeSockets = 0;
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
  }

  async #buildRequestOptions(): Promise<RequestOptions> {
    const { kubeConfig, impersonationHeaders } = this.#restConfig;
    const options: RequestOptions = { headers: { ...impersonationHeaders }, timeout: IDLE_SOCKET_TIMEOUT_MS };
    await kubeConfig.applyToHTTPSOptions(options);
    const headers = options.headers as OutgoingHttpHeaders;
    // Token files often end in a newline.
    if (typeof headers.Authorization === 'string') headers.Authorization = headers.Authorization.trim();
    const trustOptions = getTlsTrustOptions(options.ca);
    // As in kubectl, an HTTPS proxy is verified against the same CAs as the API server.
    this.#agent = Object.assign(options.agent as Agent, {
      keepAlive: true,
      proxyRequestOptions: trustOptions,
    });
    // Agent options override request options, even when the agent's value is undefined.
    Object.assign(this.#agent.options, trustOptions);
    // The agent would otherwise convert these Buffers to strings on every request.
    for (const fieldName of ['ca', 'cert', 'key'] as const)
      if (Buffer.isBuffer(options[fieldName])) options[fieldName] = options[fieldName].toString();
    return options;
  }
}
