import {
  createExampleCluster,
  createExampleMachineDeployment,
  createExampleMachineSet,
} from '../../src/rules/examples.ts';
import { withMetadata, withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('missing-selector', {
  valid: [
    { name: 'an empty selector', object: createExampleMachineDeployment({ selector: {} }) },
    {
      name: 'a CaptMachineDeployment of a Cluster with a topology on CAPT 0.4',
      objects: [withSpec(createExampleCluster(), { topology: { class: 'eks', version: 'v1.31.0' } })],
      object: withMetadata(createExampleMachineDeployment({ selector: undefined }), {
        labels: { 'cluster.x-k8s.io/cluster-name': 'shop' },
      }),
      captVersion: '0.4',
    },
  ],
  invalid: [
    {
      name: 'a CaptMachineDeployment',
      object: createExampleMachineDeployment({ selector: undefined }),
      errors: [
        {
          severity: 'error',
          field: 'spec.selector',
          message:
            "selector is not set, so CAPT's controller will panic, and deletion will block on the finalizer",
          remediation: 'add "selector: {}"',
        },
      ],
    },
    {
      name: 'a CaptMachineSet on CAPT 0.5, where the failure mode is inferred',
      object: createExampleMachineSet({ selector: undefined }),
      captVersion: '0.5',
      errors: [
        {
          severity: 'warning',
          field: 'spec.selector',
          message:
            "selector is not set, so CAPT's controller will panic, and deletion will block on the finalizer",
          downgradeReason: 'this behaviour is only inferred for the installed CAPT version',
        },
      ],
    },
  ],
});
