import { createExampleClusterApiDeployment, createExampleMachineTemplate } from '../../src/rules/examples.ts';
import {
  createClusterApiDeployment,
  createClusterClass,
  TERMINATING_METADATA,
  withMetadata,
  withSpec,
} from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('missing-machine-template', {
  valid: [
    {
      name: 'a MachinePool with an existing CaptMachineTemplate',
      objects: [createExampleMachineTemplate()],
      object: createClusterApiDeployment('default', 'pool', 'workers', { kind: 'MachinePool' }),
    },
    {
      name: 'a terminating MachineDeployment',
      object: withMetadata(createExampleClusterApiDeployment('gone'), TERMINATING_METADATA),
    },
    {
      name: 'an UPDATE that leaves the dangling reference unchanged',
      oldObject: createExampleClusterApiDeployment('gone'),
      object: withSpec(createExampleClusterApiDeployment('gone'), { replicas: 3 }),
    },
  ],
  invalid: [
    {
      name: 'a v1beta1 MachineDeployment',
      object: createClusterApiDeployment('default', 'pool', 'gone', { version: 'v1beta1' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.infrastructureRef.name',
          message:
            'CaptMachineTemplate "gone" not found in namespace "default", so Cluster API cannot create machines from it',
          remediation: 'create it, or correct the name',
        },
      ],
    },
    {
      name: 'a MachineSet',
      object: createClusterApiDeployment('default', 'pool', 'gone', { kind: 'MachineSet' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.infrastructureRef.name',
          message:
            'CaptMachineTemplate "gone" not found in namespace "default", so Cluster API cannot create machines from it',
        },
      ],
    },
    {
      name: 'a v1beta1 ClusterClass',
      object: createClusterClass('default', 'class', 'gone', { version: 'v1beta1' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workers.machineDeployments[0].template.infrastructure.ref.name',
          message:
            'CaptMachineTemplate "gone" not found in namespace "default", so Cluster API cannot create machines from it',
        },
      ],
    },
    {
      name: 'a v1beta2 ClusterClass',
      object: createClusterClass('default', 'class', 'gone'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workers.machineDeployments[0].infrastructure.templateRef.name',
          message:
            'CaptMachineTemplate "gone" not found in namespace "default", so Cluster API cannot create machines from it',
        },
      ],
    },
  ],
});
