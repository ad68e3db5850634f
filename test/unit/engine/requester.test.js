import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createExampleCaptCluster } from '../../../src/rules/examples.ts';
import { evaluateCase } from '../../support/rule-tester.js';

const POLICY = { writers: { captAccounts: ['system:serviceaccount:infra:custom'] } };
const INVALID_CLUSTER = createExampleCaptCluster({ existingVpcId: 'vpc-1' });

const CASES = [
  { account: 'capt-system:capt-controller-manager', canUpdateStatus: false, isCapt: true },
  {
    account: 'capt-system:appthrust-capt-controller-manager-control-plane',
    canUpdateStatus: false,
    isCapt: true,
  },
  { account: 'capt-system:capt-controller-manager-infrastructure', canUpdateStatus: false, isCapt: true },
  { account: 'infra:prod-capt-controller-manager', canUpdateStatus: true, isCapt: true },
  { account: 'infra:custom', canUpdateStatus: false, isCapt: true },
  { account: 'infra:prod-capt-controller-manager', canUpdateStatus: false, isCapt: false },
  { account: 'flux-system:capt-deployer', canUpdateStatus: true, isCapt: false },
  { account: 'capt-system:deployer', canUpdateStatus: true, isCapt: false },
  { account: 'capi-system:capi-controller-manager', canUpdateStatus: true, isCapt: false },
];

// The engine downgrades denials to warnings only for CAPT's service accounts.
for (const { account, canUpdateStatus, isCapt } of CASES) {
  const expectedSeverity = isCapt ? 'warning' : 'error';
  test(`${account} ${canUpdateStatus ? 'with' : 'without'} status update permission gets severity ${expectedSeverity}`, async () => {
    const { findings } = await evaluateCase({
      object: INVALID_CLUSTER,
      username: `system:serviceaccount:${account}`,
      isAuthorized: canUpdateStatus,
      policy: POLICY,
    });
    assert.deepEqual(
      findings.map(({ severity, ruleId }) => [severity, ruleId]),
      [[expectedSeverity, 'vpc-source']],
    );
  });
}
