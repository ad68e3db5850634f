import { REGION_ANNOTATION } from '../../src/capt/clusters.ts';
import { createExampleCluster, createExampleControlPlane } from '../../src/rules/examples.ts';
import { withMetadata } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const CONTROL_PLANE_WITHOUT_REGION = createExampleControlPlane({ controlPlaneConfig: undefined });

ruleTester.run('missing-region', {
  valid: [
    {
      name: 'a Cluster with the region annotation',
      objects: [withMetadata(createExampleCluster(), { annotations: { [REGION_ANNOTATION]: 'eu-west-1' } })],
      object: CONTROL_PLANE_WITHOUT_REGION,
    },
    {
      name: 'CAPT 0.4, which inherits the region of the CAPTCluster',
      object: CONTROL_PLANE_WITHOUT_REGION,
      captVersion: '0.4',
    },
  ],
  invalid: [
    {
      name: 'a Cluster without the region annotation',
      objects: [createExampleCluster()],
      object: CONTROL_PLANE_WITHOUT_REGION,
      errors: [
        {
          severity: 'warning',
          field: 'spec.controlPlaneConfig.region',
          message:
            'region is set neither here nor in the cluster.x-k8s.io/region annotation of a Cluster "shop", so CAPT will not create a kubeconfig',
          remediation: 'set spec.controlPlaneConfig.region',
        },
      ],
    },
    {
      name: 'an empty region',
      object: createExampleControlPlane({ controlPlaneConfig: { region: '' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.controlPlaneConfig.region',
          message:
            'region is set neither here nor in the cluster.x-k8s.io/region annotation of a Cluster "shop", so CAPT will not create a kubeconfig',
        },
      ],
    },
  ],
});
