import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { UNKNOWN_VALUE } from '../../src/capt/workspace.ts';
import { withNestedField } from '../../src/util/json.ts';
import { UPSTREAM_DATA_DIRECTORY } from '../../testenv/crds.js';
import { REPOSITORY_ROOT } from '../../testenv/processes.js';
import { runCli } from '../../testenv/webhook.js';
import { createTempFile } from '../support/files.js';
import {
  createApply,
  createCaptCluster,
  createCaptControlPlane,
  createMachineObjects,
  createTemplateWithVariable,
} from '../support/fixtures.js';

async function runPlan(path, ...flags) {
  const { stdout } = await runCli(['plan', path, '-o', 'json', ...flags]);
  return JSON.parse(stdout).workspaces;
}

function getSortedWorkspaces(planEntries) {
  return planEntries
    .map(({ workspace }) => workspace)
    .toSorted((left, right) => (left.metadata.name < right.metadata.name ? -1 : 1));
}

// Each case records the Workspaces that the CAPT 0.3.0 manager created from `objects` and `templates`.
describe('plan matches the Workspaces that the CAPT manager created', async () => {
  const { templates, cases } = JSON.parse(readFileSync(join(REPOSITORY_ROOT, 'test/plans/capt-0.3.json')));
  const planEntries = await runPlan(
    createTempFile([...templates, ...cases.flatMap(({ objects }) => objects)]),
    '--capt=0.3',
  );
  for (const { name, objects, workspaces: expectedWorkspaces } of cases) {
    test(name, () => {
      const caseEntries = planEntries.filter(({ source }) => source.name === objects.at(-1).metadata.name);
      assert.deepEqual(getSortedWorkspaces(caseEntries), expectedWorkspaces);
    });
  }

  test('for a complete cluster, which triggers no warning', { skip: !UPSTREAM_DATA_DIRECTORY }, async () => {
    const inputPath = join(UPSTREAM_DATA_DIRECTORY, 'workspaces/input.yaml');
    const expectedWorkspaces = JSON.parse(
      readFileSync(join(UPSTREAM_DATA_DIRECTORY, 'workspaces/made.json')),
    );
    assert.deepEqual(getSortedWorkspaces(await runPlan(inputPath)), expectedWorkspaces);
    assert.equal((await runCli(['check', '--strict', inputPath])).code, 0);
  });
});

test('marks the values that are known only after apply', async () => {
  const [, kubeconfigEntry, machineSetEntry] = await runPlan(
    createTempFile([
      createTemplateWithVariable('default', 'nodes', '${WORKSPACE_NAME}'),
      createTemplateWithVariable('default', 'eks-kubeconfig-template', '${cluster_endpoint}'),
      createCaptControlPlane('default', 'a'),
      createMachineObjects('default', {})[1],
    ]),
  );
  assert.deepEqual(kubeconfigEntry.workspace.spec.forProvider.vars, [{ key: 'input', value: UNKNOWN_VALUE }]);
  assert.deepEqual(
    kubeconfigEntry.unknown.map(({ variable }) => variable),
    ['cluster_endpoint'],
  );
  assert.equal(machineSetEntry.workspace.metadata.name, UNKNOWN_VALUE);
});

test('substitutes region and name in a VPC template with CAPT 0.4', async () => {
  const inputPath = createTempFile([
    createTemplateWithVariable('a', 'nodes', '${region} ${name}'),
    createCaptCluster('a', 'shop'),
  ]);
  const [{ workspace }] = await runPlan(inputPath, '--capt=0.4');
  assert.equal(workspace.spec.forProvider.vars[0].value, 'eu-west-1 shop-vpc');
  const exitCodes = await Promise.all(
    ['0.3', '0.4'].map(
      async (captVersion) => (await runCli(['check', '--strict', '--capt', captVersion, inputPath])).code,
    ),
  );
  assert.deepEqual(exitCodes, [1, 0]);
});

test('plans an exported CaptMachineSet, and reports two WorkspaceTemplateApplies with one Workspace name', async () => {
  const exportedSet = withNestedField(createMachineObjects('a', {})[1], ['metadata', 'uid'], 'b5f3');
  const { code, stdout, stderr } = await runCli([
    'plan',
    createTempFile([
      createTemplateWithVariable('a', 'nodes', 'x'),
      exportedSet,
      createApply('a', 'net'),
      createApply('a', 'net-apply'),
    ]),
  ]);
  assert.match(stdout, /of CaptMachineSet/);
  assert.match(stderr, /a\/net: Workspace name "net" conflicts with that of a different object/);
  assert.equal(code, 1);
});
