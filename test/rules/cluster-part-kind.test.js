import {
  createExampleCaptCluster,
  createExampleCluster,
  createExampleControlPlane,
} from '../../src/rules/examples.ts';
import { API_VERSION, createCluster } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('cluster-part-kind', {
  valid: [
    {
      name: 'a CAPTCluster and a CAPTControlPlane',
      object: createCluster('default', 'shop', createExampleCaptCluster(), createExampleControlPlane()),
    },
    { name: 'the kind of another provider', object: createExampleCluster({ kind: 'DockerCluster' }) },
  ],
  invalid: [
    {
      name: 'a CAPTControlPlane kind in the wrong case',
      object: createCluster('default', 'shop', createExampleCaptCluster(), {
        ...createExampleControlPlane(),
        kind: 'CaptControlPlane',
      }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.controlPlaneRef.kind',
          message:
            '"CaptControlPlane" is not the expected kind, so Cluster API will never find the CAPTControlPlane',
          remediation: 'use "CAPTControlPlane"',
        },
      ],
    },
    {
      name: 'a CAPTControlPlane in the infrastructure API group',
      object: createCluster('default', 'shop', createExampleCaptCluster(), {
        ...createExampleControlPlane(),
        apiVersion: API_VERSION,
      }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.controlPlaneRef.apiVersion',
          message:
            '"infrastructure.cluster.x-k8s.io/v1beta1" is not the expected apiVersion, so Cluster API will never find the CAPTControlPlane',
          remediation: 'CAPTControlPlane is in the API group controlplane.cluster.x-k8s.io',
        },
      ],
    },
  ],
});
