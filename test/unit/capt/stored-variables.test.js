import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mergeStoredVariables } from '../../../src/capt/desired-applies.ts';

test('mergeStoredVariables drops an unknown variable that the applied WorkspaceTemplateApply does not have', () => {
  const desiredApply = { variables: new Map([['environment', { source: 'the Cluster' }]]) };
  const storedApply = { metadata: {}, spec: {}, status: { applied: true } };
  assert.equal(mergeStoredVariables(desiredApply, storedApply).variables.size, 0);
});
