import { ApiError } from './api-error.ts';

const INITIAL_DELAY_MS = 50;

export class Backoff {
  readonly #maxDelayMs: number;
  #failureCount = 0;

  constructor(maxDelayMs: number) {
    this.#maxDelayMs = maxDelayMs;
  }

  reset(): void {
    this.#failureCount = 0;
  }

  /** Returns `error.retryAfterMs` plus an exponential delay. Jitter prevents replicas from retrying in lockstep. */
  getNextDelayMs(error: unknown): number {
    const delayMs = Math.min(this.#maxDelayMs, INITIAL_DELAY_MS * 2 ** this.#failureCount++);
    const retryAfterMs = error instanceof ApiError ? (error.retryAfterMs ?? 0) : 0;
    return retryAfterMs + (delayMs * (1 + Math.random())) / 2;
  }
}
