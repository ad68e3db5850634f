import assert from 'node:assert/strict';
import { chmodSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { WORKSPACE_TEMPLATE } from '../../src/capt/kinds.ts';
import { WORKSPACE_TEMPLATES } from '../../src/readers/cache-entries.ts';
import { waitUntil } from '../../testenv/processes.js';
import { runCli, startWebhook } from '../../testenv/webhook.js';
import {
  addWebhookHelpers,
  assertExitCode,
  assertStatus,
  startControlPlane,
  startServiceAccountWebhook,
} from '../support/api.js';
import { startClusterBehindProxy, startWebhookBehindProxy } from '../support/behind-proxy.js';
import { FaultProxy, respondWithStatus } from '../support/fault-proxy.js';
import { createTempFile } from '../support/files.js';
import { createMachineTemplate, createWorkspaceTemplate, withTemplateRef } from '../support/fixtures.js';
import { createAdmissionReview, VALIDATE_PATH } from '../support/requests.js';

const WORKSPACE_TEMPLATES_PATH = '/apis/infrastructure.cluster.x-k8s.io/v1beta1/workspacetemplates';

const controlPlane = await startControlPlane({
  kinds: ['WorkspaceTemplate', 'CaptMachineTemplate', 'MachineSet'],
});
after(() => controlPlane.stop());
controlPlane.serviceAccountToken = await controlPlane.installServiceAccount();

/** Validates a CaptMachineTemplate that references `templateName`. Returns the denial's code, or 200. */
async function getAdmissionCode(webhook, namespace, templateName) {
  const machineTemplate = createMachineTemplate(namespace, 'a', withTemplateRef(templateName));
  const { status } = await webhook.sendAdmissionRequest(machineTemplate);
  return status?.code ?? 200;
}

const waitForCacheMetric = (webhook, metricName, expectedValue, resource = 'workspacetemplates') =>
  waitUntil(
    `${metricName} of ${resource} to be ${expectedValue}`,
    async () => (await webhook.getMetricValue(metricName, `"${resource}"`)) === expectedValue,
  );

/**
 * Asserts that the WorkspaceTemplate informer receives watch events. A hit in a fresh cache needs no live
 * read, so only a watch event can cause the denial after the DELETE.
 */
async function assertCacheRecovers(webhook) {
  await waitForCacheMetric(webhook, 'cache_current', 1);
  const namespace = await controlPlane.createNamespace();
  const templateCount = (await controlPlane.request('GET', WORKSPACE_TEMPLATES_PATH)).body.items.length;
  await waitForCacheMetric(webhook, 'cache_objects', templateCount);
  assert.equal(await getAdmissionCode(webhook, namespace, 'nodes'), 200);
  assertStatus(await controlPlane.tryDelete(createWorkspaceTemplate(namespace, 'nodes')), 200);
  await waitUntil(
    'the denial of the dangling reference',
    async () => (await getAdmissionCode(webhook, namespace, 'nodes')) === 422,
  );
}

test('is live without the WorkspaceTemplate CRD, and becomes ready when the CRD is installed', async (context) => {
  const crdNames = ['workspacetemplates.infrastructure.cluster.x-k8s.io', 'machinesets.cluster.x-k8s.io'];
  await controlPlane.kubectl(['delete', 'crd', ...crdNames], undefined, { throwOnError: true });
  const { webhook } = await startWebhookBehindProxy(controlPlane, context, { waitForReady: false });
  await waitUntil('/readyz to report the missing CRD', async () =>
    /cache-workspacetemplates failed: .*CRD is not installed/.test((await webhook.sendProbe('/readyz')).text),
  );
  assertStatus(await webhook.sendProbe('/healthz'), 200);
  await controlPlane.installCrds(['WorkspaceTemplate']);
  await webhook.waitUntilReady();
  await assertCacheRecovers(webhook);
  await controlPlane.installCrds(['MachineSet']);
  await waitForCacheMetric(webhook, 'cache_synced', 1, 'machinesets');
});

test('becomes ready when its RBAC permissions are granted after startup', async (context) => {
  const serviceAccount = { name: 'unbound', namespace: 'default' };
  await controlPlane.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: serviceAccount });
  const kubeconfig = controlPlane.writeKubeconfig({
    user: { token: await controlPlane.createToken(serviceAccount.namespace, serviceAccount.name) },
  });
  const webhook = addWebhookHelpers(await startWebhook({ kubeconfig, waitForReady: false }));
  context.after(() => webhook.stop());
  await waitUntil('/readyz to report the 403', async () =>
    /403.*forbidden/.test((await webhook.sendProbe('/readyz')).text),
  );
  await controlPlane.apply({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRoleBinding',
    metadata: { name: 'delayed-binding' },
    roleRef: { kind: 'ClusterRole', name: 'capt-webhook' },
    subjects: [{ kind: 'ServiceAccount', ...serviceAccount }],
  });
  await webhook.waitUntilReady();
  await assertCacheRecovers(webhook);
});

