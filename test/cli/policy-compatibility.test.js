import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { createTempFile } from '../support/files.js';
import { createWorkersTemplate, NODES_TEMPLATE } from '../support/fixtures.js';
import { getReleaseFixturePath, RELEASE_VERSIONS } from '../support/releases.js';

const runCheck = (policyFile, nodeFields) =>
  runCli([
    'check',
    createTempFile([NODES_TEMPLATE, createWorkersTemplate(nodeFields)]),
    '--config',
    policyFile,
  ]);

for (const releaseVersion of RELEASE_VERSIONS) {
  test(`applies the rule modes and validations of a ${releaseVersion} policy file`, async () => {
    const { stdout } = assertExitCode(
      await runCheck(getReleaseFixturePath(releaseVersion, 'policy.yaml'), {
        instanceType: 'z99.large',
        additionalTags: { team: 'a;b' },
        scaling: { minSize: 1, desiredSize: 1, maxSize: 31 },
      }),
      1,
    );
    assert.match(stdout, /unknown-instance-type/);
    assert.match(stdout, /policy\/node-budget/);
    assert.match(stdout, /at most 30 nodes/);
    assert.match(stdout, /2 errors, 0 warnings/);
  });

  test(`accepts a policy file that sets the mode of every ${releaseVersion} rule`, async () => {
    const ruleIds = readFileSync(getReleaseFixturePath(releaseVersion, 'rule-ids.txt'), 'utf8').match(/\S+/g);
    const policy = { rules: Object.fromEntries(ruleIds.map((ruleId) => [ruleId, 'warn'])) };
    assertExitCode(await runCheck(createTempFile(JSON.stringify(policy))), 0);
  });
}
