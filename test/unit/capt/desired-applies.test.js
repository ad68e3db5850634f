import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildDesiredApplies } from '../../../src/capt/desired-applies.ts';
import { DEFAULT_CAPT_FEATURES } from '../../../src/capt/features.ts';
import { CAPT_CLUSTER, CONTROL_PLANE, MACHINE } from '../../../src/capt/kinds.ts';
import { createCaptCluster, createCaptControlPlane, createCaptMachine } from '../../support/fixtures.js';

function summarizeMainApply(kind, object) {
  const [{ applyName, variables }] = buildDesiredApplies(kind, object, 'ns', DEFAULT_CAPT_FEATURES);
  return {
    applyName,
    variables: Object.fromEntries([...variables].map(([name, { value }]) => [name, value])),
  };
}

test('derives the WorkspaceTemplateApply name and variables of a CAPTCluster', () => {
  assert.deepEqual(summarizeMainApply(CAPT_CLUSTER, createCaptCluster('ns', 'a')), {
    applyName: 'a-vpc',
    variables: { cluster_name: 'a', vpc_name: 'a-vpc', environment: 'production' },
  });
});

test('derives the WorkspaceTemplateApply name and variables of a CAPTControlPlane', () => {
  const captControlPlane = createCaptControlPlane('ns', 'a', {
    controlPlaneConfig: { region: 'r', endpointAccess: { public: true } },
    additionalTags: { K: 'v' },
  });
  assert.deepEqual(summarizeMainApply(CONTROL_PLANE, captControlPlane), {
    applyName: 'a-eks-controlplane-apply',
    variables: {
      cluster_name: 'a',
      kubernetes_version: '1.31',
      region: 'r',
      endpoint_public_access: 'true',
      endpoint_private_access: 'false',
      tags_K: 'v',
    },
  });
});

test('derives the WorkspaceTemplateApply name and variables of a CaptMachine', () => {
  assert.deepEqual(
    summarizeMainApply(MACHINE, createCaptMachine('ns', 'a', { labels: { b: '2', a: '1' } })),
    {
      applyName: 'a-machine',
      variables: { instance_type: 't3.medium', node_group: 'workers', labels: 'map[a:1 b:2]' },
    },
  );
});

test('derives no WorkspaceTemplateApply for a CAPTCluster with existingVpcId', () => {
  const captCluster = createCaptCluster('ns', 'a', { existingVpcId: 'vpc-1' });
  assert.deepEqual(buildDesiredApplies(CAPT_CLUSTER, captCluster, 'ns', DEFAULT_CAPT_FEATURES), []);
});