for (const tokenSource of ['token file', 'exec plugin']) {
  test(`reloads a rotated token from the ${tokenSource}`, async (context) => {
    const proxy = await FaultProxy.start(controlPlane);
    const oldToken = await controlPlane.createToken('capt-webhook', 'capt-webhook');
    const tokenFile = createTempFile(`${oldToken}\n`);
    const pluginPath = createTempFile(`#!/bin/sh\necho '{"status": {"token": "'$(cat ${tokenFile})'"}}'`);
    chmodSync(pluginPath, 0o755);
    const user = tokenSource === 'token file' ? { tokenFile } : { exec: { command: pluginPath } };
    const webhook = addWebhookHelpers(
      await startWebhook({ kubeconfig: controlPlane.writeKubeconfig({ user, server: proxy.url }) }),
    );
    context.after(() => webhook.stop().then(() => proxy.stop()));

    // The API server caches a successful authentication for 10 s, so the proxy simulates the revocation.
    proxy.intercept = ({ headers }, response) =>
      headers.authorization.includes(oldToken) && respondWithStatus(response, 401);
    proxy.dropWatches();
    await waitForCacheMetric(webhook, 'cache_current', 0);
    assert.equal(await getAdmissionCode(webhook, 'default', 'absent'), 503);
    writeFileSync(tokenFile, `${controlPlane.serviceAccountToken}\n`);
    await assertCacheRecovers(webhook);
    assert.ok(!webhook.stdout.includes(oldToken));
  });
}

test('recovers from a connection that stays open but drops all traffic', async (context) => {
  const namespace = await controlPlane.createNamespace();
  const { proxy, webhook } = await startWebhookBehindProxy(controlPlane, context, {
    args: ['--cache-max-silence=2s'],
  });
  assert.equal(await getAdmissionCode(webhook, namespace, 'absent'), 422);
  await waitUntil('the WorkspaceTemplate watch', () =>
    proxy.watches.values().some((url) => url.startsWith(WORKSPACE_TEMPLATES_PATH)),
  );
  proxy.blackholeConnections();
  await controlPlane.tryDelete(createWorkspaceTemplate(namespace, 'nodes'));
  await waitUntil(
    'the denial of the dangling reference',
    async () => (await getAdmissionCode(webhook, namespace, 'nodes')) === 422,
    { timeoutMs: 45_000 },
  );
  await assertCacheRecovers(webhook);
});

test('aborts a live read within the request timeout, and treats a 404 without details as unknown', async (context) => {
  const { proxy, webhook } = await startWebhookBehindProxy(controlPlane, context);
  proxy.intercept = ({ url }, response) => {
    if (url.endsWith('/generic-404')) return respondWithStatus(response, 404);
    return url.endsWith('/no-response');
  };
  const { body } = await webhook.post(
    `${VALIDATE_PATH}?timeout=1s`,
    createAdmissionReview(createMachineTemplate('default', 'a', withTemplateRef('no-response'))),
    { signal: AbortSignal.timeout(5000) },
  );
  assert.match(body.response.status.message, /could not check .*request timed out/);
  assert.equal(await getAdmissionCode(webhook, 'default', 'generic-404'), 503);
});

test('stays ready during an API server restart, and relists when the resourceVersion has expired', async (context) => {
  const namespace = await controlPlane.createNamespace(['nodes', 'deleted']);
  const { proxy, webhook } = await startWebhookBehindProxy(controlPlane, context);
  proxy.intercept = (_request, response) => response.destroy();
  await controlPlane.apiServer.stop();
  await waitForCacheMetric(webhook, 'cache_current', 0);
  assertStatus(await webhook.sendProbe('/readyz'), 200);
  assert.equal(await getAdmissionCode(webhook, namespace, 'nodes'), 503);
  await controlPlane.startApiServer();
  await waitUntil(
    'the DELETE to succeed',
    async () => (await controlPlane.tryDelete(createWorkspaceTemplate(namespace, 'deleted'))).status === 200,
  );
  proxy.intercept = () => false;
  await assertCacheRecovers(webhook);
  assert.equal(await getAdmissionCode(webhook, namespace, 'deleted'), 422);
  await waitUntil('the 410 in the log', () =>
    webhook.getLogs().some(({ problem }) => /410: too old resource version/.test(problem)),
  );
});

