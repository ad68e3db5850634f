import assert from 'node:assert/strict';
import { test } from 'node:test';
import { computeWorkspaceFingerprint } from '../../../src/capt/drift.ts';

test('the Workspace fingerprint ignores the order of vars, explicit defaults and fields of later provider versions', () => {
  const vars = [
    { key: 'a', value: '1' },
    { key: 'b', value: '2' },
  ];
  const liveSpec = {
    managementPolicies: ['*'],
    forProvider: { vars, entrypoint: '', remotePullPolicy: 'Always' },
  };
  assert.equal(
    computeWorkspaceFingerprint(liveSpec),
    computeWorkspaceFingerprint({ forProvider: { vars: vars.toReversed() } }),
  );
});
