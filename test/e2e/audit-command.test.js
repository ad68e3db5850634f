import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode, startControlPlane } from '../support/api.js';
import {
  createClusterApiDeployment,
  createClusterClass,
  createMachineTemplate,
  createWorkspaceTemplate,
} from '../support/fixtures.js';
import { seedUnvalidatedObjects } from '../support/unvalidated-objects.js';

// No webhook is registered, so the API server stores invalid objects.
const controlPlane = await startControlPlane();
after(() => controlPlane.stop());
const { namespace, otherNamespace } = await seedUnvalidatedObjects(controlPlane);

const runCliWithCluster = (args, kubeconfig = controlPlane.kubeconfig) =>
  runCli([...args, '--kubeconfig', kubeconfig]);

test('audit prints the reference tree and the findings of stored objects', async () => {
  const { stdout, stderr } = assertExitCode(await runCliWithCluster(['audit']), 1);
  const expectedTree = `WorkspaceTemplate NS/gone (missing)
└── CaptMachineTemplate NS/orphan (dangling) (unused)
WorkspaceTemplate NS/nodes
├── CaptMachineTemplate NS/workers
│   ├── ClusterClass NS/class
│   └── MachineDeployment NS/pool
├── CaptMachineTemplate NS/workers-v2 (unused)
├── CaptMachineTemplate ${otherNamespace}/visitor (unused)
└── WorkspaceTemplateApply NS/apply
WorkspaceTemplate NS/spare (unused)
CaptMachineTemplate NS/vanished (missing)
└── MachineSet NS/lost (dangling)`;
  assert.equal(stdout.split('\n\n')[0], expectedTree.replaceAll('NS', namespace));
  assert.match(stdout, /^error: .*orphan: .*\[missing-reference\]$/m);
  assert.match(stdout, /^error: .*workers-v2: .*\[empty-label-value\]$/m);
  assert.match(stdout, /^warning: MachineSet .*\[missing-machine-template\]\n\n2 errors, 5 warnings\n$/m);
  assert.equal(stderr, '');
});

test('audit --strict exits with 1 on a warning', async () => {
  const testNamespace = await controlPlane.createNamespace();
  const machineTemplate = createMachineTemplate(testNamespace, 'old');
  await controlPlane.create(machineTemplate);
  assertExitCode(await runCliWithCluster(['audit', '-n', testNamespace]), 0);
  assertExitCode(await runCliWithCluster(['audit', '-n', testNamespace, '--strict']), 1);
  await controlPlane.tryDelete(machineTemplate);
  await controlPlane.tryDelete(createWorkspaceTemplate(testNamespace, 'nodes'));
});

test('audit --namespace resolves a cross-namespace reference', async () => {
  const { stdout } = assertExitCode(
    await runCliWithCluster(['audit', '-n', otherNamespace, '-o', 'json']),
    0,
  );
  const referrerNode = {
    kind: 'CaptMachineTemplate',
    namespace: otherNamespace,
    name: 'visitor',
    marks: ['unused'],
    usedBy: [],
  };
  assert.deepEqual(JSON.parse(stdout), {
    findings: [],
    unseen: [],
    tree: [{ kind: 'WorkspaceTemplate', namespace, name: 'nodes', marks: [], usedBy: [referrerNode] }],
  });
});

test('audit reports a forbidden LIST, and marks no object as unused, dangling or missing', async () => {
  await controlPlane.apply({
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name: 'viewer', namespace },
  });
  const username = `system:serviceaccount:${namespace}:viewer`;
  await controlPlane.grantAccess(username, namespace, ['list'], ['captmachinetemplates']);
  const kubeconfig = controlPlane.writeKubeconfig({
    user: { token: await controlPlane.createToken(namespace, 'viewer') },
  });
  const { stdout } = assertExitCode(await runCliWithCluster(['audit', '-n', namespace], kubeconfig), 2);
  assert.match(stdout, /no permission to list WorkspaceTemplate /);
  assert.doesNotMatch(stdout, /\((unused|dangling|missing)\)/);
});

test('audit and next read Cluster API v1beta1 if no other version is served', async (context) => {
  const legacyControlPlane = await startControlPlane({ kinds: ['WorkspaceTemplate', 'CaptMachineTemplate'] });
  context.after(() => legacyControlPlane.stop());
  const withOnlyV1beta1 = (crd) => ({
    ...crd,
    spec: {
      ...crd.spec,
      versions: [{ ...crd.spec.versions.find(({ name }) => name === 'v1beta1'), storage: true }],
    },
  });
  await legacyControlPlane.installCrds(['ClusterClass', 'MachineDeployment'], withOnlyV1beta1);
  await legacyControlPlane.create(
    createWorkspaceTemplate('default', 'nodes'),
    createMachineTemplate('default', 'workers'),
    createClusterClass('default', 'class', 'workers', { version: 'v1beta1' }),
    createClusterApiDeployment('default', 'pool', 'workers', { version: 'v1beta1' }),
  );
  assert.match(
    assertExitCode(await runCliWithCluster(['audit'], legacyControlPlane.kubeconfig), 0).stdout,
    /├── ClusterClass default\/class\n.*└── MachineDeployment default\/pool/,
  );
  assert.match(
    (await runCliWithCluster(['next', 'workers'], legacyControlPlane.kubeconfig)).stderr,
    /clusterclasses.v1beta1.*template\/infrastructure\/ref\/name/,
  );
});
