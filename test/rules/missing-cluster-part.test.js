import { createExampleCaptCluster, createExampleControlPlane } from '../../src/rules/examples.ts';
import { createCluster, TERMINATING_METADATA, withMetadata } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const SHOP_CLUSTER = createCluster(
  'default',
  'shop',
  createExampleCaptCluster(),
  createExampleControlPlane(),
);

ruleTester.run('missing-cluster-part', {
  valid: [
    {
      name: 'an existing CAPTCluster and CAPTControlPlane',
      objects: [createExampleCaptCluster(), createExampleControlPlane()],
      object: SHOP_CLUSTER,
    },
    {
      name: 'a terminating Cluster',
      object: withMetadata(SHOP_CLUSTER, TERMINATING_METADATA),
      enforcementPoint: 'audit',
    },
    {
      name: 'an admission request, because a Cluster is usually created first',
      object: SHOP_CLUSTER,
      enforcementPoint: 'server',
    },
  ],
  invalid: [
    {
      name: 'a missing CAPTControlPlane',
      objects: [createExampleCaptCluster()],
      object: SHOP_CLUSTER,
      errors: [
        {
          severity: 'warning',
          field: 'spec.controlPlaneRef.name',
          message: 'CAPTControlPlane "shop" not found in namespace "default", so nothing will be provisioned',
          remediation: 'create it, or correct the name',
        },
      ],
    },
    {
      name: 'a missing CAPTCluster and CAPTControlPlane in an audit',
      object: SHOP_CLUSTER,
      enforcementPoint: 'audit',
      errors: [
        {
          severity: 'warning',
          field: 'spec.infrastructureRef.name',
          message: 'CAPTCluster "shop" not found in namespace "default", so nothing will be provisioned',
        },
        {
          severity: 'warning',
          field: 'spec.controlPlaneRef.name',
          message: 'CAPTControlPlane "shop" not found in namespace "default", so nothing will be provisioned',
        },
      ],
    },
  ],
});
