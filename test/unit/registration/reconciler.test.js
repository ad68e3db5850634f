import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ApiError } from '../../../src/kube/api-error.ts';
import { WebhookConfigReconciler } from '../../../src/registration/reconciler.ts';
import { waitUntil } from '../../../testenv/processes.js';
import { createClusterWithWebhook, createFakeCluster, runInBackground } from '../../support/fake-cluster.js';

const BASE_PATH = '/validate-infrastructure-cluster-x-k8s-io-v1beta1-workspacetemplate';
const INITIAL_SECRET_PATH = `${BASE_PATH}/${'a'.repeat(32)}`;
const ROTATED_SECRET_PATH = `${BASE_PATH}/${'b'.repeat(32)}`;
const BASE_URL = `https://hooks.example/clusters/eu${BASE_PATH}`;
const OPT_IN_ANNOTATIONS = { 'capt-webhook/secret-paths': 'true' };
const HOUR_MS = 3_600_000;

/** The simulated Secret always contains the CA bundle `ca`; `caBundle` is the replica's in-memory copy. */
function startReconciler(context, cluster, { caBundle = 'ca', ...timingOverrides } = {}) {
  const timing = { overlapMs: HOUR_MS, minBackoffMs: 0, maxBackoffMs: 0, ...timingOverrides };
  const reconciler = new WebhookConfigReconciler(cluster, async () => 'ca', timing);
  runInBackground(context, (signal) => reconciler.run(signal));
  reconciler.setCaBundle(caBundle);
  return reconciler;
}

async function waitUntilReady(reconciler) {
  await waitUntil('readiness', () => reconciler.notReadyReason === undefined);
  return reconciler;
}

const countPatches = ({ requests }) => requests.filter((method) => method === 'PATCH').length;
const createClientConfig = (path = INITIAL_SECRET_PATH) => ({ caBundle: btoa('ca'), service: { path } });

for (const [initialClientConfig, annotations, expectedAddress] of [
  [{ service: {} }, {}, `${BASE_PATH}/SEGMENT`],
  [{ service: { path: INITIAL_SECRET_PATH } }, {}, `${BASE_PATH}/SEGMENT`],
  [{ service: { path: `/${'a'.repeat(32)}` } }, {}, `${BASE_PATH}/SEGMENT`],
  [{ service: { path: BASE_PATH } }, {}, BASE_PATH],
  [{ service: { path: BASE_PATH } }, OPT_IN_ANNOTATIONS, `${BASE_PATH}/SEGMENT`],
  [{ url: BASE_URL }, {}, BASE_URL],
  [{ url: BASE_URL }, OPT_IN_ANNOTATIONS, `${BASE_URL}/SEGMENT`],
]) {
  test(`reconciles ${JSON.stringify([initialClientConfig, annotations])} to ${expectedAddress} in one PATCH`, async (context) => {
    const clientConfig = structuredClone(initialClientConfig);
    const cluster = createClusterWithWebhook(clientConfig, annotations);
    const { authenticator } = await waitUntilReady(startReconciler(context, cluster));
    const address = clientConfig.url ?? clientConfig.service.path;
    assert.equal(address.replace(/(?!a{32})[0-9a-f]{32}$/, 'SEGMENT'), expectedAddress);
    assert.deepEqual([atob(clientConfig.caBundle), countPatches(cluster)], ['ca', 1]);
    assert.ok(authenticator.isRegisteredPath(address.replace('https://hooks.example', '')));
  });
}

test('rotates the path at startup, on the first call and after a failed call, and accepts old paths during overlapMs', async (context) => {
  const clientConfig = createClientConfig();
  const cluster = createClusterWithWebhook(clientConfig);
  const reconciler = await waitUntilReady(startReconciler(context, cluster));
  assert.equal(countPatches(cluster), 1);
  reconciler.recordCall();
  await waitUntil('the second rotation', () => countPatches(cluster) === 2);
  const exposedPath = clientConfig.service.path;
  reconciler.recordCall();
  reconciler.recordFailedCall(INITIAL_SECRET_PATH);
  reconciler.recordFailedCall(exposedPath);
  await waitUntil('the third rotation', () => clientConfig.service.path !== exposedPath);
  assert.equal(countPatches(cluster), 3);
  for (const path of [INITIAL_SECRET_PATH, exposedPath, clientConfig.service.path]) {
    assert.ok(reconciler.authenticator.isRegisteredPath(path));
  }
});

