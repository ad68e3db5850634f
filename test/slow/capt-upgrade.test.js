import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ALL_CAPT_KINDS } from '../../src/capt/kinds.ts';
import { waitUntil } from '../../testenv/processes.js';
import { registerWebhook, runCli } from '../../testenv/webhook.js';
import {
  assertExitCode,
  assertStatus,
  startControlPlane,
  startRegisteredWebhook,
  startServiceAccountWebhook,
} from '../support/api.js';
import { createTempFile } from '../support/files.js';
import {
  createBareMachineTemplate,
  createReferrer,
  createVersionedMachineTemplate,
  createWorkspaceTemplate,
  getNodeFields,
  listRelatedKinds,
  toCaptVersion,
  withParentTemplate,
  withTemplateRef,
} from '../support/fixtures.js';

const KIND_NAMES = ALL_CAPT_KINDS.map(({ kind }) => kind);
const DRY_RUN = { query: '?dryRun=All' };

test('a running server follows CRD upgrades from CAPT 0.3 to 0.5, and the removal of v1beta1', async (context) => {
  const controlPlane = await startControlPlane({ kinds: KIND_NAMES });
  const policyFile = createTempFile('defaults: [{spec: {additionalTags: {Team: a}, tags: {Team: a}}}]');
  const webhook = await startRegisteredWebhook(controlPlane, {
    args: ['--config', policyFile, '--dangling-grace=0s'],
  });
  context.after(() => Promise.all([webhook.stop(), controlPlane.stop()]));
  const legacyNamespace = await controlPlane.createNamespace();
  const legacyTemplate = createVersionedMachineTemplate('0.3', legacyNamespace, 'legacy', {
    scaling: { minSize: 1, desiredSize: 1, maxSize: 2 },
  });
  await controlPlane.create(legacyTemplate);

  /** Of the policy's two default fields, the CRD of `captVersion` has `defaultedField` and lacks `prunedField`. */
  async function assertVersionSupported(captVersion, { defaultedField, prunedField }) {
    const namespace = await controlPlane.createNamespace([]);
    const workspaceTemplate = toCaptVersion(captVersion, createWorkspaceTemplate(namespace, 'nodes'));
    const machineTemplate = createVersionedMachineTemplate(captVersion, namespace, 'workers');
    await controlPlane.create(workspaceTemplate);
    await waitUntil(`the server to use the schema of CAPT ${captVersion}`, async () => {
      const { body, headers } = await controlPlane.tryCreate(machineTemplate, DRY_RUN);
      return (
        body.metadata.annotations['capt-webhook/filled'] === `["/${defaultedField}/Team"]` &&
        headers.warning.includes(`.${prunedField}: `)
      );
    });
    await waitUntil(`a warning about ${prunedField} in the log`, () =>
      webhook
        .getLogs()
        .some(({ level, field }) => level === 'warn' && field === `spec.template.spec.${prunedField}`),
    );
    const referrerKind = listRelatedKinds(captVersion).at(-2);
    const referrer = createReferrer(referrerKind, namespace, 'referrer', { name: 'nodes' }, captVersion);
    await controlPlane.create(referrer);
    assert.match(
      assertStatus(await controlPlane.tryDelete(workspaceTemplate), 403).body.message,
      new RegExp(`${referrer.kind} "referrer"`),
    );
    await controlPlane.create(machineTemplate);
    const labelPatch = { metadata: { labels: { capt: captVersion } } };
    assertStatus(await controlPlane.patch(toCaptVersion(captVersion, legacyTemplate), labelPatch), 200);

    // The Event and the denial after the DELETE show that the informers watch the upgraded CRDs.
    await controlPlane.patch(workspaceTemplate, {
      metadata: { annotations: { 'capt-webhook/allow-delete': 'true' } },
    });
    assertStatus(await controlPlane.tryDelete(workspaceTemplate), 200);
    await waitUntil('a DanglingReference Event', async () =>
      (await controlPlane.listEvents(namespace, 'workers')).includes('Warning DanglingReference'),
    );
    const danglingTemplate = createVersionedMachineTemplate(captVersion, namespace, 'dangling');
    assertStatus(await controlPlane.tryCreate(danglingTemplate, DRY_RUN), 422);
    await controlPlane.tryDelete(referrer);
  }

  await assertVersionSupported('0.3', { defaultedField: 'additionalTags', prunedField: 'tags' });
  const upgradedFields = { defaultedField: 'tags', prunedField: 'additionalTags' };
  for (const captVersion of ['0.4', '0.5']) {
    controlPlane.capt = captVersion;
    await controlPlane.installCrds(KIND_NAMES);
    await assertVersionSupported(captVersion, upgradedFields);
  }
  await controlPlane.installCrds(KIND_NAMES, (crd) => {
    for (const version of crd.spec.versions) version.served = version.name === 'v1beta2';
    return crd;
  });
  await assertVersionSupported('0.5', upgradedFields);

  // The upgrade prunes fields of `legacyTemplate`. Pruning must not cause a SpecChanged Event.
  assert.deepEqual(await controlPlane.listEvents(legacyNamespace, 'legacy'), []);
  const kubeconfigFlags = ['--kubeconfig', controlPlane.kubeconfig];
  assertExitCode(await runCli(['audit', '-n', legacyNamespace, ...kubeconfigFlags]), 0);
  const { metadata, spec } = await controlPlane.get(toCaptVersion('0.5', legacyTemplate));
  const exportedTemplate = {
    ...toCaptVersion('0.5', legacyTemplate),
    metadata: { name: metadata.name, namespace: legacyNamespace },
    spec,
  };
  assertExitCode(await controlPlane.kubectl(['replace', '-f', '-'], exportedTemplate), 0);
  assertExitCode(await runCli(['check', createTempFile([exportedTemplate]), ...kubeconfigFlags]), 0);
});

