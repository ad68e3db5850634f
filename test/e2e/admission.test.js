// CREATE and UPDATE of a CaptMachineTemplate, through kubectl and a real API server.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { waitUntil } from '../../testenv/processes.js';
import { registerWebhook } from '../../testenv/webhook.js';
import { assertExitCode, assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { createTempFile } from '../support/files.js';
import {
  ALLOW_MISSING_ANNOTATIONS,
  createBareMachineTemplate,
  createMachineTemplate,
  createWorkspaceTemplate,
  getNodeFields,
  withParentTemplate,
  withTemplateRef,
} from '../support/fixtures.js';

const UPDATE_COMMANDS = [['apply'], ['apply', '--server-side'], ['replace']];

const controlPlane = await startControlPlane();

// The invalid templates are stored before the webhook is registered.
const legacyNamespace = await controlPlane.createNamespace([]);
const danglingTemplate = createMachineTemplate(
  legacyNamespace,
  'dangling',
  { scaling: { minSize: 5, desiredSize: 1, maxSize: 1 } },
  { finalizers: ['example.com/hold'] },
);
const emptyTemplate = { ...createMachineTemplate(legacyNamespace, 'empty'), spec: undefined };
await controlPlane.apply([danglingTemplate, emptyTemplate]);

const webhook = await startRegisteredWebhook(controlPlane);
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

const runKubectl = (command, manifests) => controlPlane.kubectl([...command, '-f', '-'], manifests);
const applyManifests = (manifests, ...flags) => runKubectl(['apply', ...flags], manifests);

/** Runs `UPDATE_COMMANDS` twice, so that each command also sees the managedFields of the other commands. */
async function assertReapplyIsNoOp(manifest) {
  const initialObject = await controlPlane.get(manifest);
  for (const command of [...UPDATE_COMMANDS, ...UPDATE_COMMANDS]) {
    assertExitCode(await runKubectl(command, manifest), 0);
    const currentObject = await controlPlane.get(manifest);
    assert.deepEqual(
      [currentObject.spec, currentObject.metadata.generation],
      [initialObject.spec, initialObject.metadata.generation],
      command.join(' '),
    );
  }
}

describe('CREATE', () => {
  for (const command of [['apply'], ['apply', '--server-side'], ['create']]) {
    test(`defaults the reference's namespace on kubectl ${command.join(' ')}, and reapplying is a no-op`, async () => {
      const namespace = await controlPlane.createNamespace();
      const manifest = createMachineTemplate(namespace, 'workers', { instanceType: 't3.medium' });
      assert.equal(assertExitCode(await runKubectl(command, manifest), 0).stderr, '');
      assert.equal(getNodeFields(await controlPlane.get(manifest)).workspaceTemplateRef.namespace, namespace);
      await assertReapplyIsNoOp(manifest);
    });
  }

  test('denies a missing reference, also in a dry run, and logs the denial', async () => {
    const namespace = await controlPlane.createNamespace();
    const manifest = createMachineTemplate(namespace, 'typo', withTemplateRef('ndoes'));
    for (const flags of [[], ['--dry-run=server']]) {
      const { stderr } = assertExitCode(await applyManifests(manifest, ...flags), 1);
      assert.match(
        stderr,
        new RegExp(`not found in namespace "${namespace}".*did you mean "nodes".*allow-missing-reference`),
      );
    }
    const logEntry = await waitUntil('the denial to be logged', () =>
      webhook.getLogs().find(({ name }) => name === 'typo'),
    );
    assert.deepEqual(
      [logEntry.user, logEntry.namespace, logEntry.rules, logEntry.uid.length],
      ['admin', namespace, ['missing-reference'], 36],
    );
    assert.ok(!webhook.getLogs().some(({ msg }) => msg === 'admitted'));
  });

  test('makes kubectl print every error and remediation, for one invalid object and for several', async () => {
    const namespace = await controlPlane.createNamespace();
    const createInvalidTemplate = (name) =>
      createMachineTemplate(namespace, name, {
        labels: { a: '' },
        taints: [{ key: 'k', effect: 'NO_SCHEDULE' }],
      });
    for (const manifests of [
      createInvalidTemplate('a'),
      [createInvalidTemplate('a'), createInvalidTemplate('b')],
    ]) {
      const { stderr } = assertExitCode(await applyManifests(manifests), 1);
      assert.match(stderr, /^\* spec.template.spec.labels\[a\]: .*set a value/m);
      assert.match(stderr, /^\* spec.template.spec.taints\[0\].effect: .*did you mean "NoSchedule"/m);
    }
  });

  test('warns about a missing target with allow-missing-reference, and about a terminating target', async () => {
    const namespace = await controlPlane.createNamespace([]);
    const annotatedTemplate = createMachineTemplate(
      namespace,
      'annotated',
      {},
      { annotations: ALLOW_MISSING_ANNOTATIONS },
    );
    assert.match(assertExitCode(await applyManifests(annotatedTemplate), 0).stderr, /Warning: .*not found/);

    const terminatingTarget = createWorkspaceTemplate(namespace, 'terminating', {
      finalizers: ['example.com/hold'],
    });
    await controlPlane.create(terminatingTarget);
    await controlPlane.tryDelete(terminatingTarget);
    const referrer = createMachineTemplate(namespace, 'referrer', withTemplateRef('terminating'));
    await waitUntil('the warning about the terminating target', async () => {
      const { stderr } = await applyManifests(referrer, '--dry-run=server');
      return /Warning: .*is being deleted/.test(stderr);
    });
  });

  test('allows generateName and a __proto__ tag, and truncates a 1 MB value in a denial', async () => {
    const namespace = await controlPlane.createNamespace();
    const additionalTags = JSON.parse('{"__proto__": "x"}');
    const createResponse = await controlPlane.tryCreate(
      createMachineTemplate(namespace, undefined, { additionalTags }, { generateName: 'pool-' }),
    );
    const storedTags = getNodeFields(assertStatus(createResponse, 201).body).additionalTags;
    assert.deepEqual(Object.entries(storedTags), [['__proto__', 'x']]);

    const denial = await controlPlane.tryCreate(
      createMachineTemplate(namespace, 'oversized', { instanceType: '<'.repeat(1e6) }),
    );
    assert.ok(assertStatus(denial, 422).text.length < 3000);
  });

  test('leaves a reference of the wrong type to CRD validation, and denies a missing spec', async () => {
    const mistypedTemplate = createMachineTemplate('default', 'a', { workspaceTemplateRef: 'x' });
    assert.match(
      assertStatus(await controlPlane.tryCreate(mistypedTemplate), 422).text,
      /must be of type object/,
    );
    const templateWithoutSpec = { ...createMachineTemplate('default', 'a'), spec: undefined };
    assert.match(
      assertStatus(await controlPlane.tryCreate(templateWithoutSpec), 422).text,
      /the template is empty/,
    );
  });
});

describe('UPDATE', () => {
  /** Stores a CaptMachineTemplate. `createUpdate` returns its manifest with a different `instanceType`. */
  async function storeTemplate() {
    const namespace = await controlPlane.createNamespace();
    const manifest = createMachineTemplate(namespace, 'workers', { instanceType: 't3.medium' });
    await controlPlane.apply(manifest);
    const createUpdate = (fields) =>
      createMachineTemplate(namespace, 'workers', { instanceType: 'm5.large', ...fields });
    return { manifest, createUpdate, uid: (await controlPlane.get(manifest)).metadata.uid };
  }

  test('denies a spec change from each kubectl command, with both values and the remediation', async () => {
    const { createUpdate } = await storeTemplate();
    for (const command of [['apply'], ['apply', '--server-side', '--force-conflicts'], ['replace']]) {
      const { stderr } = assertExitCode(await runKubectl(command, createUpdate()), 1);
      assert.match(
        stderr,
        /instanceType: Forbidden: field is immutable \("t3.medium" -> "m5.large"\).*new name.*capt-webhook next/,
      );
    }
  });

  test('lets kubectl apply --force recreate the object only if the new object is valid', async () => {
    const { manifest, createUpdate, uid } = await storeTemplate();
    const invalidUpdate = createUpdate(withTemplateRef('absent'));
    assert.match(assertExitCode(await applyManifests(invalidUpdate, '--force'), 1).stderr, /\(Forbidden\)/);
    assert.equal((await controlPlane.get(manifest)).metadata.uid, uid);
    assertExitCode(await applyManifests(createUpdate(), '--force'), 0);
    assert.notEqual((await controlPlane.get(manifest)).metadata.uid, uid);
  });

  test("exempts only Cluster API's topology dry run, and only from immutability", async () => {
    const { manifest, createUpdate } = await storeTemplate();
    const metadata = { annotations: { 'topology.cluster.x-k8s.io/dry-run': '' } };
    const { spec } = createUpdate();
    assertStatus(await controlPlane.patch(manifest, { metadata, spec }, '?dryRun=All'), 200);
    assertStatus(await controlPlane.patch(manifest, { spec }, '?dryRun=All'), 422);
    assertStatus(await controlPlane.patch(manifest, { metadata, spec }), 422);
    const invalidSpec = createUpdate({ labels: { a: '' } }).spec;
    assertStatus(await controlPlane.patch(manifest, { metadata, spec: invalidSpec }, '?dryRun=All'), 403);
  });

  test("allows reapplying a stored invalid template, and preserves the reference's namespace once set", async () => {
    await assertReapplyIsNoOp(danglingTemplate);
    const patch = { spec: { template: { spec: withTemplateRef('nodes', legacyNamespace) } } };
    assertStatus(await controlPlane.patch(danglingTemplate, patch), 200);
    await assertReapplyIsNoOp(danglingTemplate);
  });

  test('allows a metadata change during a webhook outage, while a CREATE fails', async (context) => {
    const stoppedWebhook = await startRegisteredWebhook(controlPlane);
    context.after(() => registerWebhook(controlPlane, webhook));
    await stoppedWebhook.stop();
    await waitUntil('a failed webhook call', async () => {
      const { text } = await controlPlane.tryCreate(createMachineTemplate(legacyNamespace, 'new'));
      return text.includes('failed calling webhook');
    });
    const patch = { metadata: { labels: { a: 'b' }, finalizers: [] } };
    for (const template of [danglingTemplate, emptyTemplate]) {
      assertStatus(await controlPlane.patch(template, patch), 200);
    }
  });
});

describe('inheritance and policy defaults', () => {
  async function hasPolicyDefault(template) {
    const { text } = await controlPlane.tryCreate(template, { query: '?dryRun=All' });
    return text.includes('Team');
  }

  for (const command of [['apply'], ['apply', '--server-side']]) {
    test(`preserves the defaults from kubectl ${command.join(' ')} after the parent template and the policy are removed`, async (context) => {
      const policyFile = createTempFile('defaults: [{spec: {additionalTags: {Team: a}}}]');
      const webhookWithPolicy = await startRegisteredWebhook(controlPlane, {
        args: ['--config', policyFile],
      });
      context.after(() => webhookWithPolicy.stop());
      const namespace = await controlPlane.createNamespace();
      const parentTemplate = createMachineTemplate(namespace, 'parent', {
        instanceType: 'm5.large',
        labels: { a: 'parent' },
      });
      await waitUntil('the policy default to apply', () => hasPolicyDefault(parentTemplate));
      await controlPlane.create(parentTemplate);
      const createChildTemplate = (fields) =>
        createBareMachineTemplate(namespace, 'child', fields, withParentTemplate('parent'));
      const childTemplate = createChildTemplate({ labels: { b: 'child' } });
      assertExitCode(await runKubectl(command, childTemplate), 0);
      assert.deepEqual(getNodeFields(await controlPlane.get(childTemplate)), {
        ...getNodeFields(await controlPlane.get(parentTemplate)),
        labels: { a: 'parent', b: 'child' },
      });

      await registerWebhook(controlPlane, webhook);
      await waitUntil(
        'the policy default to stop applying',
        async () => !(await hasPolicyDefault(createMachineTemplate(namespace, 'probe'))),
      );
      await controlPlane.tryDelete(parentTemplate);
      await assertReapplyIsNoOp(childTemplate);

      // `labels.b` was not defaulted, so omitting the label is a spec change.
      const { stderr } = assertExitCode(await runKubectl(['replace'], createChildTemplate({})), 1);
      assert.match(stderr, /labels\[b\].*"child" -> <none>/);
    });
  }

  test('denies a missing parent template by name, before CRD validation reports required fields', async () => {
    const childTemplate = createBareMachineTemplate('default', 'child', {}, withParentTemplate('absent'));
    const { stderr } = assertExitCode(await applyManifests(childTemplate), 1);
    assert.match(stderr, /CaptMachineTemplate "absent" not found in namespace "default"/);
  });
});