test('backs off exponentially between rotations', async (context) => {
  const clientConfig = createClientConfig();
  const cluster = createClusterWithWebhook(clientConfig);
  const startTime = performance.now();
  const reconciler = startReconciler(context, cluster, { minBackoffMs: 20, maxBackoffMs: HOUR_MS });
  await waitUntil('five rotations', () => {
    reconciler.recordFailedCall(clientConfig.service.path);
    return countPatches(cluster) >= 5;
  });
  assert.ok(performance.now() - startTime >= 20 + 40 + 80 + 160);
});

test('keeps the path from a watch event while reads fail, and ignores a stale watch event', async (context) => {
  const clientConfig = createClientConfig();
  const cluster = createClusterWithWebhook(clientConfig);
  const { authenticator } = await waitUntilReady(startReconciler(context, cluster, { overlapMs: 1 }));
  const staleConfig = cluster.getConfig();
  const previousPath = clientConfig.service.path;
  cluster.failure = new ApiError({ code: 429 });
  cluster.updateClientConfig({ service: { path: ROTATED_SECRET_PATH } });
  cluster.emitUpdate(cluster.getConfig());
  cluster.emitUpdate(staleConfig);
  await waitUntil('the previous path to expire', () => !authenticator.isRegisteredPath(previousPath));
  assert.equal(authenticator.isRegisteredPath(ROTATED_SECRET_PATH), true);
  assert.equal(await authenticator.authenticatePath(previousPath), 'unknown');
});

test('rereads the configuration for an unrecognized path, and coalesces the reads of concurrent requests', async (context) => {
  const cluster = createClusterWithWebhook(createClientConfig());
  const { authenticator } = await waitUntilReady(startReconciler(context, cluster));
  cluster.updateClientConfig({ service: { path: ROTATED_SECRET_PATH } });
  assert.equal(authenticator.isRegisteredPath(ROTATED_SECRET_PATH), false);
  cluster.requests.length = 0;
  const pathStatuses = await Promise.all(
    Array.from({ length: 100 }, () => authenticator.authenticatePath(ROTATED_SECRET_PATH)),
  );
  assert.deepEqual(new Set(pathStatuses), new Set(['registered']));
  assert.ok(cluster.requests.length <= 6);
  assert.equal(await authenticator.authenticatePath(BASE_PATH), 'unregistered');
});

test('becomes ready and accepts no path if no webhook configuration exists', async (context) => {
  const { authenticator } = await waitUntilReady(startReconciler(context, createFakeCluster()));
  assert.equal(authenticator.isRegisteredPath(BASE_PATH), false);
});

test('restores an overwritten caBundle', async (context) => {
  const clientConfig = { service: { path: BASE_PATH } };
  const cluster = createClusterWithWebhook(clientConfig);
  const reconciler = startReconciler(context, cluster);
  assert.equal(reconciler.getPublishedDurationMs('ca'), 0);
  await waitUntilReady(reconciler);
  assert.ok(reconciler.getPublishedDurationMs('ca') > 0);
  assert.equal(reconciler.getPublishedDurationMs('other'), 0);
  cluster.updateClientConfig({ caBundle: '' });
  cluster.emitUpdate(cluster.getConfig());
  await waitUntil('caBundle to be restored', () => clientConfig.caBundle === btoa('ca'));
  assert.equal(countPatches(cluster), 2);
});

test('does not overwrite caBundle with a stale in-memory bundle', async (context) => {
  const cluster = createClusterWithWebhook(createClientConfig(BASE_PATH));
  await waitUntilReady(startReconciler(context, cluster, { caBundle: 'old' }));
  assert.equal(countPatches(cluster), 0);
});

test('reports a PATCH error in notReadyReason, with the secret segment redacted, until a PATCH succeeds', async (context) => {
  const cluster = createClusterWithWebhook({ service: {} });
  const { requestJson } = cluster.client;
  cluster.client.requestJson = (request) =>
    request.method
      ? Promise.reject(new ApiError({ code: 422, message: JSON.stringify(request.body) }))
      : requestJson(request);
  const reconciler = startReconciler(context, cluster);
  await waitUntil('the PATCH error', () => /422/.test(reconciler.notReadyReason));
  assert.doesNotMatch(reconciler.notReadyReason, /[0-9a-f]{32}/);
  cluster.client.requestJson = requestJson;
  await waitUntilReady(reconciler);
});
