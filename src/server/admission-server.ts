import type { Server, ServerOptions } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance, FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import type { Cluster } from '../cluster/cluster.ts';
import type { Runnable } from '../manager/manager.ts';
import type { Policy } from '../policy/policy.ts';
import type { ClusterCache } from '../readers/cluster-cache.ts';
import type { WebhookConfigReconciler } from '../registration/reconciler.ts';
import { waitForAbort } from '../util/async.ts';
import { getClusterPathPrefix, getWebhookPath, WEBHOOKS } from '../webhooks/definitions.ts';
import { AdmissionHandler, MAX_CALL_DURATION_MS } from './admission-handler.ts';
import { type BindAddress, createApp, shutdownServer, startListening } from './app.ts';
import { MAX_BODY_BYTES } from './body.ts';
import { ConnectionLimiter } from './connection-limiter.ts';
import { MemoryBudget } from './memory-budget.ts';
import type { Metrics } from './metrics.ts';
import { WebhookRoute } from './webhook-route.ts';

/**
 * Must exceed the API server's 90 s idle timeout, because the API server does not retry a request whose
 * connection the webhook closes. The same applies to pooled connections that have carried no request yet.
 */
const KEEP_ALIVE_TIMEOUT_MS = 120_000;
const HANDSHAKE_TIMEOUT_MS = 10_000;
const MAX_CONNECTIONS = 2048;
const MiB = 1024 * 1024;

export interface AdmissionServerOptions {
  address: BindAddress;
  clusterCaches: ClusterCache[];
  /** A cluster without an entry is served without path authentication. */
  configReconcilersByCluster: ReadonlyMap<Cluster, WebhookConfigReconciler>;
  getPolicy: () => Policy;
  certificate: { subscribe(listener: (keyPair: { cert: string; key: string }) => void): void };
  /** If set, the TLS handshake requires a client certificate signed by this CA. */
  clientCa: string | undefined;
  shutdownDelayMs: number;
  metrics: Metrics;
  log: Logger;
}

/** The HTTPS server for the webhook paths of all clusters. */
export class AdmissionServer implements Runnable {
  readonly name = 'webhook';
  isListening = false;
  readonly #options: AdmissionServerOptions;
  readonly #largeBodyBudget = new MemoryBudget(2 * MAX_BODY_BYTES);
  // Decoded requests use separate budgets by size, so large requests cannot starve small requests.
  readonly #smallRequestBudget = new MemoryBudget(24 * MiB);
  readonly #largeRequestBudget = new MemoryBudget(12 * MiB);
  #isDraining = false;

  constructor(options: AdmissionServerOptions) {
    this.#options = options;
  }

  async run(signal: AbortSignal, onStarted: () => void): Promise<void> {
    const { address, shutdownDelayMs, log } = this.#options;
    const app = this.#createApp();
    const port = await startListening(app, address);
    log.info({ server: this.name, port }, 'listening');
    this.isListening = true;
    onStarted();
    await waitForAbort(signal);

    // The pod is removed from the Service's endpoints asynchronously. During `shutdownDelayMs`, responses
    // carry `Connection: close`, so that clients reconnect to other replicas.
    this.#isDraining = true;
    await sleep(shutdownDelayMs);
    await shutdownServer(app, MAX_CALL_DURATION_MS);
  }

  #createApp(): FastifyInstance<Server> {
    const { certificate, clientCa, clusterCaches } = this.#options;
    const tlsOptions: ServerOptions = {
      minVersion: 'TLSv1.2',
      // Node loads the public root CAs if `ca` is undefined.
      ca: clientCa ?? [],
      // As in Go's crypto/tls, `clientCa` may be an intermediate CA.
      allowPartialTrustChain: true,
    };
    const app = createApp({
      https: {
        ...tlsOptions,
        requestCert: clientCa !== undefined,
        handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
        // Node measures `headersTimeout` and `requestTimeout` from the time that the connection opens.
        headersTimeout: KEEP_ALIVE_TIMEOUT_MS,
      },
      keepAliveTimeout: KEEP_ALIVE_TIMEOUT_MS,
      requestTimeout: KEEP_ALIVE_TIMEOUT_MS + MAX_CALL_DURATION_MS,
    });
    const connectionLimiter = new ConnectionLimiter(app.server, MAX_CONNECTIONS);
    certificate.subscribe((keyPair) => app.server.setSecureContext({ ...tlsOptions, ...keyPair }));

    // `WebhookRoute` reads the body. Fastify's JSON parser rejects `__proto__`, which is a valid AWS tag key.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser('application/json', (_request, _payload, callback) => callback(null));
    app.setNotFoundHandler((_request, reply) => this.#rejectUnknownPath(reply));
    for (const clusterCache of clusterCaches) this.#addRoutes(app, clusterCache, connectionLimiter);
    return app;
  }

  #addRoutes(
    app: FastifyInstance<Server>,
    clusterCache: ClusterCache,
    connectionLimiter: ConnectionLimiter,
  ): void {
    const { getPolicy, metrics, configReconcilersByCluster } = this.#options;
    // Several webhooks may share a path. A webhook without `namePrefix` sorts last, so it wins in the map.
    const sortedWebhooks = WEBHOOKS.toSorted(
      (left, right) => Number(right.namePrefix !== undefined) - Number(left.namePrefix !== undefined),
    );
    const webhooksByPath = new Map(sortedWebhooks.map((webhook) => [getWebhookPath(webhook), webhook]));
    for (const [webhookPath, webhook] of webhooksByPath) {
      // Logs and metrics use `basePath`, because the request path may contain the secret segment.
      const basePath = getClusterPathPrefix(clusterCache.cluster.name) + webhookPath;
      const log = this.#options.log.child({ webhook: basePath });
      const countUnreadableReview = metrics.createUnreadableReviewCounter(basePath);
      const admissionHandler = new AdmissionHandler({
        webhook,
        clusterCache,
        getPolicy,
        metrics,
        smallRequestFlow: this.#smallRequestBudget.createFlow(),
        largeRequestFlow: this.#largeRequestBudget.createFlow(),
        countUnreadableReview,
        log,
      });
      const route = new WebhookRoute({
        admissionHandler,
        configReconciler: configReconcilersByCluster.get(clusterCache.cluster),
        rejectUnknownPath: this.#rejectUnknownPath,
        connectionLimiter,
        bodyFlow: this.#largeBodyBudget.createFlow(),
        startTimer: metrics.createRequestTimer(basePath),
        countUnreadableReview,
        isDraining: () => this.#isDraining,
        log,
      });
      // `:secretSegment` is the secret that authenticates the API server; `WebhookRoute` verifies it. The
      // route also accepts the segment without path authentication, because a webhook configuration
      // temporarily keeps its secret paths after a migration to cert-manager.
      app.route({
        method: 'POST',
        url: `${basePath}/:secretSegment?`,
        handler: route.onRequest,
        errorHandler: route.onError,
      });
    }
  }

  readonly #rejectUnknownPath = (reply: FastifyReply): void => {
    this.#options.metrics.countUnknownCaller();
    void reply
      .code(404)
      .header('connection', 'close')
      .send({ message: 'no webhook is registered at this path' });
  };
}
