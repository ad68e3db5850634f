import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { withNestedField } from '../../src/util/json.ts';
import { runOrThrow, waitUntil } from '../../testenv/processes.js';
import { findProgramDirectory } from '../../testenv/tools.js';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode, assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { provisionWorkspace } from '../support/capt-controller.js';
import { createChart } from '../support/clients.js';
import { createTempDirectory, createTempFile } from '../support/files.js';
import {
  createApply,
  createCaptControlPlane,
  createTemplateWithVariable,
  createWorkspace,
  withSpec,
} from '../support/fixtures.js';

const controlPlane = await startControlPlane();
const webhook = await startRegisteredWebhook(controlPlane, { args: ['--dangling-grace=0s'] });
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

const runCommand = (command, namespace, ...args) =>
  runCli([command, '-n', namespace, '--kubeconfig', controlPlane.kubeconfig, ...args]);
const runJsonCommand = async (...args) => JSON.parse((await runCommand(...args, '-o', 'json')).stdout);
const runShellCommand = (commandLine) =>
  runOrThrow('sh', ['-c', commandLine], { env: { ...process.env, KUBECONFIG: controlPlane.kubeconfig } });
const listDriftFindings = async (namespace) =>
  (await runJsonCommand('audit', namespace)).findings.filter(({ rule }) => rule === 'workspace-drift');
/** Runs `plan`, and returns the `live` field of the first Workspace. */
const getLiveComparison = async (namespace, ...paths) =>
  (await runJsonCommand('plan', namespace, ...paths)).workspaces[0].live;
const waitForEvent = ({ metadata }, expectedEvent) =>
  waitUntil(`the Event ${expectedEvent}`, async () =>
    (await controlPlane.listEvents(metadata.namespace, metadata.name)).includes(expectedEvent),
  );
const updateVersion = (captControlPlane, version) =>
  controlPlane.patch(captControlPlane, { spec: { version } });

async function provisionControlPlane() {
  const namespace = await controlPlane.createNamespace([]);
  // The apostrophe tests the shell quoting of the patch command.
  const template = createTemplateWithVariable(namespace, 'nodes', "it's ${kubernetes_version}");
  const captControlPlane = createCaptControlPlane(namespace, namespace);
  await controlPlane.create(template, captControlPlane);
  const [, workspace] = await provisionWorkspace(controlPlane, captControlPlane);
  return { namespace, template, captControlPlane, workspace };
}

test("reports a spec.version change in a warning, in audit and in an Event, until plan's patch command has run", async () => {
  const { namespace, captControlPlane, workspace } = await provisionControlPlane();
  const { warning } = assertStatus(await updateVersion(captControlPlane, '1.32'), 200).headers;
  assert.match(warning, new RegExp(`${namespace}-eks-controlplane.*spec.version.*capt-webhook plan`));
  const findings = await listDriftFindings(namespace);
  assert.deepEqual(
    findings.map(({ kind }) => kind),
    ['CAPTControlPlane'],
  );
  assert.match(findings[0].message, /in spec.forProvider.vars\[input\]$/);
  await waitForEvent(captControlPlane, 'Warning WorkspaceDrift');
  assert.ok(await webhook.getMetricValue('faulty_objects', '"CAPTControlPlane"', '"drifted"'));

  const { stdout } = assertExitCode(await runCommand('plan', namespace), 0);
  assert.match(stdout, /- "it's 1.31"\n +\+ "it's 1.32".*applies a patch immediately/s);
  assert.equal((await controlPlane.get(workspace)).metadata.generation, 1);
  const [patchCommand] = /^kubectl patch .*/m.exec(stdout);
  await runShellCommand(patchCommand);
  assert.deepEqual(await listDriftFindings(namespace), []);
  assert.equal((await getLiveComparison(namespace)).state, 'current');
  await waitForEvent(captControlPlane, 'Normal WorkspaceCurrent');
  // The patch has a precondition on `metadata.generation`, so a second run fails.
  await assert.rejects(runShellCommand(patchCommand));
});

test('does not warn about an UPDATE if the Workspace was patched from the new manifest first', async () => {
  const { namespace, captControlPlane } = await provisionControlPlane();
  const manifestFile = createTempFile([withSpec(captControlPlane, { version: '1.32' })]);
  await runShellCommand((await getLiveComparison(namespace, manifestFile)).patch);
  assert.equal(assertStatus(await updateVersion(captControlPlane, '1.32'), 200).headers.warning, undefined);
});

test('warns about the existing and pending Workspaces of an updated WorkspaceTemplate, and reports the drift', async () => {
  const { namespace, template, captControlPlane } = await provisionControlPlane();
  await controlPlane.create(
    createApply(namespace, `${namespace}-pending`, { variables: { kubernetes_version: '1' } }),
  );
  const patch = withNestedField({}, ['spec', 'template', 'spec', 'forProvider', 'entrypoint'], 'eks');
  await waitUntil('both WorkspaceTemplateApplies to be cached', async () => {
    const { headers } = await controlPlane.patch(template, patch, '?dryRun=All');
    assert.match(
      headers.warning,
      /eks-controlplane.*1 Workspace whose WorkspaceTemplateApply is still pending/,
    );
    return true;
  });
  await controlPlane.patch(template, patch);
  await waitForEvent(captControlPlane, 'Warning WorkspaceDrift');
});

test('does not report a manually set deletionPolicy Orphan as drift, and preserves the field in a patch', async () => {
  const { namespace, captControlPlane, workspace } = await provisionControlPlane();
  await controlPlane.patch(workspace, { spec: { deletionPolicy: 'Orphan' } });
  assert.deepEqual(await listDriftFindings(namespace), []);
  await updateVersion(captControlPlane, '1.32');
  await runShellCommand((await getLiveComparison(namespace)).patch);
  assert.equal((await controlPlane.get(workspace)).spec.deletionPolicy, 'Orphan');
});

test('plan prints no diff and no patch for a Workspace that the object does not own', async () => {
  const namespace = await controlPlane.createNamespace();
  await controlPlane.create(createWorkspace(namespace, { forProvider: { module: 'private' } }));
  const manifestFile = createTempFile([createApply(namespace, namespace)]);
  assert.deepEqual(await getLiveComparison(namespace, manifestFile), { state: 'taken' });
});

test("plan exits 2 without a patch for the manifests of several clusters, or for a chart's default values", async () => {
  const { namespace, template, captControlPlane } = await provisionControlPlane();
  const createManifests = (version) => [template, withSpec(captControlPlane, { version })];
  const directories = [
    createTempDirectory({
      'dev/all.yaml': createManifests('1.33'),
      'prod/all.yaml': createManifests('1.31'),
    }),
  ];
  if (findProgramDirectory('helm')) directories.push(createChart(createManifests('1.33')));
  for (const directory of directories) {
    const { stdout, stderr } = assertExitCode(await runCommand('plan', namespace, directory), 2);
    assert.doesNotMatch(stdout, /kubectl patch/);
    assert.match(stderr, /not compared with the cluster/);
  }
});
