// Admission decisions that depend on the client: kubectl, restore tools, GitOps tools and controllers.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import * as fc from 'fast-check';
import { getResourceByKind } from '../../testenv/crds.js';
import { assertExitCode, assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { checkContent } from '../support/check.js';
import {
  createAsArgoCd,
  moveWithClusterctl,
  restoreWithVelero,
  serverSideApply,
  withArgoTrackingId,
} from '../support/clients.js';
import { createTempFile } from '../support/files.js';
import {
  createApply,
  createBareMachineTemplate,
  createMachineTemplate,
  createReferrer,
  createWorkspaceTemplate,
  getNodeFields,
  withMetadata,
  withParentTemplate,
  withTemplateRef,
} from '../support/fixtures.js';

const CLONE_METADATA = { annotations: { 'cluster.x-k8s.io/cloned-from-name': 'class-workers' } };
/** The tracking metadata of Velero, Flux, Argo CD and Helm. */
const TRACKING_METADATA = {
  labels: {
    'velero.io/restore-name': 'r',
    'kustomize.toolkit.fluxcd.io/name': 'app',
    'app.kubernetes.io/instance': 'app',
  },
  annotations: { 'meta.helm.sh/release-name': 'app', 'meta.helm.sh/release-namespace': 'default' },
};

const policyFile = createTempFile('defaults: [{spec: {additionalTags: {Team: a}}}]');
const controlPlane = await startControlPlane();
const webhook = await startRegisteredWebhook(controlPlane, { args: ['--config', policyFile] });
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

const runKubectl = (command, manifests) => controlPlane.kubectl([...command, '-f', '-'], manifests);

describe("an interactive user's manifest with the tracking metadata of every tool", () => {
  test('is denied for a misspelled reference, by the webhook and by check', async () => {
    const namespace = await controlPlane.createNamespace();
    const manifest = withArgoTrackingId(
      createMachineTemplate(namespace, 'typo', withTemplateRef('ndoes'), TRACKING_METADATA),
    );
    for (const command of [
      ['apply'],
      ['apply', '--server-side'],
      ['apply', '--field-manager=ci'],
      ['create'],
    ]) {
      assert.match(assertExitCode(await runKubectl(command, manifest), 1).stderr, /did you mean "nodes"/);
    }
    assert.equal((await checkContent([createWorkspaceTemplate(namespace, 'nodes'), manifest])).code, 1);
  });

  test('gets the fields of its parent template and the policy defaults', async () => {
    const namespace = await controlPlane.createNamespace();
    const parentTemplate = createMachineTemplate(
      namespace,
      'parent',
      { instanceType: 'm5.large' },
      TRACKING_METADATA,
    );
    const childTemplate = withMetadata(
      createBareMachineTemplate(namespace, 'child', {}, withParentTemplate('parent')),
      TRACKING_METADATA,
    );
    await controlPlane.apply([parentTemplate, childTemplate]);
    const { instanceType, additionalTags } = getNodeFields(await controlPlane.get(childTemplate));
    assert.deepEqual([instanceType, additionalTags], ['m5.large', { Team: 'a' }]);
  });
});

test('explains that a dry run stores no WorkspaceTemplate, only in the denial of a dry run', async () => {
  const namespace = await controlPlane.createNamespace([]);
  const machineTemplate = createMachineTemplate(namespace, 'workers');
  for (const command of [['diff'], ['apply', '--dry-run=server']]) {
    const { stderr } = await runKubectl(command, [
      createWorkspaceTemplate(namespace, 'nodes'),
      machineTemplate,
    ]);
    assert.match(stderr, /not found.*a dry run cannot see.*capt-webhook check/);
  }
  assert.doesNotMatch(assertStatus(await controlPlane.tryCreate(machineTemplate), 422).text, /dry run/);
});

test("warns about placeholders in a ClusterClass's template, and denies them in a topology clone", async () => {
  const namespace = await controlPlane.createNamespace();
  const placeholderFields = { instanceType: 'REPLACEME', ...withTemplateRef('replace-me') };
  const classTemplate = createMachineTemplate(namespace, 'class-workers', placeholderFields);
  const { headers } = assertStatus(await controlPlane.tryCreate(classTemplate), 201);
  assert.equal(headers.warning.match(/looks like a placeholder/g).length, 2);

  const applyClone = (fields) =>
    serverSideApply(
      controlPlane,
      'capi-topology',
      withMetadata(createMachineTemplate(namespace, 'clone', fields, TRACKING_METADATA), CLONE_METADATA),
    );
  assert.match(
    assertStatus(await applyClone(placeholderFields), 422).text,
    /replace-me.*not found.*not an EC2 instance type/,
  );
  assertStatus(await applyClone({ instanceType: 'm5.large' }), 201);
});

describe('restore tools', () => {
  const getReferenceNamespace = ({ body }) => getNodeFields(body).workspaceTemplateRef.namespace;

  test('allows an invalid object from Velero or clusterctl move with warnings, and adds no defaults', async () => {
    const sourceNamespace = await controlPlane.createNamespace();
    const targetNamespace = await controlPlane.createNamespace([]);
    const manifest = createMachineTemplate(sourceNamespace, 'workers');
    await controlPlane.apply(manifest);
    const backupObject = withMetadata(await controlPlane.get(manifest), withParentTemplate('absent'));
    Object.assign(getNodeFields(backupObject), {
      additionalTags: undefined,
      labels: { a: '' },
      ...withTemplateRef('absent', sourceNamespace),
    });
    for (const restoreObject of [restoreWithVelero, moveWithClusterctl]) {
      const { headers, body } = assertStatus(
        await restoreObject(controlPlane, backupObject, targetNamespace),
        201,
      );
      assert.match(headers.warning, /not found.*empty label value/);
      assert.equal(getNodeFields(body).additionalTags, undefined);
      await controlPlane.tryDelete(body);
    }
  });

  for (const command of [['apply'], ['apply', '--server-side']]) {
    test(`rewrites only reference namespaces defaulted by kubectl ${command.join(' ')} on a restore into a different namespace`, async () => {
      const originalNamespace = await controlPlane.createNamespace();
      const firstCopyNamespace = await controlPlane.createNamespace([]);
      const secondCopyNamespace = await controlPlane.createNamespace([]);
      const createManifests = (namespace) => [
        createMachineTemplate(namespace, 'defaulted'),
        createBareMachineTemplate(namespace, 'child', {}, withParentTemplate('defaulted')),
        createMachineTemplate(namespace, 'explicit', withTemplateRef('nodes', originalNamespace)),
        createMachineTemplate(namespace, 'clone', {}, CLONE_METADATA),
      ];
      const restoreStoredObject = async (manifest, targetNamespace) =>
        restoreWithVelero(controlPlane, await controlPlane.get(manifest), targetNamespace);
      const apply = createApply(originalNamespace, 'net');
      assertExitCode(await runKubectl(command, [...createManifests(originalNamespace), apply]), 0);

      for (const [sourceNamespace, targetNamespace] of [
        [originalNamespace, firstCopyNamespace],
        [firstCopyNamespace, secondCopyNamespace],
      ]) {
        const responses = [];
        for (const manifest of createManifests(sourceNamespace)) {
          responses.push(await restoreStoredObject(manifest, targetNamespace));
        }
        assert.deepEqual(responses.map(getReferenceNamespace), [
          targetNamespace,
          targetNamespace,
          originalNamespace,
          originalNamespace,
        ]);
      }
      const { body: restoredApply } = await restoreStoredObject(apply, firstCopyNamespace);
      assert.equal(restoredApply.spec.templateRef.namespace, firstCopyNamespace);
      assertExitCode(await runKubectl(['replace'], createManifests(firstCopyNamespace).slice(0, 3)), 0);
    });
  }

  test("preserves the cross-namespace reference of a user's copy of a defaulted object", async () => {
    const originalNamespace = await controlPlane.createNamespace();
    const copyNamespace = await controlPlane.createNamespace([]);
    const { body: originalObject } = await controlPlane.tryCreate(
      createMachineTemplate(originalNamespace, 'workers'),
    );
    const exportedManifest = createMachineTemplate(copyNamespace, 'workers', getNodeFields(originalObject), {
      annotations: originalObject.metadata.annotations,
    });
    const storedCopy = assertStatus(await controlPlane.tryCreate(exportedManifest), 201).body;
    await controlPlane.tryDelete(storedCopy);
    assert.equal(getReferenceNamespace(await restoreWithVelero(controlPlane, storedCopy)), originalNamespace);
  });
});

describe('Argo CD', () => {
  const withInstanceLabel = (object, application = 'app') =>
    withMetadata(object, { labels: { 'app.kubernetes.io/instance': application } });

  for (const [trackingMethod, withTracking] of [
    ['annotation', withArgoTrackingId],
    ['label', withInstanceLabel],
  ]) {
    test(`allows the sync and the prune of an Application that is tracked by ${trackingMethod}`, async () => {
      const namespace = await controlPlane.createNamespace([]);
      const workspaceTemplate = withTracking(createWorkspaceTemplate(namespace, 'nodes'));
      const externalReferrer = withTracking(createMachineTemplate(namespace, 'external'), 'other');
      const machineTemplates = [
        createBareMachineTemplate(namespace, 'child', {}, withParentTemplate('parent')),
        createMachineTemplate(namespace, 'parent'),
      ];
      const responses = await Promise.all(
        machineTemplates.map((template) => createAsArgoCd(controlPlane, withTracking(template))),
      );
      for (const response of responses)
        assert.match(assertStatus(response, 201).headers.warning, /not found/);
      for (const object of [workspaceTemplate, externalReferrer]) {
        assertStatus(await createAsArgoCd(controlPlane, object), 201);
      }

      assert.match(
        assertStatus(await controlPlane.tryDelete(workspaceTemplate), 403).body.message,
        /used by CaptMachineTemplate "external";/,
      );
      await controlPlane.tryDelete(externalReferrer);
      assert.match(
        assertStatus(await controlPlane.tryDelete(workspaceTemplate), 200).headers.warning,
        /used by .*"child.*"parent/,
      );
    });
  }
});

describe('DELETE of a WorkspaceTemplate whose referrer has an owner', () => {
  const withHelmRelease = (object, releaseName = 'app') =>
    withMetadata(object, {
      annotations: { ...TRACKING_METADATA.annotations, 'meta.helm.sh/release-name': releaseName },
    });
  const withOwner = (object, { apiVersion, kind, metadata: { name, uid } }, { controller = true } = {}) =>
    withMetadata(object, { ownerReferences: [{ apiVersion, kind, name, uid, controller }] });
  const storeObject = async (fieldManager, object) =>
    assertStatus(await serverSideApply(controlPlane, fieldManager, object), 201).body;
  const createReferrerManifest = (kind, namespace, templateName) =>
    createReferrer(getResourceByKind(kind), namespace, 'referrer', { name: templateName });

  test('is allowed while a transitive CAPT owner of the referrer is terminating', async () => {
    const namespace = await controlPlane.createNamespace(['nodes', 'other']);
    const machineSet = await storeObject(
      'kubectl',
      withMetadata(createReferrerManifest('CaptMachineSet', namespace, 'other'), {
        finalizers: ['example.com/hold'],
      }),
    );
    const machine = await storeObject(
      'manager',
      withOwner(createReferrerManifest('CaptMachine', namespace, 'other'), machineSet),
    );
    await storeObject(
      'manager',
      withOwner(createReferrerManifest('WorkspaceTemplateApply', namespace, 'nodes'), machine),
    );
    const workspaceTemplate = createWorkspaceTemplate(namespace, 'nodes');
    assertStatus(await controlPlane.tryDelete(workspaceTemplate), 403);
    await controlPlane.tryDelete(machineSet);
    assert.equal(
      assertStatus(await controlPlane.tryDelete(workspaceTemplate), 200).headers.warning,
      undefined,
    );
  });

  for (const { description, ownerRelease, expectedStatus } of [
    { description: 'the same Helm release', ownerRelease: 'app', expectedStatus: 200 },
    { description: 'a different Helm release', ownerRelease: 'other', expectedStatus: 403 },
  ]) {
    test(`returns ${expectedStatus} if the owner is in ${description}`, async () => {
      const namespace = await controlPlane.createNamespace(['other']);
      const workspaceTemplate = await storeObject(
        'helm',
        withHelmRelease(createWorkspaceTemplate(namespace, 'nodes')),
      );
      const owner = await storeObject(
        'helm',
        withHelmRelease(createReferrerManifest('CAPTControlPlane', namespace, 'other'), ownerRelease),
      );
      await storeObject(
        'manager',
        withOwner(createReferrerManifest('WorkspaceTemplateApply', namespace, 'nodes'), owner),
      );
      assertStatus(await controlPlane.tryDelete(workspaceTemplate), expectedStatus);
    });

    test(`returns ${expectedStatus} if a clone's Cluster is in ${description}, ignoring the clone's copied annotations`, async () => {
      const namespace = await controlPlane.createNamespace([]);
      const workspaceTemplate = await storeObject(
        'helm',
        withHelmRelease(createWorkspaceTemplate(namespace, 'nodes')),
      );
      const cluster = {
        apiVersion: 'cluster.x-k8s.io/v1beta2',
        kind: 'Cluster',
        metadata: { namespace, name: 'c' },
      };
      const owner = await storeObject('helm', withHelmRelease(cluster, ownerRelease));
      const clone = withHelmRelease(createMachineTemplate(namespace, 'clone', {}, CLONE_METADATA));
      await storeObject('capi-topology', withOwner(clone, owner, { controller: false }));
      assertStatus(await controlPlane.tryDelete(workspaceTemplate), expectedStatus);
    });
  }
});

describe('forced apply', () => {
  const STORED_TEMPLATE_NAMES = ['parent', 'child', 'standalone'];

  const fieldsArbitrary = fc.constantFrom(
    {},
    { instanceType: 'm5.large' },
    { scaling: { minSize: 1, desiredSize: 1, maxSize: 1 } },
    { scaling: { desiredSize: 3 } },
    { labels: { a: '' } },
    { instanceType: 'is immutable' },
    withTemplateRef('absent'),
  );
  const fieldsByNameArbitrary = fc.record({
    parent: fieldsArbitrary,
    child: fieldsArbitrary,
    standalone: fieldsArbitrary,
    added: fieldsArbitrary,
  });
  const applyOrderArbitrary = fc.shuffledSubarray([...STORED_TEMPLATE_NAMES, 'added'], { minLength: 1 });
  const fieldManagerArbitrary = fc.constantFrom(
    'kubectl',
    'kubectl',
    'helm',
    'kustomize-controller',
    'argocd-controller',
    'timoni',
  );

  const createTemplatesByName = (namespace, fieldsByName = {}) => ({
    parent: createMachineTemplate(namespace, 'parent', {
      ...fieldsByName.parent,
      scaling: { minSize: 1, desiredSize: 1, maxSize: 4, ...fieldsByName.parent?.scaling },
    }),
    child: createBareMachineTemplate(
      namespace,
      'child',
      { ...fieldsByName.child },
      withParentTemplate('parent'),
    ),
    standalone: createMachineTemplate(namespace, 'standalone', {
      ...fieldsByName.standalone,
      scaling: undefined,
    }),
    added: createMachineTemplate(namespace, 'added', fieldsByName.added),
  });

  /** Simulates the forced apply of the tool `fieldManager`. Returns the number of objects that the tool deleted. */
  async function forceApplyObjects(fieldManager, objects) {
    let deletedCount = 0;
    const applyObject = (object, options) => serverSideApply(controlPlane, fieldManager, object, options);
    async function forceApplyObject(object, options) {
      const { status, text } = await applyObject(object, options);
      const isImmutableError = status === 422 || /is\simmutable|immutable\sfield/.test(text);
      if (fieldManager === 'helm' || !isImmutableError) return status;
      if ((await controlPlane.tryDelete(object)).status === 200) deletedCount++;
      return (await applyObject(object, options)).status;
    }

    if (fieldManager === 'argocd-controller') {
      await Promise.all(objects.map((object) => forceApplyObject(object)));
    } else if (fieldManager === 'kubectl' || fieldManager === 'helm') {
      for (const object of objects) await forceApplyObject(object);
    } else {
      // Flux's apply library deletes objects during its dry runs, and applies only if every dry run succeeds.
      const statuses = await Promise.all(objects.map((object) => forceApplyObject(object, { dryRun: true })));
      if (statuses.every((status) => status < 300)) {
        for (const object of objects) await applyObject(object);
      }
    }
    return deletedCount;
  }

  test('never loses a stored template to a denial, for any changes, apply order and field manager', async () => {
    let replacedCount = 0;
    const property = fc.asyncProperty(
      fieldsByNameArbitrary,
      applyOrderArbitrary,
      fieldManagerArbitrary,
      async (fieldsByName, applyOrder, fieldManager) => {
        const namespace = await controlPlane.createNamespace();
        const initialTemplatesByName = createTemplatesByName(namespace);
        for (const name of STORED_TEMPLATE_NAMES) {
          assertStatus(await serverSideApply(controlPlane, fieldManager, initialTemplatesByName[name]), 201);
        }
        const updatedTemplatesByName = createTemplatesByName(namespace, fieldsByName);
        replacedCount += await forceApplyObjects(
          fieldManager,
          applyOrder.map((name) => updatedTemplatesByName[name]),
        );
        const remainingNames = await controlPlane.listTemplateNames(namespace);
        assert.deepEqual(
          remainingNames.filter((name) => name !== 'added'),
          ['nodes', 'child', 'parent', 'standalone'],
        );
      },
    );
    await fc.assert(property, { seed: Number(process.env.SEED ?? 11), numRuns: 100 });
    assert.ok(replacedCount > 0, 'no run deleted a template, so the property holds vacuously');
  });
});
