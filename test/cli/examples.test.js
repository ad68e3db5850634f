import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { load } from 'js-yaml';
import { REPOSITORY_ROOT } from '../../testenv/processes.js';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { checkContent } from '../support/check.js';
import { createWorkersTemplate, getNodeFields, NODES_TEMPLATE } from '../support/fixtures.js';

const POLICY_FILE = join(REPOSITORY_ROOT, 'examples/policy/policy.yaml');
const INHERITANCE_DIRECTORY = join(REPOSITORY_ROOT, 'examples/inheritance');

test('examples/inheritance passes the example policy, and next prints inherited and defaulted fields', async () => {
  const flags = ['--config', POLICY_FILE, '-n', 'shop-prod'];
  assertExitCode(await runCli(['check', '--strict', INHERITANCE_DIRECTORY, ...flags]), 0);
  const { stdout } = assertExitCode(await runCli(['next', 'gpu', '-f', INHERITANCE_DIRECTORY, ...flags]), 0);
  const { scaling, labels, additionalTags } = getNodeFields(load(stdout));
  assert.deepEqual(
    { ...scaling, ...labels, ...additionalTags },
    {
      minSize: 1,
      desiredSize: 2,
      maxSize: 8,
      team: 'platform',
      accelerator: 'a10g',
      ManagedBy: 'capt',
      Environment: 'production',
    },
  );
});

test('the example policy reports an oversized node group and a previous-generation instance type', async () => {
  const machineTemplate = createWorkersTemplate({
    instanceType: 't2.large',
    scaling: { minSize: 1, desiredSize: 1, maxSize: 31 },
  });
  const { rules } = await checkContent([NODES_TEMPLATE, machineTemplate], '--config', POLICY_FILE);
  assert.deepEqual(rules, ['policy/node-budget', 'policy/current-generation']);
});
