import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pino } from 'pino';
import { Reflector } from '../../../src/cache/reflector.ts';
import { ApiError } from '../../../src/kube/api-error.ts';
import { withAbort } from '../../../src/util/async.ts';
import { waitUntil } from '../../../testenv/processes.js';
import { runInBackground } from '../../support/fake-cluster.js';

/** Starts a reflector whose `ListWatch` calls stay pending until the test resolves or rejects them. */
function startReflector(context, maxIdleMs = 30_000) {
  const pendingCalls = [];
  const replaceCalls = [];
  const recordCall = (method, options) => {
    const deferred = Promise.withResolvers();
    pendingCalls.push({ method, ...options, ...deferred });
    return withAbort(deferred.promise, options.signal);
  };
  const listWatch = {
    list: (options) => recordCall('list', options),
    watch: (options, handlers) => recordCall('watch', { ...options, ...handlers }),
    getLatestResourceVersion: (signal) => recordCall('getLatestResourceVersion', { signal }),
  };
  const store = {
    transform: (object) => object,
    replace: (entries) => replaceCalls.push(entries),
    upsert() {},
    delete() {},
  };
  const reflector = new Reflector(
    listWatch,
    store,
    { maxIdleMs, maxBackoffMs: 1 },
    pino({ level: 'silent' }),
  );
  runInBackground(context, (stopSignal) => reflector.run(stopSignal));
  async function expectCall(expectedMethod) {
    const call = await waitUntil(expectedMethod, () => pendingCalls.shift(), {
      intervalMs: 1,
      timeoutMs: 5000,
    });
    assert.equal(call.method, expectedMethod);
    return call;
  }
  return { reflector, expectCall, replaceCalls };
}

/** Completes the initial list at resourceVersion 10. */
async function startSyncedReflector(context, maxIdleMs) {
  const { reflector, expectCall } = startReflector(context, maxIdleMs);
  (await expectCall('list')).resolve('10');
  return { reflector, expectCall, watchCall: await expectCall('watch') };
}

test('is fresh after a list, stale after a watch error, and fresh again after the resume grace period', async (context) => {
  const { reflector, expectCall, watchCall } = await startSyncedReflector(context);
  assert.deepEqual([reflector.hasSynced, reflector.isFresh, watchCall.resourceVersion], [true, true, '10']);
  watchCall.onEvent({ type: 'BOOKMARK', object: { metadata: { resourceVersion: '12' } } });
  watchCall.reject(new Error('disconnected'));
  (await expectCall('getLatestResourceVersion')).resolve('12');
  assert.deepEqual([reflector.isFresh, reflector.lastErrorMessage], [false, 'disconnected']);

  const resumedWatchCall = await expectCall('watch');
  resumedWatchCall.onOpen();
  // The server reports an expired resourceVersion in an ERROR event, after the 200 response.
  assert.deepEqual([resumedWatchCall.resourceVersion, reflector.isFresh], ['12', false]);
  await waitUntil('a fresh cache', () => reflector.isFresh);
  resumedWatchCall.onEvent({ type: 'ADDED', object: { metadata: { resourceVersion: '13' } } });
  assert.equal(reflector.lastErrorMessage, undefined);
});

test('performs a consistent relist when the server resourceVersion has decreased', async (context) => {
  const { expectCall, watchCall } = await startSyncedReflector(context);
  watchCall.reject(new Error('restarted'));
  (await expectCall('getLatestResourceVersion')).resolve('9');
  assert.equal((await expectCall('list')).allowStale, false);
});

for (const [status, expectedMethod] of [
  [{ code: 410 }, 'list'],
  [{ code: 404 }, 'list'],
  [{ code: 504, details: { causes: [{ reason: 'Other' }, { reason: 'ResourceVersionTooLarge' }] } }, 'list'],
  [{ code: 504, details: { causes: [{ reason: 'Other' }] } }, 'getLatestResourceVersion'],
  [{ code: 500 }, 'getLatestResourceVersion'],
]) {
  test(`calls ${expectedMethod} after the watch error ${JSON.stringify(status)}`, async (context) => {
    const { reflector, expectCall, watchCall } = await startSyncedReflector(context);
    watchCall.reject(new ApiError(status));
    await expectCall(expectedMethod);
    assert.deepEqual([reflector.isFresh, reflector.isNotServed], [false, false]);
  });
}

test('clears the store once when lists return 404, and recovers when a list succeeds', async (context) => {
  const { reflector, expectCall, replaceCalls } = startReflector(context);
  const initialListCall = await expectCall('list');
  assert.equal(initialListCall.allowStale, true);
  initialListCall.reject(new ApiError({ code: 404 }));
  (await expectCall('list')).reject(new ApiError({ code: 404 }));
  const finalListCall = await expectCall('list');
  assert.deepEqual([reflector.isNotServed, reflector.hasSynced, replaceCalls], [true, false, [[]]]);
  finalListCall.resolve('1');
  await expectCall('watch');
  assert.equal(reflector.isNotServed, false);
});

test('sets the watch timeoutSeconds below maxIdleMs', async (context) => {
  const { timeoutSeconds } = (await startSyncedReflector(context)).watchCall;
  assert.ok(timeoutSeconds >= 15 && timeoutSeconds <= 20);
});

test('aborts a watch that is idle for maxIdleMs', async (context) => {
  const { reflector, expectCall } = await startSyncedReflector(context, 300);
  await expectCall('getLatestResourceVersion');
  assert.deepEqual([reflector.isFresh, reflector.lastErrorMessage], [false, 'no data received for 300 ms']);
});

test('treats a watch that closes immediately as a failure', async (context) => {
  const { reflector, expectCall, watchCall } = await startSyncedReflector(context);
  watchCall.resolve();
  await expectCall('getLatestResourceVersion');
  assert.equal(reflector.lastErrorMessage, 'the watch closed within 500 ms');
});
