// Exemptions from findings: validation ratcheting, trusted clients, apply sets and acknowledged warnings.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { waitUntil } from '../../testenv/processes.js';
import { runCli } from '../../testenv/webhook.js';
import { assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { checkContent } from '../support/check.js';
import { serverSideApply } from '../support/clients.js';
import { createTempFile } from '../support/files.js';
import {
  ALLOW_MISSING_ANNOTATIONS,
  createCaptCluster,
  createCaptControlPlane,
  createCaptMachine,
  createMachineTemplate,
  createWorkspaceTemplate,
  withMetadata,
  withTemplateRef,
} from '../support/fixtures.js';
import { createImpersonationHeaders, getObjectPath } from '../support/requests.js';

const POLICY = {
  validations: [
    { name: 'platform', kinds: ['CAPTControlPlane'], expression: "'platform' in request.userInfo.groups" },
    { name: 'instance-type', kinds: ['CaptMachine'], expression: "object.spec.instanceType != 'm5.large'" },
    { name: 'naming', mode: 'warn', expression: "object.metadata.name != 'deprecated'" },
  ],
  writers: { setAppliers: ['custom-deployer*'], captAccounts: ['system:serviceaccount:infra:eks-builder'] },
};

const createTags = (tagCount) =>
  Object.fromEntries(Array.from({ length: tagCount }, (_, index) => [`t${index}`, 'x']));
const withAcknowledgedRules = (ruleIds) => ({ annotations: { 'capt-webhook/acknowledge': ruleIds } });

const controlPlane = await startControlPlane();

// The invalid objects are stored before the webhook is registered.
const legacyNamespace = await controlPlane.createNamespace();
const legacyControlPlane = createCaptControlPlane(legacyNamespace, 'shop');
const machineWithTooManyTags = createCaptMachine(legacyNamespace, 'tagged', { tags: createTags(60) });
const machineWithForbiddenType = createCaptMachine(legacyNamespace, 'large', { instanceType: 'm5.large' });
await controlPlane.create(legacyControlPlane, machineWithTooManyTags, machineWithForbiddenType);

const webhook = await startRegisteredWebhook(controlPlane, {
  args: ['--config', createTempFile(JSON.stringify(POLICY)), '--dangling-grace=0s'],
});
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

describe('UPDATE of an object that is already invalid', () => {
  test('is denied by a policy validation that reads request.userInfo', async () => {
    const headers = {
      ...createImpersonationHeaders('developer'),
      'content-type': 'application/merge-patch+json',
    };
    const patch = { spec: { version: '1.32' } };
    const response = await controlPlane.request('PATCH', getObjectPath(legacyControlPlane), patch, headers);
    assert.match(assertStatus(response, 403).text, /policy\/platform/);
  });

  test('is allowed with a warning if oldObject fails the same policy validation', async () => {
    const response = await controlPlane.patch(machineWithForbiddenType, { spec: { tags: createTags(1) } });
    assert.match(
      assertStatus(response, 200).headers.warning,
      /policy\/instance-type.*because the stored object also fails this validation/,
    );
  });

  test('is allowed if it reduces the violation, and denied if it adds a different violation', async () => {
    const patchTags = (tags) => controlPlane.patch(machineWithTooManyTags, { spec: { tags } });
    assertStatus(await patchTags({ t0: null }), 200);
    assert.match(assertStatus(await patchTags({ t1: null, 'aws:x': 'y' }), 403).text, /aws:/);
  });
});

describe("CAPT's controller ServiceAccounts", () => {
  const EXPECTED_STATUSES_BY_ACCOUNT = {
    'flux-system:capt-deployer': 422,
    'capt-system:capt-controller-manager': 201,
    'capt-system:controller-manager-infrastructure': 201,
    'platform:eks-capt-controller-manager': 201,
    'infra:eks-builder': 201,
  };
  for (const [account, expectedStatus] of Object.entries(EXPECTED_STATUSES_BY_ACCOUNT)) {
    test(`returns ${expectedStatus} for an invalid CAPTCluster from ${account} in system:masters`, async () => {
      const namespace = await controlPlane.createNamespace();
      const headers = createImpersonationHeaders(`system:serviceaccount:${account}`);
      const invalidCluster = createCaptCluster(namespace, namespace, { existingVpcId: 'vpc-1' });
      assertStatus(await controlPlane.tryCreate(invalidCluster, { headers }), expectedStatus);
    });
  }
});

describe('GitOps tools', () => {
  const EXPECTED_STATUSES_BY_FIELD_MANAGER = {
    'flux-operator': 201,
    timoni: 201,
    'custom-deployer-7': 201,
    'pulumi-kubernetes-4f2a': 422,
  };
  for (const [fieldManager, expectedStatus] of Object.entries(EXPECTED_STATUSES_BY_FIELD_MANAGER)) {
    test(`warns about a missing reference in a dry run from ${fieldManager}, and returns ${expectedStatus} without dryRun`, async () => {
      const danglingTemplate = createMachineTemplate(await controlPlane.createNamespace([]), 'workers');
      const dryRunResponse = await serverSideApply(controlPlane, fieldManager, danglingTemplate, {
        dryRun: true,
      });
      assert.match(assertStatus(dryRunResponse, 201).headers.warning, /not found/);
      assertStatus(await serverSideApply(controlPlane, fieldManager, danglingTemplate), expectedStatus);
    });
  }

  const LABELS_BY_APPLY_SET_KIND = {
    ResourceSet: {
      'resourceset.fluxcd.controlplane.io/name': 'app',
      'resourceset.fluxcd.controlplane.io/namespace': 'flux',
    },
    Application: { 'argocd.argoproj.io/instance': 'app' },
  };
  for (const [applySetKind, labels] of Object.entries(LABELS_BY_APPLY_SET_KIND)) {
    test(`allows pruning a WorkspaceTemplate whose referrers are all in the same ${applySetKind}`, async () => {
      const namespace = await controlPlane.createNamespace([]);
      const workspaceTemplate = createWorkspaceTemplate(namespace, 'nodes');
      for (const object of [workspaceTemplate, createMachineTemplate(namespace, 'workers')]) {
        assertStatus(
          await serverSideApply(controlPlane, 'flux-operator', withMetadata(object, { labels })),
          201,
        );
      }
      assert.match(
        assertStatus(await controlPlane.tryDelete(workspaceTemplate), 200).headers.warning,
        /same uninstall/,
      );
    });
  }
});

describe('capt-webhook/acknowledge', () => {
  test('suppresses the warning of a listed rule in the webhook, check and audit', async () => {
    const namespace = await controlPlane.createNamespace();
    const template = createMachineTemplate(
      namespace,
      'workers',
      { instanceType: 'z9.large' },
      withAcknowledgedRules('scaling-quota, unknown-instance-type'),
    );
    assert.equal(assertStatus(await controlPlane.tryCreate(template), 201).headers.warning, undefined);
    assert.deepEqual((await checkContent([createWorkspaceTemplate(namespace, 'nodes'), template])).rules, []);
    const clusterFlags = ['-n', namespace, '--kubeconfig', controlPlane.kubeconfig];
    const { stdout } = await runCli(['audit', ...clusterFlags, '-o', 'json']);
    assert.deepEqual(JSON.parse(stdout).findings, []);
  });

  test('does not suppress a denial', async () => {
    const namespace = await controlPlane.createNamespace();
    const template = createMachineTemplate(
      namespace,
      'typo',
      withTemplateRef('ndoes'),
      withAcknowledgedRules('missing-reference'),
    );
    assertStatus(await controlPlane.tryCreate(template), 422);
  });

  test('does not suppress the warning of a policy validation', async () => {
    const namespace = await controlPlane.createNamespace();
    const template = createMachineTemplate(
      namespace,
      'deprecated',
      {},
      withAcknowledgedRules('policy/naming'),
    );
    assert.match(
      assertStatus(await controlPlane.tryCreate(template), 201).headers.warning,
      /\(policy\/naming\)/,
    );
  });

  test('warns about an unknown rule id that an UPDATE adds', async () => {
    const template = createMachineTemplate(await controlPlane.createNamespace(), 'workers');
    await controlPlane.create(template);
    const response = await controlPlane.patch(template, { metadata: withAcknowledgedRules('scaling-qouta') });
    assert.match(assertStatus(response, 200).headers.warning, /did you mean \\"scaling-quota/);
  });

  test('suppresses the DanglingReference Event of an object with allow-missing-reference', async () => {
    const namespace = await controlPlane.createNamespace([]);
    const createDanglingTemplate = (name) =>
      createMachineTemplate(namespace, name, {}, { annotations: ALLOW_MISSING_ANNOTATIONS });
    await controlPlane.create(
      withMetadata(createDanglingTemplate('acknowledged'), withAcknowledgedRules('missing-reference')),
      createDanglingTemplate('unacknowledged'),
    );
    await waitUntil('the DanglingReference Event', async () =>
      (await controlPlane.listEvents(namespace, 'unacknowledged')).includes('Warning DanglingReference'),
    );
    assert.deepEqual(await controlPlane.listEvents(namespace, 'acknowledged'), []);
  });
});
