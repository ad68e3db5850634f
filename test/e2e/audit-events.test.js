// Events for kinds other than CaptMachineTemplate, and the data that an Event must not disclose.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { waitUntil } from '../../testenv/processes.js';
import { startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { createAsCapt } from '../support/capt-controller.js';
import { createApply, createCaptControlPlane, createWorkspaceTemplate } from '../support/fixtures.js';

const controlPlane = await startControlPlane();
const webhook = await startRegisteredWebhook(controlPlane, { args: ['--dangling-grace=0s'] });
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

const waitForEvent = ({ metadata }, expectedEvent) =>
  waitUntil(`the Event ${expectedEvent}`, async () =>
    (await controlPlane.listEvents(metadata.namespace, metadata.name)).includes(expectedEvent),
  );
const getEventListJson = async (namespace) =>
  (await controlPlane.request('GET', `/api/v1/namespaces/${namespace}/events`)).text;

test('omits the content of a WorkspaceTemplate in a different namespace from an Event', async () => {
  const namespace = await controlPlane.createNamespace([]);
  const templateNamespace = await controlPlane.createNamespace([]);
  const apply = createApply(namespace, namespace, {
    templateRef: { name: 'shared', namespace: templateNamespace },
  });
  await controlPlane.create(
    apply,
    createWorkspaceTemplate(templateNamespace, 'shared', {}, 'a = ${private_flag}'),
  );
  await waitForEvent(apply, 'Warning InvalidSpec');
  assert.doesNotMatch(await getEventListJson(namespace), /private_flag/);
});

test('records Events for a dangling CAPTControlPlane and an invalid WorkspaceTemplate, without Terraform source', async () => {
  const namespace = await controlPlane.createNamespace([]);
  const danglingControlPlane = createCaptControlPlane(namespace, namespace);
  const invalidTemplate = createWorkspaceTemplate(namespace, 'invalid', {}, 'secret_word {');
  await controlPlane.create(danglingControlPlane);
  await createAsCapt(controlPlane, invalidTemplate);
  await waitForEvent(danglingControlPlane, 'Warning DanglingReference');
  await waitForEvent(invalidTemplate, 'Warning InvalidSpec');
  assert.doesNotMatch(webhook.stdout + (await getEventListJson(namespace)), /secret_word/);
});
