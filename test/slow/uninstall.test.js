import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import pLimit from 'p-limit';
import { waitUntil } from '../../testenv/processes.js';
import { assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { FaultProxy } from '../support/fault-proxy.js';
import { createApply, createMachineTemplate, createWorkspaceTemplate } from '../support/fixtures.js';
import { CONTAINER_OPTIONS } from '../support/installation.js';
import { runUnderWriteLoad } from '../support/write-load.js';

const controlPlane = await startControlPlane();
after(() => controlPlane.stop());

test('handles 1,000 concurrent deletes with 10,000 WorkspaceTemplateApplies without a LIST or a failed write', async (context) => {
  const namespace = await controlPlane.createNamespace();
  const unusedTemplates = Array.from({ length: 1000 }, (_, index) =>
    createWorkspaceTemplate(namespace, `unused-${index}`),
  );
  const applies = Array.from({ length: 10_000 }, (_, index) => createApply(namespace, `apply-${index}`));
  await pLimit(16).map([...unusedTemplates, ...applies], (object) => controlPlane.create(object));
  const proxy = await FaultProxy.start(controlPlane);
  const webhook = await startRegisteredWebhook(controlPlane, { server: proxy.url, ...CONTAINER_OPTIONS });
  context.after(() => webhook.stop().then(() => proxy.stop()));
  await waitUntil(
    'the cache to sync',
    async () => (await webhook.getMetricValue('cache_objects', '"workspacetemplateapplies"')) === 10_000,
  );
  // The background scanner lists WorkspaceTemplateApplies once. Only its later pages may overlap the deletes.
  const getFirstPageRequests = () =>
    proxy.requests.filter((requestLine) => requestLine.endsWith('applies?limit=500'));
  await waitUntil('the background scan to start', () => getFirstPageRequests().length > 0, {
    timeoutMs: 120_000,
  });

  proxy.requests.length = 0;
  await runUnderWriteLoad(
    controlPlane,
    namespace,
    async () => {
      const referencedTemplate = createWorkspaceTemplate(namespace, 'nodes');
      const deletionTargets = unusedTemplates.flatMap((template, index) =>
        index % 100 === 0 ? [template, referencedTemplate] : [template],
      );
      const responses = await Promise.all(
        deletionTargets.map((template) => controlPlane.tryDelete(template)),
      );
      for (const [index, response] of responses.entries()) {
        assertStatus(response, deletionTargets[index] === referencedTemplate ? 403 : 200);
      }
    },
    { concurrency: 1 },
  );
  assert.deepEqual(getFirstPageRequests(), []);
  await controlPlane.create(createMachineTemplate(namespace, 'afterwards'));
});
