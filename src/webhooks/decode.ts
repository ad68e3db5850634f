import { type AdmissionRequest, isRequestFor } from '../kube/admission.ts';
import type { Resource } from '../kube/objects.ts';
import { type JsonRecord, parseJson } from '../util/json.ts';
import { JsonScanner } from '../util/json-scanner.ts';
import { quote } from '../util/text.ts';
import { isReview } from './review-validator.ts';

const MAX_DEPTH = 100;
/** Limited separately from the body size, because `[{},{},...]` grows twentyfold when parsed. */
const MAX_VALUE_COUNT = 200_000;
const HEAP_BYTES_PER_VALUE = 64;
/** Covers the promises, timers and lookup results of a pending request. */
const HEAP_BYTES_PER_REQUEST = 32 * 1024;

export class InvalidReviewError extends Error {
  readonly statusCode: number;

  constructor(message: string, statusCode = 400) {
    super(message);
    this.statusCode = statusCode;
  }
}

/** The only `InvalidReviewError` that a user's object can cause. */
export class LimitExceededError extends InvalidReviewError {}

/** Returns an upper bound for the `heapBytes` that `decodeReview` returns for `body`. */
export function estimateMaxHeapBytes(body: Buffer): number {
  return estimateHeapBytes(body, Math.min(MAX_VALUE_COUNT, body.length / 2));
}

/** Throws an `InvalidReviewError` unless `body` is an AdmissionReview for `resource` within the limits. */
export function decodeReview(
  body: Buffer,
  resource: Resource,
): { request: AdmissionRequest; heapBytes: number } {
  if (body.length > MAX_VALUE_COUNT && countEncodedValues(body) > MAX_VALUE_COUNT)
    throw new LimitExceededError(`the admission request contains more than ${MAX_VALUE_COUNT} values`);
  const review = parseBody(body);
  const heapBytes = estimateHeapBytes(body, countValues(review, MAX_DEPTH));
  if (!isReview(review)) {
    const [error] = isReview.errors ?? [];
    throw new InvalidReviewError(
      `not an admission.k8s.io/v1 AdmissionReview: ${quote(error?.instancePath)} ${error?.message}`,
    );
  }
  validateRequest(review.request, resource);
  return { request: review.request, heapBytes };
}

function estimateHeapBytes(body: Buffer, valueCount: number): number {
  return HEAP_BYTES_PER_REQUEST + HEAP_BYTES_PER_VALUE * valueCount + 2 * body.length;
}

function parseBody(body: Buffer): unknown {
  try {
    return parseJson(body.toString());
  } catch {
    throw new InvalidReviewError('the body is not valid JSON');
  }
}

function validateRequest(request: AdmissionRequest, resource: Resource): void {
  const { kind, operation, object, oldObject } = request;
  if (!isRequestFor(resource, request) || ((object ?? oldObject)?.kind ?? kind.kind) !== kind.kind)
    throw new InvalidReviewError(`this path accepts only kind ${resource.kind} in group ${resource.group}`);
  if (!object && (operation === 'CREATE' || operation === 'UPDATE'))
    throw new InvalidReviewError(`${operation} requires request.object`);
  if (Boolean(oldObject) !== (operation === 'UPDATE' || operation === 'DELETE'))
    throw new InvalidReviewError(
      `${operation} ${oldObject ? 'must not have' : 'requires'} request.oldObject`,
    );
}

function countEncodedValues(body: Buffer): number {
  let valueCount = 0;
  new JsonScanner().scan(body, (token) => {
    if (token !== '}' && token !== ']') valueCount++;
  });
  return valueCount;
}

function countValues(value: unknown, remainingDepth: number): number {
  if (typeof value !== 'object' || value === null) return 1;
  if (remainingDepth === 0)
    throw new LimitExceededError(`the admission request is nested deeper than ${MAX_DEPTH} levels`);
  let valueCount = 1;
  if (Array.isArray(value)) for (const item of value) valueCount += countValues(item, remainingDepth - 1);
  else for (const key in value) valueCount += countValues((value as JsonRecord)[key], remainingDepth - 1);
  return valueCount;
}
