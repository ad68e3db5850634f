import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import * as fc from 'fast-check';
import { load, loadAll } from 'js-yaml';
import { CAPT_VERSIONS } from '../../src/capt/versions.ts';
import { getNestedField, withNestedField } from '../../src/util/json.ts';
import { UPSTREAM_DATA_DIRECTORY, UPSTREAM_DIRECTORIES } from '../../testenv/crds.js';
import { REPOSITORY_ROOT } from '../../testenv/processes.js';
import { registerWebhook, runCli } from '../../testenv/webhook.js';
import {
  assertExitCode,
  assertStatus,
  startControlPlane,
  startServiceAccountWebhook,
} from '../support/api.js';
import { createTempFile } from '../support/files.js';
import {
  createBareMachineTemplate,
  createClusterApiDeployment,
  createReferrer,
  createVersionedMachineTemplate,
  createWorkspaceTemplate,
  getNodeFields,
  listRelatedKinds,
  toCaptVersion,
  withParentTemplate,
  withTemplateRef,
} from '../support/fixtures.js';

// A single server handles one cluster per CAPT version, and detects each version without a flag.
const controlPlanes = await Promise.all(CAPT_VERSIONS.map((capt) => startControlPlane({ capt })));
const [localControlPlane, ...remoteControlPlanes] = controlPlanes;
const getClusterName = ({ capt }) => `capt-${capt.replace('.', '-')}`;
const clusterFlags = [];
for (const controlPlane of remoteControlPlanes) {
  const token = await controlPlane.installServiceAccount();
  const kubeconfig = controlPlane.writeKubeconfig({ user: { token } });
  clusterFlags.push(`--cluster=${getClusterName(controlPlane)}=${kubeconfig}`);
}
const webhook = await startServiceAccountWebhook(localControlPlane, { args: clusterFlags });
await registerWebhook(localControlPlane, webhook);
for (const controlPlane of remoteControlPlanes) {
  const url = `${webhook.url}/clusters/${getClusterName(controlPlane)}`;
  await registerWebhook(controlPlane, { ...webhook, url });
}
after(() => Promise.all([webhook.stop(), ...controlPlanes.map((controlPlane) => controlPlane.stop())]));

