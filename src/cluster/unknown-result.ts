import { STATUS_CODES } from 'node:http';
import { ApiError } from '../kube/api-error.ts';
import type { UnknownResult } from '../kube/objects.ts';
import { getErrorMessage, truncate } from '../util/text.ts';

const MAX_DETAIL_LENGTH = 300;

export const TIMED_OUT: UnknownResult = { state: 'unknown', reason: 'the API server request timed out' };

export class ResourceNotServedError extends Error {}

/** Converts a read error to an `UnknownResult` whose `reason` is safe to show to any requesting user. */
export function toUnknownResult(error: unknown): UnknownResult {
  if (error instanceof Error && error.name === 'TimeoutError') return TIMED_OUT;
  if (error instanceof ResourceNotServedError)
    return { state: 'unknown', reason: error.message, isNotServed: true };
  if (error instanceof ApiError) {
    const reason = `the API server returned ${error.code} ${STATUS_CODES[error.code]}`;
    return { state: 'unknown', reason, isForbidden: error.code === 403 };
  }
  return {
    state: 'unknown',
    reason: 'the API server could not be reached',
    detail: truncate(getErrorMessage(error), MAX_DETAIL_LENGTH),
  };
}
