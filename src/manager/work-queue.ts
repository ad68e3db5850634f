import { setImmediate } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Backoff } from '../kube/backoff.ts';
import { sleep } from '../util/async.ts';
import { getErrorMessage } from '../util/text.ts';

const MAX_RETRY_DELAY_MS = 5000;
/** Queue-wide delay after any failure, which limits the request rate when many keys fail. */
const FAILURE_DELAY_MS = 100;

/**
 * Processes keys sequentially, and deduplicates pending keys. A failed key is retried with backoff, at
 * a lower priority than newly added keys.
 */
export class WorkQueue {
  readonly #pendingKeys = new Set<string>();
  readonly #retryKeys = new Set<string>();
  readonly #timersByKey = new Map<string, NodeJS.Timeout>();
  readonly #failuresByKey = new Map<string, { backoff: Backoff; errorMessage: string }>();
  readonly #log: Logger;
  #notifyWorker: (() => void) | undefined;

  constructor(log: Logger) {
    this.#log = log;
  }

  add(key: string): void {
    this.#pendingKeys.add(key);
    this.#notifyWorker?.();
  }

  /** Replaces any timer that is already scheduled for `key`. */
  addAfter(key: string, delayMs: number): void {
    this.#scheduleKey(key, delayMs, this.#pendingKeys);
  }

  async run(stopSignal: AbortSignal, processKey: (key: string) => Promise<void>): Promise<void> {
    stopSignal.addEventListener('abort', () => this.#notifyWorker?.());
    while (!stopSignal.aborted) {
      const [key] = this.#pendingKeys.size > 0 ? this.#pendingKeys : this.#retryKeys;
      if (key === undefined) {
        await new Promise<void>((resolve) => (this.#notifyWorker = resolve));
        continue;
      }
      this.#pendingKeys.delete(key);
      this.#retryKeys.delete(key);
      try {
        await processKey(key);
        this.#failuresByKey.delete(key);
        await setImmediate();
      } catch (error) {
        this.#scheduleRetry(key, error);
        await sleep(FAILURE_DELAY_MS, stopSignal);
      }
    }
    for (const timer of this.#timersByKey.values()) clearTimeout(timer);
  }

  #scheduleKey(key: string, delayMs: number, targetQueue: Set<string>): void {
    clearTimeout(this.#timersByKey.get(key));
    const onTimeout = () => {
      this.#timersByKey.delete(key);
      targetQueue.add(key);
      this.#notifyWorker?.();
    };
    this.#timersByKey.set(key, setTimeout(onTimeout, Math.max(0, delayMs)));
  }

  #scheduleRetry(key: string, error: unknown): void {
    const previousFailure = this.#failuresByKey.get(key);
    const backoff = previousFailure?.backoff ?? new Backoff(MAX_RETRY_DELAY_MS);
    const errorMessage = getErrorMessage(error);
    if (errorMessage !== previousFailure?.errorMessage)
      this.#log.warn({ key, problem: errorMessage }, 'reconcile failed; will retry');
    this.#failuresByKey.set(key, { backoff, errorMessage });
    this.#scheduleKey(key, backoff.getNextDelayMs(error), this.#retryKeys);
  }
}
