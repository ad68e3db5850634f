import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { waitUntil } from '../../testenv/processes.js';
import { runCli } from '../../testenv/webhook.js';
import { assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { CAPT_HEADERS } from '../support/capt-controller.js';
import { checkContent } from '../support/check.js';
import {
  createApply,
  createCaptCluster,
  createCaptControlPlane,
  createCaptMachine,
  createCaptMachineDeployment,
  createClusterApiDeployment,
  createMachineTemplate,
  createTemplateWithVariable,
  createWorkspaceTemplate,
  IMPLIED_TEMPLATE_NAMES,
} from '../support/fixtures.js';
import { getObjectPath } from '../support/requests.js';

const controlPlane = await startControlPlane();
const webhook = await startRegisteredWebhook(controlPlane);
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

const getWarnings = (response, status = 200) => assertStatus(response, status).headers.warning ?? '';
const DRY_RUN = { query: '?dryRun=All' };

/** Creates a WorkspaceTemplateApply and sets `status.applied`, as CAPT does after creating the Workspace. */
async function createAppliedApply(object) {
  await controlPlane.create(object);
  assertStatus(await controlPlane.patch(object, { status: { applied: true } }, '/status'), 200);
  return object;
}

test('denies a CAPTCluster whose Workspace name is in use in another namespace, without disclosing that namespace', async () => {
  const namespace = await controlPlane.createNamespace();
  const otherNamespace = await controlPlane.createNamespace();
  const conflictingApply = await createAppliedApply(createApply(otherNamespace, 'prod-vpc'));
  const { body } = await waitUntil('the denial', async () => {
    const response = await controlPlane.tryCreate(createCaptCluster(namespace, 'prod'), DRY_RUN);
    return response.status === 422 && response;
  });
  assert.match(
    body.message,
    /Workspace "prod-vpc" is already owned by a WorkspaceTemplateApply in another namespace/,
  );
  assert.ok(!JSON.stringify(body).includes(otherNamespace));
  assert.deepEqual(
    (await checkContent([createCaptCluster(namespace, 'prod')], '--kubeconfig', controlPlane.kubeconfig))
      .rules,
    ['workspace-taken'],
  );

  const renamedCluster = createCaptCluster(namespace, 'prod', { workspaceTemplateApplyName: 'ours-vpc' });
  assert.equal(getWarnings(await controlPlane.tryCreate(renamedCluster, DRY_RUN), 201), '');
  assert.equal(
    getWarnings(await controlPlane.tryCreate(createCaptCluster(otherNamespace, 'prod'), DRY_RUN), 201),
    '',
  );
  await controlPlane.tryDelete(conflictingApply);
  assert.equal(
    getWarnings(await controlPlane.tryCreate(createCaptCluster(namespace, 'prod'), DRY_RUN), 201),
    '',
  );
});

test('warns about an UPDATE that CAPT ignores, with the field paths and without the values', async () => {
  const namespace = await controlPlane.createNamespace(['nodes', 'other', ...IMPLIED_TEMPLATE_NAMES]);
  const applyPatch = { spec: { variables: { size: 'secret-value' }, templateRef: { name: 'other' } } };
  await controlPlane.create(createApply(namespace, 'pending'));
  assert.equal(getWarnings(await controlPlane.patch(createApply(namespace, 'pending'), applyPatch)), '');
  const applyWarnings = getWarnings(
    await controlPlane.patch(await createAppliedApply(createApply(namespace, 'done')), applyPatch),
  );
  assert.match(applyWarnings, /will ignore this update of spec.templateRef, spec.variables\[size\]/);
  assert.doesNotMatch(applyWarnings, /secret-value/);

  await controlPlane.create(createCaptControlPlane(namespace, 'eks'));
  assert.match(
    getWarnings(
      await controlPlane.patch(createCaptControlPlane(namespace, 'eks'), { spec: { version: '1.32' } }),
    ),
    /ignore this update of spec.version/,
  );

  const modulePatch = { spec: { template: { spec: { forProvider: { module: 'secret-text' } } } } };
  assert.equal(
    getWarnings(await controlPlane.patch(createWorkspaceTemplate(namespace, 'nodes'), modulePatch)),
    '',
  );
  const templateWarnings = await waitUntil('the warning', async () =>
    getWarnings(
      await controlPlane.patch(createWorkspaceTemplate(namespace, 'other'), modulePatch, '?dryRun=All'),
    ),
  );
  assert.match(templateWarnings, /created 1 Workspace from this template.*forProvider.module/);
  assert.doesNotMatch(templateWarnings + webhook.stdout, /secret-text/);

  const deployment = createCaptMachineDeployment(namespace, 'workers');
  await controlPlane.create(deployment);
  assert.match(getWarnings(await controlPlane.patch(deployment, { spec: { replicas: 3 } })), /kubectl scale/);
  const instanceTypePatch = { spec: { template: { spec: { instanceType: 'm5.large' } } } };
  assert.match(
    getWarnings(await controlPlane.patch(deployment, instanceTypePatch)),
    /RollingUpdate does nothing.*instanceType/,
  );
});

test('allows an invalid CREATE by a CAPT controller, and an UPDATE that leaves the error unchanged', async () => {
  const namespace = await controlPlane.createNamespace();
  const invalidMachine = createCaptMachine(namespace, 'bad', { instanceType: 'T3 Medium' });
  assertStatus(await controlPlane.tryCreate(invalidMachine), 422);
  assert.match(
    getWarnings(await controlPlane.tryCreate(invalidMachine, { headers: CAPT_HEADERS }), 201),
    /instanceType/,
  );
  assert.equal(
    getWarnings(await controlPlane.patch(invalidMachine, { spec: { labels: { pool: 'a' } } })),
    '',
  );
  assertStatus(await controlPlane.patch(invalidMachine, { spec: { instanceType: 'M5 Large' } }), 403);
});

test('does not disclose the content of a WorkspaceTemplate that the requester may not get', async () => {
  const namespace = await controlPlane.createNamespace();
  const otherNamespace = await controlPlane.createNamespace();
  await controlPlane.create(createTemplateWithVariable(otherNamespace, 'private', '${hidden_name}'));
  await controlPlane.grantAccess('tenant', namespace, ['create'], ['workspacetemplateapplies']);
  const object = createApply(namespace, 'peek', {
    templateRef: { name: 'private', namespace: otherNamespace },
  });
  assert.doesNotMatch(
    assertStatus(await controlPlane.tryCreate(object, { headers: { 'impersonate-user': 'tenant' } }), 403)
      .text,
    /hidden_name/,
  );
  assert.match(getWarnings(await controlPlane.tryCreate(object), 201), /hidden_name/);
});

test('denies the DELETE of an implied WorkspaceTemplate, and audit lists its referrers', async () => {
  const namespace = await controlPlane.createNamespace(['nodes', ...IMPLIED_TEMPLATE_NAMES]);
  const sharedNamespace = await controlPlane.createNamespace();
  const kubeconfigTemplate = createWorkspaceTemplate('default', IMPLIED_TEMPLATE_NAMES[0]);
  await controlPlane.create(
    kubeconfigTemplate,
    createCaptControlPlane(namespace, 'referrer', {
      workspaceTemplateRef: { name: 'nodes', namespace: sharedNamespace },
    }),
  );
  const { tree } = JSON.parse(
    (await runCli(['audit', '-n', namespace, '--kubeconfig', controlPlane.kubeconfig, '-o', 'json'])).stdout,
  );
  for (const name of ['nodes', 'spot-role-check', 'spot-role-create']) {
    assert.match(
      assertStatus(await controlPlane.tryDelete(createWorkspaceTemplate(namespace, name)), 403).body.message,
      /referrer/,
    );
    assert.equal(
      tree.find((node) => node.namespace === namespace && node.name === name).usedBy[0].name,
      'referrer',
    );
  }
  // CAPT 0.3 reads the kubeconfig template only from the namespace `default`.
  await waitUntil(
    'the denial',
    async () =>
      (await controlPlane.request('DELETE', `${getObjectPath(kubeconfigTemplate)}?dryRun=All`)).status ===
      403,
  );
  assertStatus(await controlPlane.tryDelete(createWorkspaceTemplate(sharedNamespace, 'nodes')), 403);
  assertStatus(
    await controlPlane.tryDelete(createWorkspaceTemplate(namespace, IMPLIED_TEMPLATE_NAMES[0])),
    200,
  );
});

test('warns about the DELETE of a CaptMachineTemplate that a MachinePool references', async () => {
  const namespace = await controlPlane.createNamespace();
  await controlPlane.create(
    createMachineTemplate(namespace, 'workers'),
    createClusterApiDeployment(namespace, 'pool', 'workers', { kind: 'MachinePool' }),
  );
  assert.match(
    getWarnings(await controlPlane.tryDelete(createMachineTemplate(namespace, 'workers'))),
    /MachinePool/,
  );
});
