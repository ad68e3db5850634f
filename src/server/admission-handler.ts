import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { ClusterCache } from '../readers/cluster-cache.ts';
import {
  type AdmissionResult,
  evaluateRequest,
  type EvaluationContext,
  type Phase,
} from '../engine/index.ts';
import type { AdmissionRequest, AdmissionResponse } from '../kube/admission.ts';
import type { Policy } from '../policy/policy.ts';
import { CacheReader } from '../readers/cache-reader.ts';
import type { WebhookDefinition } from '../webhooks/definitions.ts';
import { createResponse } from '../webhooks/response.ts';
import {
  InvalidReviewError,
  LimitExceededError,
  estimateMaxHeapBytes,
  decodeReview,
} from '../webhooks/decode.ts';
import { type EvaluationFailure, createErroredResponse } from '../webhooks/errored-response.ts';
import { MAX_BODY_BYTES, MAX_SMALL_BODY_BYTES, type RequestBody, type TruncationReason } from './body.ts';
import { logDecision } from './decision-log.ts';
import type { BudgetFlow, Reservation } from './memory-budget.ts';
import type { Metrics } from './metrics.ts';

/** The API server's upper limit for a webhook's `timeoutSeconds`. */
export const MAX_CALL_DURATION_MS = 30_000;
/**
 * The maximum number of 503 responses per admission request. The API server retries a call 10 times, and
 * two disconnected replicas together must not exhaust those retries.
 */
const MAX_RETRY_RESPONSES = 5;
/** The length of the body prefix that is retained for an errored response, which needs the request's `uid`. */
const BODY_PREFIX_BYTES = 2048;

const FAILURES_BY_TRUNCATION_REASON: Record<TruncationReason, EvaluationFailure> = {
  tooLarge: { code: 413, reason: `the AdmissionReview exceeds ${MAX_BODY_BYTES} bytes` },
  noCapacity: { code: 429, reason: 'the memory budget for large admission requests is exhausted' },
};

export interface CallOptions {
  /** The deadline for reservations and lookups, on the `performance.now()` clock. */
  deadline: number;
  /**
   * Whether the request has a `timeout` parameter, which identifies the API server. Only it retries a 503.
   */
  isFromApiServer: boolean;
}

interface AdmissionHandlerOptions {
  webhook: WebhookDefinition;
  clusterCache: ClusterCache;
  getPolicy: () => Policy;
  metrics: Metrics;
  smallRequestFlow: BudgetFlow;
  largeRequestFlow: BudgetFlow;
  countUnreadableReview: () => void;
  log: Logger;
}

/** Decodes and evaluates the AdmissionReviews of all webhooks that share the path of `options.webhook`. */
export class AdmissionHandler {
  readonly #options: AdmissionHandlerOptions;
  readonly #reader: CacheReader;
  readonly #phases: Phase[];
  /** The number of 503 responses per request `uid`, which the API server reuses when it retries the call. */
  readonly #retryCountsByUid = new LRUCache<string, number>({
    ttl: MAX_CALL_DURATION_MS,
    ttlAutopurge: true,
  });

  constructor(options: AdmissionHandlerOptions) {
    this.#options = options;
    this.#reader = new CacheReader(options.clusterCache);
    this.#phases = [options.webhook.action];
  }

  /**
   * Returns `undefined` if the API server should retry on a different replica. Throws only if `body` is
   * not an AdmissionReview for this webhook. Truncates a large `body.bytes` after decoding, to free memory.
   */
  async handleReview(body: RequestBody, callOptions: CallOptions): Promise<AdmissionResponse | undefined> {
    const isLarge = body.bytes.length > MAX_SMALL_BODY_BYTES;
    const flow = isLarge ? this.#options.largeRequestFlow : this.#options.smallRequestFlow;
    let reservation: Reservation | undefined;
    try {
      if (body.truncationReason)
        return this.#handleFailure(body, FAILURES_BY_TRUNCATION_REASON[body.truncationReason]);
      const maxHeapBytes = estimateMaxHeapBytes(body.bytes);
      reservation = flow.tryReserve(maxHeapBytes) ?? (await flow.reserve(maxHeapBytes, callOptions.deadline));
      // After the deadline, evaluation does not block, so a small request can proceed without a reservation.
      if (!reservation && isLarge) return this.#handleFailure(body, FAILURES_BY_TRUNCATION_REASON.noCapacity);
      const { request, heapBytes } = decodeReview(body.bytes, this.#options.webhook.resource);
      reservation?.resize(heapBytes);
      if (isLarge) body.bytes = Buffer.from(body.bytes.subarray(0, BODY_PREFIX_BYTES));
      body.reservation?.release();
      return await this.#handleRequest(request, callOptions);
    } catch (error) {
      if (error instanceof LimitExceededError)
        return this.#handleFailure(body, { code: 413, reason: error.message });
      if (error instanceof InvalidReviewError) throw error;
      this.#options.log.error({ err: error }, 'failed to handle admission request');
      return this.#handleFailure(body, { code: 500, reason: 'the webhook encountered an internal error' });
    } finally {
      reservation?.release();
      body.reservation?.release();
    }
  }

  async #handleRequest(
    request: AdmissionRequest,
    callOptions: CallOptions,
  ): Promise<AdmissionResponse | undefined> {
    const { clusterCache, getPolicy, metrics } = this.#options;
    const { cluster } = clusterCache;
    const retryCount =
      callOptions.isFromApiServer && cluster.isDisconnected
        ? (this.#retryCountsByUid.get(request.uid) ?? 0)
        : Infinity;
    const canRetry = retryCount < MAX_RETRY_RESPONSES;
    const context: EvaluationContext = {
      reader: this.#reader,
      policy: getPolicy(),
      enforcementPoint: 'server',
      // An expired deadline makes live reads fail immediately, so that a disconnected replica responds with
      // 503 and the API server retries on another replica.
      deadline: canRetry ? 0 : callOptions.deadline,
    };
    const result = await evaluateRequest(request, context, this.#phases);
    if (canRetry && hasFailedLookup(result)) {
      this.#retryCountsByUid.set(request.uid, retryCount + 1);
      return undefined;
    }
    if (result.denials.length === 0 && this.#phases[0] === 'validate') clusterCache.recordAdmitted(request);
    metrics.countDecisions(cluster.name, result);
    logDecision(cluster.log, request, result);
    return createResponse(request, result);
  }

  #handleFailure({ bytes }: RequestBody, failure: EvaluationFailure): AdmissionResponse {
    const { webhook, getPolicy, countUnreadableReview, log } = this.#options;
    const bodyPrefix = bytes.toString('utf8', 0, BODY_PREFIX_BYTES);
    const response = createErroredResponse(bodyPrefix, webhook, failure, getPolicy());
    if (!response) throw new InvalidReviewError(failure.reason, failure.code === 413 ? 413 : 400);
    countUnreadableReview();
    log.warn({ uid: response.uid, problem: failure.reason }, 'failed to read admission request');
    return response;
  }
}

function hasFailedLookup({ denials, warnings }: AdmissionResult): boolean {
  return [...denials, ...warnings].some(({ type }) => type === 'Unverified');
}
