import { createExampleCaptCluster, createExampleControlPlane } from '../../src/rules/examples.ts';
import { createCluster } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const CLUSTER_WITH_SUFFIXED_REF = createCluster(
  'default',
  'shop',
  createExampleCaptCluster(),
  createExampleControlPlane({}, 'shop-control-plane'),
);

ruleTester.run('cluster-part-name', {
  valid: [
    {
      name: 'references with the name of the Cluster',
      object: createCluster('default', 'shop', createExampleCaptCluster(), createExampleControlPlane()),
    },
    {
      name: 'a different name on CAPT 0.4, which follows the references',
      object: CLUSTER_WITH_SUFFIXED_REF,
      captVersion: '0.4',
    },
  ],
  invalid: [
    {
      name: 'a different CAPTControlPlane name on CAPT 0.3',
      object: CLUSTER_WITH_SUFFIXED_REF,
      errors: [
        {
          severity: 'warning',
          field: 'spec.controlPlaneRef.name',
          message:
            'CAPT 0.3 will wait indefinitely for a Cluster named "shop-control-plane", because it finds the owner of a CAPTControlPlane by name',
          remediation: 'name the CAPTControlPlane "shop" too',
        },
      ],
    },
  ],
});
