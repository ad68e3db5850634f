import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import type { WebhookConfigReconciler } from '../registration/reconciler.ts';
import { waitForImmediate } from '../util/async.ts';
import type { AdmissionHandler } from './admission-handler.ts';
import { readBufferedBody, readStreamedBody, type RequestBody } from './body.ts';
import type { ConnectionLimiter } from './connection-limiter.ts';
import type { BudgetFlow } from './memory-budget.ts';

const DEFAULT_TIMEOUT_SECONDS = 10;
const MAX_TIMEOUT_SECONDS = 30;
/** The API server rounds `timeout` up to whole seconds, so up to one second less may be available. */
const TIMEOUT_MARGIN_MS = 1250;
const MIN_EVALUATION_TIMEOUT_MS = 500;

interface WebhookRouteOptions {
  admissionHandler: AdmissionHandler;
  /** If `undefined`, the route does not authenticate request paths. */
  configReconciler: WebhookConfigReconciler | undefined;
  rejectUnknownPath: (reply: FastifyReply) => void;
  connectionLimiter: ConnectionLimiter;
  bodyFlow: BudgetFlow;
  startTimer: () => (statusCode: number) => void;
  countUnreadableReview: () => void;
  isDraining: () => boolean;
  log: Logger;
}

/** The HTTP layer of one webhook path: authentication, timeouts, error responses and the AdmissionReview envelope. */
export class WebhookRoute {
  readonly #options: WebhookRouteOptions;

  constructor(options: WebhookRouteOptions) {
    this.#options = options;
  }

  /** Authenticates the request path before reading any of the body. */
  readonly onRequest = (request: FastifyRequest, reply: FastifyReply): void => {
    const { configReconciler, rejectUnknownPath } = this.#options;
    const startTime = performance.now();
    const path = getRequestPath(request);
    if (!configReconciler || configReconciler.authenticator.isRegisteredPath(path)) {
      return this.#serveRequest(request, reply, startTime);
    }
    void configReconciler.authenticator.authenticatePath(path).then((pathStatus) => {
      if (pathStatus === 'registered') this.#serveRequest(request, reply, startTime);
      else if (pathStatus === 'unregistered') rejectUnknownPath(reply);
      else this.#discardBodyAndRespondRetryAfter(request, reply);
    });
  };

  readonly onError = (error: Error, _request: FastifyRequest, reply: FastifyReply): void =>
    this.#respondError(error, reply);

  /**
   * Responds to a request whose path could not be verified. The client may be the API server, so the 503 is
   * recorded in the request metrics.
   */
  #discardBodyAndRespondRetryAfter(request: FastifyRequest, reply: FastifyReply): void {
    request.raw.resume().on('end', () => {
      const stopTimer = this.#options.startTimer();
      respondRetryAfter(reply);
      stopTimer(reply.statusCode);
    });
  }

  #serveRequest(request: FastifyRequest, reply: FastifyReply, startTime: number): void {
    if (request.socket.destroyed) return;
    const { timeout } = request.query as { timeout?: unknown };
    const timeoutMs = parseTimeoutMs(timeout);
    const callOptions = {
      deadline: startTime + Math.max(MIN_EVALUATION_TIMEOUT_MS, timeoutMs - TIMEOUT_MARGIN_MS),
      isFromApiServer: timeout !== undefined,
    };
    const onBody = (body: RequestBody) =>
      void this.#options.admissionHandler.handleReview(body, callOptions).then(
        (response) =>
          response
            ? this.#sendJson(reply, { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response })
            : respondRetryAfter(reply),
        (error: Error) => this.#respondError(error, reply),
      );
    this.#trackRequest(request, reply);
    // Most bodies are fully buffered after the poll phase. Processing them as a batch improves CPU cache locality.
    void waitForImmediate().then(() => {
      const body = readBufferedBody(request.raw);
      if (body) onBody(body);
      else if (!request.socket.destroyed) this.#waitForBody(request, reply, { startTime, timeoutMs }, onBody);
    });
  }

  #waitForBody(
    request: FastifyRequest,
    reply: FastifyReply,
    { startTime, timeoutMs }: { startTime: number; timeoutMs: number },
    onBody: (body: RequestBody) => void,
  ): void {
    const readTimer = setTimeout(() => void reply.code(408).header('connection', 'close').send(), timeoutMs);
    reply.raw.on('close', () => clearTimeout(readTimer));
    // A body that gets no reservation must still be drained, so the wait ends after half of `timeoutMs`.
    const reservationDeadline = startTime + timeoutMs / 2;
    readStreamedBody(request.raw, { flow: this.#options.bodyFlow, reservationDeadline }, (body) => {
      clearTimeout(readTimer);
      if (reply.sent) body.reservation?.release();
      else onBody(body);
    });
  }

  #trackRequest(request: FastifyRequest, reply: FastifyReply): void {
    const { startTimer, connectionLimiter, configReconciler } = this.#options;
    const stopTimer = startTimer();
    const connection = connectionLimiter.startRequest(request.socket);
    configReconciler?.recordCall();
    reply.raw.on('close', () => {
      const statusCode = reply.raw.writableFinished ? reply.statusCode : 408;
      connectionLimiter.endRequest(connection);
      stopTimer(statusCode);
      if (statusCode !== 200) configReconciler?.recordFailedCall(getRequestPath(request));
    });
  }

  #respondError(error: Error & { statusCode?: number }, reply: FastifyReply): void {
    const { log, countUnreadableReview } = this.#options;
    const statusCode = error.statusCode ?? 500;
    if (statusCode >= 500) {
      log.error({ err: error }, 'failed to handle admission request');
      return this.#sendJson(reply.code(statusCode), { message: 'internal error' });
    }
    // With `failurePolicy: Ignore`, the API server allows the request and reports no error to the user.
    countUnreadableReview();
    log.warn({ problem: error.message }, 'failed to read admission request');
    this.#sendJson(reply.code(statusCode), { message: error.message });
  }

  #sendJson(reply: FastifyReply, body: object): void {
    if (this.#options.isDraining()) reply.header('connection', 'close');
    void reply.send(body);
  }
}

/** Makes the API server retry immediately on a new connection, which may reach a different replica. */
function respondRetryAfter(reply: FastifyReply): void {
  void reply
    .code(503)
    .headers({ 'retry-after': '0', connection: 'close' })
    .send({ message: 'this replica cannot reach the API server' });
}

/** Parses the `timeout` query parameter, such as `10s`. */
function parseTimeoutMs(timeout: unknown): number {
  const requestedSeconds = typeof timeout === 'string' ? Number.parseInt(timeout, 10) : 0;
  return 1000 * Math.max(1, Math.min(MAX_TIMEOUT_SECONDS, requestedSeconds || DEFAULT_TIMEOUT_SECONDS));
}

function getRequestPath({ url }: FastifyRequest): string {
  const queryIndex = url.indexOf('?');
  return queryIndex < 0 ? url : url.slice(0, queryIndex);
}