for (const controlPlane of controlPlanes) {
  const captVersion = controlPlane.capt;
  const tagsField = captVersion === '0.3' ? 'additionalTags' : 'tags';
  const unknownTagsField = captVersion === '0.3' ? 'tags' : 'additionalTags';
  const createTemplate = (namespace, name, fields) =>
    createVersionedMachineTemplate(captVersion, namespace, name, fields);
  const createVersionedWorkspaceTemplate = (namespace, name) =>
    toCaptVersion(captVersion, createWorkspaceTemplate(namespace, name));
  const runCliWithCluster = (...args) => runCli([...args, '--kubeconfig', controlPlane.kubeconfig]);

  describe(`CAPT ${captVersion}`, () => {
    test('applies defaulting, inheritance, validation and immutability to a CaptMachineTemplate', async () => {
      const namespace = await controlPlane.createNamespace();
      const parentTemplate = createTemplate(namespace, 'workers', { [tagsField]: { Team: 'a' } });
      const childTemplate = toCaptVersion(
        captVersion,
        createBareMachineTemplate(namespace, 'child', {}, withParentTemplate('workers')),
      );
      await controlPlane.apply([parentTemplate, childTemplate]);
      const storedFields = getNodeFields(await controlPlane.get(parentTemplate));
      assert.equal(storedFields.workspaceTemplateRef.namespace, namespace);
      assert.deepEqual(getNodeFields(await controlPlane.get(childTemplate)), storedFields);
      assertExitCode(await controlPlane.kubectl(['replace', '-f', '-'], [parentTemplate, childTemplate]), 0);

      const getDenialText = async (fields) =>
        assertStatus(await controlPlane.tryCreate(createTemplate(namespace, 'invalid', fields)), 422).text;
      assert.match(await getDenialText(withTemplateRef('ndoes')), /not found.*did you mean/);
      assert.match(
        await getDenialText({ [tagsField]: { 'aws:x': 'y' } }),
        new RegExp(`spec.${tagsField}.aws:x.*AWS reserves`),
      );
      const patchResponse = await controlPlane.patch(parentTemplate, {
        spec: { template: { spec: { instanceType: 'm5.large' } } },
      });
      assert.match(assertStatus(patchResponse, 422).text, /field is immutable/);
      assertStatus(await controlPlane.tryDelete(createWorkspaceTemplate(namespace, 'nodes')), 403);
    });

    test('defaults, validates, protects and audits the WorkspaceTemplate reference of each related kind', async () => {
      for (const kind of listRelatedKinds(captVersion)) {
        const namespace = await controlPlane.createNamespace();
        const referrer = createReferrer(kind, namespace, 'referrer', { name: 'nodes' }, captVersion);
        await controlPlane.create(referrer);
        assert.deepEqual(getNestedField(await controlPlane.get(referrer), kind.templateRefPath), {
          name: 'nodes',
          namespace,
        });
        const createResponse = await controlPlane.tryCreate(
          createReferrer(kind, namespace, 'dangling', { name: 'absent' }, captVersion),
        );
        assert.match(assertStatus(createResponse, 201).headers.warning, /"absent.*not found/);
        const deleteResponse = await controlPlane.tryDelete(
          createVersionedWorkspaceTemplate(namespace, 'nodes'),
        );
        assert.match(
          assertStatus(deleteResponse, 403).body.message,
          new RegExp(`used by ${referrer.kind} "referrer"`),
        );
        if (!kind.isRefNameOptional) continue;
        const { stdout } = assertExitCode(await runCliWithCluster('audit', '-n', namespace), 0);
        const objectPrefix = `${referrer.kind} ${namespace}`;
        assert.match(
          stdout,
          new RegExp(`── ${objectPrefix}/referrer\n[^]*warning: ${objectPrefix}/dangling`),
        );
      }
    });

    test('audit and next read a stored CaptMachineTemplate', async () => {
      const namespace = await controlPlane.createNamespace();
      await controlPlane.create(
        createTemplate(namespace, 'workers'),
        createClusterApiDeployment(namespace, 'pool', 'workers'),
      );
      assert.match(
        assertExitCode(await runCliWithCluster('audit', '-n', namespace), 0).stdout,
        /nodes\n└── CaptMachineTemplate .*workers\n +└── MachineDeployment [^]*\n0 errors, 0 warnings/,
      );
      const runNext = (field) =>
        runCliWithCluster('next', 'workers', '-n', namespace, '--set', `${field}.example.com/on=true`);
      const nextTemplate = load(assertExitCode(await runNext(tagsField), 0).stdout);
      assert.deepEqual(getNodeFields(nextTemplate)[tagsField], { 'example.com/on': 'true' });
      await controlPlane.create(nextTemplate);
      assert.match(assertExitCode(await runNext(unknownTagsField), 1).stderr, /unknown field/);
    });

    test('check denies exactly the mutated objects that the API server denies, for every kind', async () => {
      const namespace = await controlPlane.createNamespace();
      const validObjects = [
        createVersionedWorkspaceTemplate(namespace, 'w'),
        createTemplate(namespace, 'w'),
        ...listRelatedKinds(captVersion).map((kind) =>
          createReferrer(kind, namespace, 'w', { name: 'nodes' }, captVersion),
        ),
      ];
      const samples = await fc.sample(createMutationArbitrary(validObjects), {
        seed: Number(process.env.SEED ?? 6),
        numRuns: 250,
      });
      const objects = samples.map((object, index) =>
        withNestedField(object, ['metadata', 'name'], `case-${index}`),
      );
      const deniedObjects = [];
      for (const object of objects) {
        const { status } = await controlPlane.tryCreate(object, {
          query: '?dryRun=All&fieldValidation=Strict',
        });
        if (status !== 201) deniedObjects.push(object);
      }
      const deniedCount = deniedObjects.length;
      assert.ok(deniedCount > 50 && deniedCount < 240, `${deniedCount} objects were denied`);

      const manifestFile = createTempFile([createVersionedWorkspaceTemplate(namespace, 'nodes'), ...objects]);
      for (const schemaFlags of [
        ['--capt', captVersion],
        ['--kubeconfig', controlPlane.kubeconfig],
      ]) {
        const { stdout } = await runCli(['check', manifestFile, '-o', 'json', ...schemaFlags]);
        const errorFindings = JSON.parse(stdout).findings.filter(({ severity }) => severity === 'error');
        const deniedNames = new Set(errorFindings.map(({ name }) => name));
        assert.deepEqual(
          objects.filter(({ metadata }) => deniedNames.has(metadata.name)),
          deniedObjects,
        );
      }
    });

    test('the demo manifests get the documented decisions, and check detects their CAPT version', async () => {
      const namespace = await controlPlane.createNamespace([]);
      const demoName = captVersion === '0.3' ? 'demo' : `demo-${captVersion}`;
      const demoDirectory = join(REPOSITORY_ROOT, 'examples', demoName);
      const applyFile = (fileName) =>
        controlPlane.kubectl(['apply', '-n', namespace, '-f', join(demoDirectory, fileName)]);
      assertExitCode(await applyFile('1-admitted.yaml'), 0);
      assert.match(
        assertExitCode(await applyFile('2-missing-reference.yaml'), 1).stderr,
        /"eks-ndoes" not found/,
      );
      assert.match(assertExitCode(await applyFile('3-spec-edit.yaml'), 1).stderr, /field is immutable/);
      const { stdout } = assertExitCode(await runCli(['check', join(demoDirectory, '1-admitted.yaml')]), 0);
      assert.ok(stdout.includes(`against CAPT ${captVersion} (best fit)`), stdout);
    });

    const samplePath =
      UPSTREAM_DATA_DIRECTORY &&
      join(UPSTREAM_DATA_DIRECTORY, UPSTREAM_DIRECTORIES[captVersion], 'sample.yaml');
    if (!samplePath || !existsSync(samplePath)) return;
    test('the server and check allow the upstream sample after spec.strategy is set', async () => {
      const withStrategy = (object) =>
        object.kind === 'CaptMachineDeployment'
          ? withNestedField(object, ['spec', 'strategy', 'type'], 'RollingUpdate')
          : object;
      const sampleObjects = loadAll(readFileSync(samplePath, 'utf8')).filter(Boolean);
      const manifestFile = createTempFile(sampleObjects.map(withStrategy));
      assertExitCode(await controlPlane.kubectl(['apply', '-f', manifestFile]), 0);
      const { stdout } = assertExitCode(await runCli(['check', manifestFile]), 0);
      assert.ok(stdout.includes(`CAPT ${captVersion}`));
    });
  });
}

test('allows a ClusterClass template without a WorkspaceTemplate reference, or without its name', async () => {
  const controlPlane = controlPlanes.find(({ capt }) => capt === '0.4');
  const namespace = await controlPlane.createNamespace();
  for (const kind of listRelatedKinds('0.4').filter(({ isRefNameOptional }) => isRefNameOptional)) {
    for (const [index, templateRef] of [undefined, {}, { name: '' }, { namespace: 'other' }].entries()) {
      const { body, headers } = assertStatus(
        await controlPlane.tryCreate(createReferrer(kind, namespace, `t${index}`, templateRef, '0.4')),
        201,
      );
      assert.deepEqual(getNestedField(body, kind.templateRefPath), templateRef);
      assert.equal(headers.warning, undefined);
    }
  }
  assertExitCode(await runCli(['audit', '-n', namespace, '--kubeconfig', controlPlane.kubeconfig]), 0);
  assertStatus(await controlPlane.tryDelete(createWorkspaceTemplate(namespace, 'nodes')), 200);
});

/** Returns `path` and the path of every value nested in `value`. */
function listPaths(value, path) {
  if (typeof value !== 'object') return [path];
  return [path, ...Object.keys(value).flatMap((key) => listPaths(value[key], [...path, key]))];
}

/** Generates a copy of an element of `objects` in which one value is removed, replaced or added. */
function createMutationArbitrary(objects) {
  const extraFields = [
    { replicas: 2 },
    { replicas: 2 ** 31 },
    { tags: { a: 'b' } },
    { nodeType: 'Fargate' },
    { varmap: { any: [{ thing: 1 }] } },
    { deletionPolicy: 'Keep' },
    { strategy: { rollingUpdate: { maxSurge: '10%', maxUnavailable: 1 } } },
    { strategy: { rollingUpdate: { maxSurge: true } } },
    { controlPlaneConfig: { region: 'Ohio' } },
    { controlPlaneConfig: { timeouts: {} } },
    { controlPlaneConfig: { region: 'us-east-2', timeouts: { vpcReadyTimeout: 0 } } },
    { waitForSecrets: [{ name: 'a' }] },
  ];
  return fc.constantFrom(...objects).chain((object) => {
    const pathArbitrary = fc.constantFrom(...listPaths(object.spec, ['spec']));
    const replacementArbitrary = fc.tuple(
      pathArbitrary,
      fc.constantFrom(undefined, undefined, null, 'nodes', 1, true, [], {}),
    );
    const additionArbitrary = fc
      .tuple(pathArbitrary, fc.constantFrom(...extraFields))
      .filter(([path]) => typeof getNestedField(object, path) === 'object')
      .map(([path, fields]) => [path, { ...getNestedField(object, path), ...fields }]);
    const statusArbitrary = fc.tuple(
      fc.constant(['status']),
      fc.constantFrom({}, { ready: true }, { unknownField: 1 }),
    );
    return fc
      .oneof(replacementArbitrary, additionArbitrary, additionArbitrary, statusArbitrary)
      .map(([path, value]) => withNestedField(object, path, value));
  });
}
