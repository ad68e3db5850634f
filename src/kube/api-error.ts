import type { Status } from './admission.ts';

/** An error that the API server returned as an HTTP status or as a watch event. */
export class ApiError extends Error {
  readonly code: number;
  readonly status: Status;
  /** Undefined if the response has no `Retry-After`. */
  readonly retryAfterMs: number | undefined;

  constructor(status: Status, retryAfterSeconds = status.details?.retryAfterSeconds) {
    // A stack trace would show only the API client, and capturing it adds about 5% to a cache miss.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(`the API server returned ${status.code}${status.message ? `: ${status.message}` : ''}`);
    Error.stackTraceLimit = stackTraceLimit;
    this.code = status.code ?? 500;
    this.status = status;
    this.retryAfterMs = retryAfterSeconds === undefined ? undefined : retryAfterSeconds * 1000;
  }
}

export function hasStatusCode(error: unknown, code: number): error is ApiError {
  return error instanceof ApiError && error.code === code;
}

/** A rejection handler that returns undefined for a 404 and rethrows any other error. */
export function ignoreNotFound(error: unknown): undefined {
  if (!hasStatusCode(error, 404)) throw error;
}
