import { setTimeout as sleep } from 'node:timers/promises';
import { SingleFlight } from '../cluster/single-flight.ts';
import { withDeadline } from '../util/async.ts';
import type { WebhookConfigTracker } from './config-tracker.ts';

/** `unknown` means that the webhook configurations could not be read, so the path may be registered. */
export type PathStatus = 'registered' | 'unregistered' | 'unknown';

/** Rate-limits the API reads that unauthenticated clients can trigger. */
const MIN_REFRESH_INTERVAL_MS = 200;
/** The API server makes up to 11 attempts per call, and all attempts must fit within `timeoutSeconds`. */
const REFRESH_TIMEOUT_MS = 700;

/** Authenticates the API server by checking that the request path is in a webhook configuration. */
export class PathAuthenticator {
  readonly #trackers: WebhookConfigTracker[];
  readonly #singleFlight = new SingleFlight<boolean>();
  #nextRefreshTime = 0;
  /** True from a failed or timed-out refresh until a successful refresh. While true, requests do not wait. */
  #isRefreshFailing = false;

  constructor(trackers: WebhookConfigTracker[]) {
    this.#trackers = trackers;
  }

  isRegisteredPath(path: string): boolean {
    return this.#trackers.some((tracker) => tracker.isValidPath(path));
  }

  /** Refreshes the configurations first, because the API server may observe a new path before this replica. */
  async authenticatePath(path: string): Promise<PathStatus> {
    const refreshPromise = this.#singleFlight.do('', () => this.#refreshConfigs());
    const isFresh =
      !this.#isRefreshFailing &&
      (await withDeadline(refreshPromise, performance.now() + REFRESH_TIMEOUT_MS, false));
    if (this.isRegisteredPath(path)) return 'registered';
    this.#isRefreshFailing = !isFresh;
    return isFresh ? 'unregistered' : 'unknown';
  }

  /** Returns whether all reads succeeded. */
  async #refreshConfigs(): Promise<boolean> {
    await sleep(Math.max(0, this.#nextRefreshTime - performance.now()));
    this.#nextRefreshTime = performance.now() + MIN_REFRESH_INTERVAL_MS;
    const results = await Promise.allSettled(this.#trackers.map((tracker) => tracker.refreshConfig()));
    this.#isRefreshFailing = results.some(({ status }) => status === 'rejected');
    return !this.#isRefreshFailing;
  }
}
