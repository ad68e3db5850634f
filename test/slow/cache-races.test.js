import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import pLimit from 'p-limit';
import { WORKSPACE_TEMPLATES } from '../../src/readers/cache-entries.ts';
import { ClusterCache } from '../../src/readers/cluster-cache.ts';
import { waitUntil } from '../../testenv/processes.js';
import { startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { startClusterBehindProxy, startWebhookBehindProxy } from '../support/behind-proxy.js';
import { respondWithStatus } from '../support/fault-proxy.js';
import { createMachineTemplate, createWorkspaceTemplate, withTemplateRef } from '../support/fixtures.js';

const WORKSPACE_TEMPLATES_PATH = '/apis/infrastructure.cluster.x-k8s.io/v1beta1/workspacetemplates';
const CLIENT_COUNT = 16;

const controlPlane = await startControlPlane({
  kinds: ['WorkspaceTemplate', 'CaptMachineTemplate', 'MachineSet'],
});
after(() => controlPlane.stop());
controlPlane.serviceAccountToken = await controlPlane.installServiceAccount();

const runConcurrently = (taskCount, runTask) =>
  pLimit(CLIENT_COUNT).map(Array(taskCount).keys(), (index) => runTask(index));

for (const watchDelayMs of [0, 200]) {
  test(`allows 1,000 CaptMachineTemplates created immediately after their WorkspaceTemplates, with a watch delay of ${watchDelayMs} ms`, async (context) => {
    const namespace = await controlPlane.createNamespace([]);
    const { proxy } = await startWebhookBehindProxy(controlPlane, context, {}, startRegisteredWebhook);
    proxy.watchDelayMs = watchDelayMs;
    await runConcurrently(1000, (index) => {
      const name = `pair-${index}`;
      return controlPlane.create(
        createWorkspaceTemplate(namespace, name),
        createMachineTemplate(namespace, name, withTemplateRef(name)),
      );
    });
  });
}

test('after 200 dropped connections, each resource has one watch and the store matches a LIST', async (context) => {
  const namespace = await controlPlane.createNamespace([]);
  // With 520 objects, a relist needs more than one page.
  await runConcurrently(520, (index) =>
    controlPlane.create(createWorkspaceTemplate(namespace, `bulk-${index}`)),
  );
  const { proxy, cluster } = await startClusterBehindProxy(controlPlane, context);
  const { templateInformer } = new ClusterCache(cluster);
  assert.equal(cluster.cache.getInformer(WORKSPACE_TEMPLATES), templateInformer);
  const listWatchedResources = () =>
    Array.from(proxy.watches.values(), (url) => /(\w+)\?/.exec(url)[1]).toSorted();
  const waitForWatches = () =>
    waitUntil(
      'one watch per resource',
      () => listWatchedResources().join() === 'captmachinetemplates,machinesets,workspacetemplates',
      { intervalMs: 2 },
    );
  let shouldExpireWatch = false;
  proxy.intercept = ({ url }, response) => {
    if (!shouldExpireWatch || !url.includes('/workspacetemplates?watch')) return false;
    shouldExpireWatch = false;
    return respondWithStatus(response, 410);
  };
  for (let iteration = 0; iteration < 200; iteration++) {
    await waitForWatches();
    proxy.dropWatches();
    if (iteration % 50 === 25) shouldExpireWatch = true;
    await controlPlane.create(createWorkspaceTemplate(namespace, `churn-${iteration}`));
    if (iteration % 3 === 2) {
      await controlPlane.tryDelete(createWorkspaceTemplate(namespace, `churn-${iteration - 1}`));
    }
  }
  await waitForWatches();

  const formatVersions = (entries) =>
    Array.from(entries, ({ uid, resourceVersion }) => uid + resourceVersion)
      .toSorted()
      .join();
  const { items } = (await controlPlane.request('GET', WORKSPACE_TEMPLATES_PATH)).body;
  const expectedVersions = formatVersions(items.map(({ metadata }) => metadata));
  await waitUntil(
    'the store to match the LIST response',
    () => formatVersions(templateInformer.store.values()) === expectedVersions,
  );
  assert.ok(proxy.requests.some((requestLine) => requestLine.includes('continue=')));
});