test("supports a CRD field that no bundled schema has, and coexists with CAPT's immutability webhook", async (context) => {
  const controlPlane = await startControlPlane({ capt: '0.4', kinds: ['WorkspaceTemplate'] });
  const installDiskSizeSchema = (fieldSchema) =>
    controlPlane.installCrds(['CaptMachineTemplate'], (crd) => {
      const specSchema = crd.spec.versions[0].schema.openAPIV3Schema.properties.spec;
      specSchema.properties.template.properties.spec.properties.diskSize = fieldSchema;
      return crd;
    });
  await installDiskSizeSchema({ type: 'integer' });
  const namespace = await controlPlane.createNamespace();
  const createTemplate = (name, fields) => createVersionedMachineTemplate('0.4', namespace, name, fields);
  await controlPlane.create(createTemplate('legacy', { labels: {} }));
  const webhook = await startServiceAccountWebhook(controlPlane);
  context.after(() => Promise.all([webhook.stop(), controlPlane.stop()]));
  await registerWebhook(controlPlane, webhook);

  const parentTemplate = createTemplate('parent', { diskSize: 20 });
  const childTemplate = createBareMachineTemplate(namespace, 'child', {}, withParentTemplate('parent'));
  await controlPlane.create(parentTemplate, childTemplate);
  assert.equal(getNodeFields(await controlPlane.get(childTemplate)).diskSize, 20);
  const dryRunPatch = (name, fields) =>
    controlPlane.patch(createTemplate(name), { spec: { template: { spec: fields } } }, DRY_RUN.query);
  await waitUntil('the denial of a diskSize change', async () =>
    /diskSize: Forbidden: field is immutable/.test((await dryRunPatch('parent', { diskSize: 30 })).text),
  );

  // CRD validation ratchets: an UPDATE can keep a value below the new minimum, but a CREATE cannot set it.
  await installDiskSizeSchema({ type: 'integer', minimum: 50 });
  await waitUntil('a denial that reports the new minimum', async () => {
    const { body } = await dryRunPatch('parent', { labels: { a: 'b' } });
    return /cannot be changed.*if recreated.*>= 50/s.test(body.message);
  });

  await controlPlane.apply(createImmutabilityPolicy());
  await waitUntil('the ValidatingAdmissionPolicy to take effect', async () =>
    (await dryRunPatch('legacy', withTemplateRef('nodes', namespace))).text.includes('denied by CAPT'),
  );
  for (const template of [createTemplate('legacy'), parentTemplate]) {
    const previousRef = getNodeFields(await controlPlane.get(template)).workspaceTemplateRef;
    assertExitCode(await controlPlane.kubectl(['replace', '-f', '-'], template), 0);
    assert.deepEqual(getNodeFields(await controlPlane.get(template)).workspaceTemplateRef, previousRef);
  }
});

/**
 * Simulates CAPT's immutability webhook. That webhook compares Go structs, so an empty map equals an
 * absent map, and a namespace added to `workspaceTemplateRef` is a change.
 */
function createImmutabilityPolicy() {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const metadata = { name: 'immutable-reference' };
  const referencePath = 'spec.template.spec.workspaceTemplateRef';
  const resourceRule = {
    apiGroups: ['*'],
    apiVersions: ['*'],
    operations: ['UPDATE'],
    resources: ['captmachinetemplates'],
  };
  const validations = [
    { expression: `object.${referencePath} == oldObject.${referencePath}`, message: 'denied by CAPT' },
  ];
  return [
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: { matchConstraints: { resourceRules: [resourceRule] }, validations },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    },
  ];
}
