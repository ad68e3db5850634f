import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { getResourceByKind } from '../../testenv/crds.js';
import { assertExitCode, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { buildFluxDriver, reconcileWithFlux } from '../support/clients.js';
import {
  createBareMachineTemplate,
  createReferrer,
  createVersionedMachineTemplate,
  createWorkspaceTemplate,
  getNodeFields,
  withParentTemplate,
  withTemplateRef,
} from '../support/fixtures.js';

await buildFluxDriver();

for (const captVersion of ['0.3', '0.4']) {
  const controlPlane = await startControlPlane({ capt: captVersion });
  const webhook = await startRegisteredWebhook(controlPlane);
  after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

  const createApplySet = (namespace, suffix = '', fields = {}) => [
    createWorkspaceTemplate(namespace, `nodes${suffix}`),
    createVersionedMachineTemplate(captVersion, namespace, `base${suffix}`, {
      ...withTemplateRef(`nodes${suffix}`),
      ...fields,
    }),
    createBareMachineTemplate(
      namespace,
      `child${suffix}`,
      { labels: { own: 'yes' }, ...fields },
      withParentTemplate(`base${suffix}`),
    ),
    createReferrer(getResourceByKind('WorkspaceTemplateApply'), namespace, 'net', { name: `nodes${suffix}` }),
  ];
  const assertReconcileSucceeds = async (objects, options) =>
    assertExitCode(await reconcileWithFlux(controlPlane, objects, options), 0);
  const assertReconcileFails = async (expectedError, objects, options) =>
    assert.match(
      assertExitCode(await reconcileWithFlux(controlPlane, objects, options), 1).stderr,
      expectedError,
    );

  test(`CAPT ${captVersion}: Flux creates, rotates and prunes a WorkspaceTemplate and its referrers`, async () => {
    const namespace = await controlPlane.createNamespace([]);
    const objects = createApplySet(namespace);
    await assertReconcileSucceeds(objects);
    const childTemplate = await controlPlane.get(objects[2]);
    assert.deepEqual(getNodeFields(childTemplate).workspaceTemplateRef, { name: 'nodes', namespace });
    await assertReconcileSucceeds(objects);
    assert.equal((await controlPlane.get(childTemplate)).metadata.generation, 1);

    const rotatedObjects = createApplySet(namespace, '-v2');
    await assertReconcileSucceeds(rotatedObjects, { previous: objects });
    assert.deepEqual(await controlPlane.listTemplateNames(namespace), ['nodes-v2', 'base-v2', 'child-v2']);
    await assertReconcileSucceeds([], { previous: rotatedObjects });
    assert.deepEqual(await controlPlane.listTemplateNames(namespace), []);
  });

  test(`CAPT ${captVersion}: Flux with force deletes nothing if a parent and a child template change`, async () => {
    const namespace = await controlPlane.createNamespace([]);
    const objects = createApplySet(namespace);
    await assertReconcileSucceeds(objects);
    const getUids = () =>
      Promise.all(objects.map(async (object) => (await controlPlane.get(object)).metadata.uid));
    const originalUids = await getUids();
    for (const instanceType of ['m5.large', 'is immutable']) {
      const changedObjects = createApplySet(namespace, '', { instanceType });
      await assertReconcileFails(/Forbidden.*field cannot be changed/s, changedObjects, { force: true });
      assert.deepEqual(await getUids(), originalUids);
    }
  });

  test(`CAPT ${captVersion}: denies an invalid child template, and a child that sorts before its parent`, async () => {
    const namespace = await controlPlane.createNamespace([]);
    const [workspaceTemplate, parentTemplate] = createApplySet(namespace);
    const invalidChild = createBareMachineTemplate(
      namespace,
      'child',
      { labels: { a: '' } },
      withParentTemplate('base'),
    );
    await assertReconcileFails(/apply failed.*empty label value/s, [
      workspaceTemplate,
      parentTemplate,
      invalidChild,
    ]);
    await assertReconcileFails(/a name that sorts before.*dependsOn/, [
      workspaceTemplate,
      createBareMachineTemplate(namespace, 'gpu', {}, withParentTemplate('standard')),
      createVersionedMachineTemplate(captVersion, namespace, 'standard'),
    ]);
  });

  test(`CAPT ${captVersion}: denies pruning a WorkspaceTemplate with a referrer in another Kustomization`, async () => {
    const namespace = await controlPlane.createNamespace([]);
    const objects = createApplySet(namespace);
    await assertReconcileSucceeds(objects);
    await assertReconcileSucceeds([createVersionedMachineTemplate(captVersion, namespace, 'guest')], {
      name: 'other',
    });
    await assertReconcileFails(/used by CaptMachineTemplate "guest";/, [], { previous: objects });
    assert.deepEqual(await controlPlane.listTemplateNames(namespace), ['nodes', 'guest']);
  });
}