test('resumes a watch after the Retry-After of a 429, and relists after a 410', async (context) => {
  const { proxy, cluster } = await startClusterBehindProxy(controlPlane, context);
  cluster.cache.getInformer(WORKSPACE_TEMPLATES);
  await waitUntil('the WorkspaceTemplate watch', () => proxy.watches.size === 1);
  const pendingFailures = [{ code: 429, headers: { 'retry-after': '1' } }, { code: 410 }];
  const requests = [];
  proxy.intercept = ({ url }, response) => {
    if (url.endsWith('limit=1')) return false;
    requests.push({ url, timestampMs: performance.now() });
    const failure = pendingFailures.shift();
    return failure !== undefined && respondWithStatus(response, failure.code, failure.headers);
  };
  proxy.dropWatches();
  await waitUntil('four requests', () => requests.length === 4);
  assert.deepEqual(
    requests.map(({ url }) => (url.includes('watch=true') ? 'watch' : 'list')),
    ['watch', 'watch', 'list', 'watch'],
  );
  assert.doesNotMatch(requests[2].url, /resourceVersion/);
  assert.ok(requests[1].timestampMs - requests[0].timestampMs >= 990);
});

test('retries a 429, or a 5xx with Retry-After, during a CREATE, a DELETE and an audit', async (context) => {
  const namespace = await controlPlane.createNamespace(['nodes', 'referenced']);
  const { proxy, webhook } = await startWebhookBehindProxy(controlPlane, context);
  context.after(proxy.pauseWatches());
  await controlPlane.create(
    createWorkspaceTemplate(namespace, 'uncached'),
    createMachineTemplate(namespace, 'workers', withTemplateRef('referenced')),
  );
  const deleteWebhookPath = VALIDATE_PATH.replace('captmachinetemplate', 'workspacetemplate');
  const kubeconfig = controlPlane.writeKubeconfig({ server: proxy.url });
  for (const { code, headers } of [
    { code: 429, headers: { 'retry-after': '0' } },
    { code: 429 },
    { code: 503, headers: { 'retry-after': '0' } },
  ]) {
    const failedUrls = new Set();
    proxy.intercept = ({ url }, response) => {
      if (failedUrls.has(url)) return false;
      failedUrls.add(url);
      return respondWithStatus(response, code, headers);
    };
    assert.equal(await getAdmissionCode(webhook, namespace, 'uncached'), 200);
    const deleteReview = createAdmissionReview(null, createWorkspaceTemplate(namespace, 'referenced'));
    assert.equal((await webhook.post(deleteWebhookPath, deleteReview)).body.response.allowed, false);
    assertExitCode(await runCli(['audit', '-n', namespace, '--kubeconfig', kubeconfig]), 0);
  }
});

test('after an etcd restore, evicts the cached objects that the backup does not contain', async (context) => {
  const dedicatedControlPlane = await startControlPlane({ kinds: ['WorkspaceTemplate'] });
  const webhook = await startServiceAccountWebhook(dedicatedControlPlane);
  context.after(() => Promise.all([webhook.stop(), dedicatedControlPlane.stop()]));
  const namespace = await dedicatedControlPlane.createNamespace();
  const restoreEtcd = await dedicatedControlPlane.backUpEtcd();
  // The API server's startup writes advance the restored etcd revision, which must stay below the cached revision.
  for (let index = 0; index < 200; index++) {
    await dedicatedControlPlane.create(createWorkspaceTemplate(namespace, `lost-${index}`));
  }
  await waitForCacheMetric(webhook, 'cache_objects', 201);
  await restoreEtcd();
  await waitForCacheMetric(webhook, 'cache_objects', 1);
  assert.equal(await getAdmissionCode(webhook, namespace, 'nodes'), 200);
  assert.equal(await getAdmissionCode(webhook, namespace, 'lost-1'), 422);
});

test('deduplicates live reads, limits connections, and does not share "absent" with a later caller', async (context) => {
  const namespace = await controlPlane.createNamespace();
  const { proxy, cluster } = await startClusterBehindProxy(controlPlane, context);
  const getTemplate = (name) => cluster.liveClient.get({ resource: WORKSPACE_TEMPLATE }, { namespace, name });
  await cluster.liveClient.discovery.findResource(WORKSPACE_TEMPLATE);
  proxy.requests.length = 0;
  await Promise.all(Array.from({ length: 50 }, () => getTemplate('nodes')));
  assert.equal(proxy.requests.length, 1);
  await Promise.all(Array.from({ length: 300 }, (_, index) => getTemplate(`absent-${index}`)));
  assert.ok(proxy.connectionCount <= 33, `${proxy.connectionCount} connections`);

  let pendingResponse;
  proxy.intercept = (_request, response) => {
    if (pendingResponse) return false;
    pendingResponse = response;
    return true;
  };
  const readBeforeCreate = getTemplate('new');
  await waitUntil('the first GET', () => pendingResponse !== undefined);
  await controlPlane.create(createWorkspaceTemplate(namespace, 'new'));
  const readAfterCreate = getTemplate('new');
  pendingResponse.writeHead(404).end(JSON.stringify({ details: { name: 'new' } }));
  assert.equal((await readBeforeCreate).state, 'absent');
  assert.equal((await readAfterCreate).state, 'found');
});
