import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { load } from 'js-yaml';
import { runProcess } from '../../testenv/processes.js';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode, assertStatus, startControlPlane } from '../support/api.js';
import { createTempDirectory, createTempFile } from '../support/files.js';
import {
  createApply,
  createMachineTemplate,
  createTemplateWithVariable,
  createVersionedMachineTemplate,
  getNodeFields,
  withTemplateRef,
} from '../support/fixtures.js';
import { createFluxKustomization } from '../support/gitops.js';
import { seedUnvalidatedObjects } from '../support/unvalidated-objects.js';

// No webhook is registered, so the API server stores invalid objects.
const controlPlane = await startControlPlane();
after(() => controlPlane.stop());
const { namespace } = await seedUnvalidatedObjects(controlPlane);

const runCliWithCluster = (args, kubeconfig = controlPlane.kubeconfig) =>
  runCli([...args, '--kubeconfig', kubeconfig]);
const runNext = (...flags) => runCliWithCluster(['next', 'workers', '-n', namespace, ...flags]);

test('check resolves references in the cluster, and validates a stored object as an UPDATE', async () => {
  const manifestFile = createTempFile([
    createMachineTemplate(namespace, 'new'),
    createMachineTemplate(namespace, 'workers', { instanceType: 'm5.large' }),
    createMachineTemplate(namespace, 'orphan', withTemplateRef('gone')),
  ]);
  const { stdout } = assertExitCode(await runCliWithCluster(['check', manifestFile, '-o', 'json']), 1);
  assert.deepEqual(
    JSON.parse(stdout).findings.map(({ name, rule }) => [name, rule]),
    [['workers', 'immutable-spec']],
  );
});

test('check and audit exit with 2 if the API server returns 401', async () => {
  const kubeconfig = controlPlane.writeKubeconfig({ user: { token: 'invalid' } });
  const manifestFile = createTempFile([createMachineTemplate(namespace, 'new')]);
  assert.match(assertExitCode(await runCliWithCluster(['check', manifestFile], kubeconfig), 2).stderr, /401/);
  assert.match(
    assertExitCode(await runCliWithCluster(['audit'], kubeconfig), 2).stdout,
    /could not list WorkspaceTemplate .*401/,
  );
});

test('plan prints a Workspace with an unresolved Flux variable, but does not compare it with the cluster', async () => {
  const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'vars' }] };
  const directory = createTempDirectory({
    'net/a.yaml': [
      createTemplateWithVariable(undefined, 'nodes', '${region}'),
      createApply(undefined, 'net'),
    ],
    'net/more.jsonnet': "{ kind: 'CAPTCluster' }",
    'sync.yaml': [createFluxKustomization('net', './net', { targetNamespace: 'fleet', postBuild })],
  });
  const { stdout, stderr } = assertExitCode(await runCli(['plan', directory]), 0);
  assert.match(stdout, /WorkspaceTemplateApply fleet\/net[^]*value: \$\{region\}/);
  assert.match(stderr, /more.jsonnet.*unverified/);
  assert.match(
    assertExitCode(await runCliWithCluster(['plan', directory]), 2).stderr,
    /fleet\/net: .*not compared with the cluster.*unrendered variable/,
  );
});

test('next --capt converts a stored CaptMachineTemplate to a later CAPT version', async () => {
  const storedTemplate = await controlPlane.get(createMachineTemplate(namespace, 'workers'));
  const expectedTemplate = createVersionedMachineTemplate('0.4', namespace, 'workers');
  const toFlagValue = (value) => (typeof value === 'string' ? value : JSON.stringify(value));
  const editFlags = [
    ...Object.keys(getNodeFields(storedTemplate)).map((field) => `--unset=${field}`),
    ...Object.entries(getNodeFields(expectedTemplate)).map(
      ([field, value]) => `--set=${field}=${toFlagValue(value)}`,
    ),
  ];
  assertExitCode(await runNext(...editFlags), 1);
  const { stdout } = assertExitCode(await runNext(...editFlags, '--capt=0.4'), 0);
  assert.deepEqual(load(stdout).spec, expectedTemplate.spec);
});

test('next prints a template with an unused name and no tracking metadata, and patches for its referrers', async () => {
  const { stdout, stderr } = assertExitCode(await runNext('--set', 'instanceType=m5.large'), 0);
  const nextTemplate = load(stdout);
  assert.deepEqual(nextTemplate.metadata, {
    name: 'workers-v3',
    namespace,
    labels: { team: 'a' },
    annotations: { 'capt-webhook/predecessor': 'workers' },
  });
  assert.equal(getNodeFields(nextTemplate).instanceType, 'm5.large');
  assertStatus(await controlPlane.tryCreate(nextTemplate), 201);

  const patchCommands = stderr.match(/kubectl patch .*/g);
  assert.equal(patchCommands.length, 2);
  const env = { ...process.env, KUBECONFIG: controlPlane.kubeconfig };
  for (const patchCommand of patchCommands) {
    const script = `${patchCommand} --cache-dir ${controlPlane.directory}/kubectl`;
    assertExitCode(await runProcess('sh', ['-c', script], { env }), 0);
  }
  assert.match(
    (await runCliWithCluster(['audit', '-n', namespace])).stdout,
    /workers \(unused\)[^]*workers-v3\n.*ClusterClass.*\n.*MachineDeployment/,
  );
});
