import { addAbortListener, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';

/** Resolves after `durationMs`, or as soon as `signal` aborts. Never rejects. */
export async function sleep(durationMs: number, signal: AbortSignal): Promise<void> {
  await delay(durationMs, undefined, { signal }).catch(() => undefined);
}

export async function waitForAbort(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}

/**
 * Resolves to `timeoutValue` if `promise` is still pending at `deadline`, a `performance.now()`
 * timestamp. Does not cancel the underlying operation.
 */
export async function withDeadline<T>(promise: Promise<T>, deadline: number, timeoutValue: T): Promise<T> {
  if (deadline === Infinity) return promise;
  if (deadline <= performance.now()) return timeoutValue;
  const timeout = Promise.withResolvers<T>();
  const timer = setTimeout(timeout.resolve, Math.max(0, deadline - performance.now()), timeoutValue);
  try {
    return await Promise.race([promise, timeout.promise]);
  } finally {
    clearTimeout(timer);
  }
}

/** Rejects with `signal.reason` when `signal` aborts. Does not cancel the underlying operation. */
export async function withAbort<T>(promise: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return promise;
  const { promise: abortPromise, reject } = Promise.withResolvers<never>();
  const abortListener = addAbortListener(signal, () => reject(signal.reason));
  try {
    return await Promise.race([promise, abortPromise]);
  } finally {
    abortListener[Symbol.dispose]();
  }
}

let pendingImmediate: Promise<void> | undefined;

/**
 * Resolves after the event loop's poll phase has processed all ready I/O. Callers in the same
 * iteration share one promise.
 */
export function waitForImmediate(): Promise<void> {
  pendingImmediate ??= new Promise((resolve) =>
    setImmediate(() => {
      pendingImmediate = undefined;
      resolve();
    }),
  );
  return pendingImmediate;
}
