// The CAPT kinds other than CaptMachineTemplate that reference a WorkspaceTemplate.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { APPLY } from '../../src/capt/kinds.ts';
import { getNestedField } from '../../src/util/json.ts';
import { waitUntil } from '../../testenv/processes.js';
import { registerWebhook } from '../../testenv/webhook.js';
import {
  assertExitCode,
  assertStatus,
  startControlPlane,
  startRegisteredWebhook,
  startServiceAccountWebhook,
} from '../support/api.js';
import { FaultProxy } from '../support/fault-proxy.js';
import { createTempFile } from '../support/files.js';
import {
  createMachineTemplate,
  createReferrer,
  createWorkspaceTemplate,
  IMPLIED_TEMPLATE_NAMES,
  listRelatedKinds,
} from '../support/fixtures.js';

const controlPlane = await startControlPlane();
const proxy = await FaultProxy.start(controlPlane);
const webhook = await startRegisteredWebhook(controlPlane, { server: proxy.url });
after(() => Promise.all([webhook.stop(), controlPlane.stop()]).then(() => proxy.stop()));

const tryDeleteNodesTemplate = (namespace) =>
  controlPlane.tryDelete(createWorkspaceTemplate(namespace, 'nodes'));

for (const relatedKind of listRelatedKinds('0.3')) {
  test(`defaults a ${relatedKind.kind}'s reference, warns if the target is missing, and denies deleting the target`, async () => {
    const namespace = await controlPlane.createNamespace(['nodes', ...IMPLIED_TEMPLATE_NAMES]);
    await controlPlane.tryCreate(createWorkspaceTemplate('default', IMPLIED_TEMPLATE_NAMES[0]));
    const referrer = createReferrer(relatedKind, namespace, 'referrer', { name: 'nodes' });
    assert.equal(assertStatus(await controlPlane.tryCreate(referrer), 201).headers.warning, undefined);

    // The manifest omits the reference's namespace, so the UPDATE must restore the default.
    assertExitCode(await controlPlane.kubectl(['replace', '-f', '-'], referrer), 0);
    const templateRef = getNestedField(await controlPlane.get(referrer), relatedKind.templateRefPath);
    assert.deepEqual(templateRef, { name: 'nodes', namespace });

    const danglingReferrer = createReferrer(relatedKind, namespace, 'dangling', { name: 'absent' });
    assert.match(
      assertStatus(await controlPlane.tryCreate(danglingReferrer), 201).headers.warning,
      /not found/,
    );
    assert.match(
      assertStatus(await tryDeleteNodesTemplate(namespace), 403).text,
      new RegExp(`used by ${referrer.kind} `),
    );
  });
}

test('denies a missing reference if related-missing-reference is deny, and fails open during an outage', async (context) => {
  const strictWebhook = await startServiceAccountWebhook(controlPlane, {
    args: ['--config', createTempFile('rules: {related-missing-reference: deny}')],
  });
  context.after(() => strictWebhook.stop().then(() => registerWebhook(controlPlane, webhook)));
  await registerWebhook(controlPlane, strictWebhook);
  const namespace = await controlPlane.createNamespace();
  await controlPlane.create(createMachineTemplate(namespace, 'workers'));
  const danglingApply = createReferrer(APPLY, namespace, 'dangling', { name: 'absent' });
  await waitUntil(
    'the missing reference to be denied',
    async () => (await controlPlane.tryCreate(danglingApply, { query: '?dryRun=All' })).status === 422,
  );

  await strictWebhook.stop();
  await controlPlane.create(danglingApply);
  assertStatus(await tryDeleteNodesTemplate(namespace), 200);
});
