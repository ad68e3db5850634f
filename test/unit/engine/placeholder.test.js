import assert from 'node:assert/strict';
import { test } from 'node:test';
import { validateObject } from '../../support/engine.js';
import { createMachineTemplate, withTemplateRef } from '../../support/fixtures.js';

async function getTriggeredRules(fields) {
  const { deniedRuleIds, warnedRuleIds } = await validateObject(
    createMachineTemplate('ns', 'workers', fields),
  );
  return { deniedRuleIds, warnedRuleIds };
}

for (const fields of [
  { instanceType: '<to be patched>' },
  { taints: [{ key: 'k', effect: 'TBD' }] },
  withTemplateRef('REPLACE_ME'),
]) {
  test(`reports only a placeholder warning for ${JSON.stringify(fields)}`, async () => {
    assert.deepEqual(await getTriggeredRules(fields), { deniedRuleIds: [], warnedRuleIds: ['placeholder'] });
  });
}

for (const [fields, expectedRule] of [
  [withTemplateRef('replace-me-nodes'), 'missing-reference'],
  [{ labels: { 'k8s.io/x': 'REPLACEME' } }, 'reserved-label'],
]) {
  test(`denies ${JSON.stringify(fields)} with ${expectedRule}`, async () => {
    assert.deepEqual(await getTriggeredRules(fields), { deniedRuleIds: [expectedRule], warnedRuleIds: [] });
  });
}
