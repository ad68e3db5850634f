import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RULE_IDS, RULES } from '../../src/rules/index.ts';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { createTempFile } from '../support/files.js';
import { createWorkersTemplate, NODES_TEMPLATE } from '../support/fixtures.js';

const scalingOrderRule = RULES.find(({ id }) => id === 'scaling-order');

test('explain lists every rule once, with its mode', async () => {
  const { stdout } = assertExitCode(await runCli(['explain']), 0);
  const listedRuleIds = Array.from(stdout.matchAll(/^ {2}(\S+) +(?:deny|warn) /gm), ([, ruleId]) => ruleId);
  assert.deepEqual(listedRuleIds, [...new Set(RULE_IDS)]);
});

test('explain RULE prints the description, an invalid example and a valid example', async () => {
  const { stdout } = assertExitCode(await runCli(['explain', 'scaling-order']), 0);
  assert.ok(stdout.includes(scalingOrderRule.description));
  assert.match(stdout, /Invalid example:.*kind: CaptMachineTemplate.*Valid example:.*maxSize/s);
});

test('explain suggests the closest rule id for a misspelled id', async () => {
  const { stderr } = assertExitCode(await runCli(['explain', 'scaling-odrer']), 2);
  assert.match(stderr, /did you mean "scaling-order"/);
});

test('SARIF output has the same rule description as explain', async () => {
  const manifestFile = createTempFile([
    NODES_TEMPLATE,
    createWorkersTemplate({ scaling: { minSize: 3, desiredSize: 2, maxSize: 4 } }),
  ]);
  const { stdout } = await runCli(['check', manifestFile, '-o', 'sarif']);
  const [{ tool, results }] = JSON.parse(stdout).runs;
  const ruleDescriptor = tool.driver.rules.find(({ id }) => id === results[0].ruleId);
  assert.equal(ruleDescriptor.fullDescription.text, scalingOrderRule.description);
});
