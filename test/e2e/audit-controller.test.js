import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { waitUntil } from '../../testenv/processes.js';
import { startControlPlane, startServiceAccountWebhook } from '../support/api.js';
import { createTempFile } from '../support/files.js';
import { createMachineTemplate, createWorkspaceTemplate, withTemplateRef } from '../support/fixtures.js';
import { seedUnvalidatedObjects } from '../support/unvalidated-objects.js';

// No webhook is registered, so the API server stores invalid objects.
const controlPlane = await startControlPlane();
after(() => controlPlane.stop());

const waitForEvents = (namespace, name, expectedEvents) =>
  waitUntil(`the Events [${expectedEvents.join(', ')}]`, async () => {
    assert.deepEqual(await controlPlane.listEvents(namespace, name), expectedEvents);
    return true;
  });

test('counts stored CaptMachineTemplates, and does not repeat an Event after a restart', async () => {
  const { namespace, otherNamespace } = await seedUnvalidatedObjects(controlPlane);
  for (const sentinelName of ['first-run', 'second-run']) {
    const webhook = await startServiceAccountWebhook(controlPlane, { args: ['--dangling-grace=0s'] });
    await waitUntil('the machine_templates gauges', async () => {
      const gaugeValues = await Promise.all(
        ['in_use', 'unused', 'dangling', 'invalid'].map((state) =>
          webhook.getMetricValue('machine_templates', state),
        ),
      );
      assert.deepEqual(gaugeValues, [1, 3, 1, 1]);
      return true;
    });
    // The work queue is FIFO, so the sentinel's Event implies that all older objects have been reconciled.
    const sentinel = createMachineTemplate(otherNamespace, sentinelName, withTemplateRef('gone'));
    await controlPlane.create(sentinel);
    await waitForEvents(otherNamespace, sentinelName, ['Warning DanglingReference']);
    await controlPlane.tryDelete(sentinel);
    await webhook.stop();
  }
  assert.deepEqual(await controlPlane.listEvents(namespace, 'orphan'), ['Warning DanglingReference']);
  assert.deepEqual(await controlPlane.listEvents(namespace, 'workers-v2'), ['Warning InvalidSpec']);
  assert.deepEqual(await controlPlane.listEvents(namespace, 'workers'), []);
  assert.match(
    (await controlPlane.kubectl(['describe', 'captmachinetemplate', 'orphan', '-n', namespace])).stdout,
    /Warning\s+DanglingReference .*"gone" not found/,
  );
});

test('records an Event when a condition starts and when it ends', async (context) => {
  const namespace = await controlPlane.createNamespace();
  const workspaceTemplate = createWorkspaceTemplate(namespace, 'nodes');
  const machineTemplate = createMachineTemplate(namespace, 'workers', { instanceType: 't3.medium' });
  await controlPlane.create(machineTemplate);
  const policyFile = createTempFile('');
  const webhook = await startServiceAccountWebhook(controlPlane, {
    args: ['--config', policyFile, '--dangling-grace=0s'],
  });
  context.after(() => webhook.stop());
  const patchNodeFields = (fields) =>
    controlPlane.patch(machineTemplate, { spec: { template: { spec: fields } } });
  const steps = [
    [() => controlPlane.tryDelete(workspaceTemplate), 'Warning DanglingReference'],
    // An explicit default namespace and an empty map leave the spec semantically equal.
    [() => patchNodeFields({ ...withTemplateRef('nodes', namespace), labels: {} })],
    [() => controlPlane.create(workspaceTemplate), 'Normal ReferenceResolved'],
    [() => patchNodeFields({ instanceType: 'm5.large' }), 'Warning SpecChanged'],
    [() => patchNodeFields({ instanceType: 't3.medium' }), 'Normal SpecRestored'],
    [
      () => writeFileSync(policyFile, 'validations: [{name: deny-all, expression: "false"}]'),
      'Warning InvalidSpec',
    ],
    [() => writeFileSync(policyFile, '{}'), 'Normal SpecValid'],
    [() => controlPlane.tryDelete(workspaceTemplate), 'Warning DanglingReference'],
  ];
  const expectedEvents = [];
  for (const [runStep, expectedEvent] of steps) {
    await runStep();
    if (expectedEvent) expectedEvents.push(expectedEvent);
    await waitForEvents(namespace, 'workers', expectedEvents);
  }
});
