import { createExampleClusterApiDeployment, createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { createClusterApiDeployment, createClusterClass } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('machine-template-in-use', {
  valid: [
    {
      name: 'a MachineDeployment that uses a different CaptMachineTemplate',
      objects: [createExampleClusterApiDeployment('workers-v2')],
      oldObject: createExampleMachineTemplate(),
    },
    {
      name: 'a DELETE by clusterctl move',
      objects: [createExampleClusterApiDeployment('workers')],
      oldObject: createExampleMachineTemplate(
        {},
        { annotations: { 'clusterctl.cluster.x-k8s.io/delete-for-move': '' } },
      ),
    },
  ],
  invalid: [
    {
      name: 'a ClusterClass and a MachinePool',
      objects: [
        createClusterClass('default', 'class', 'workers'),
        createClusterApiDeployment('default', 'pool', 'workers', { kind: 'MachinePool' }),
      ],
      oldObject: createExampleMachineTemplate(),
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message: 'CaptMachineTemplate "workers" is used by ClusterClass "class", MachinePool "pool"',
          remediation:
            'keep the template until those references are removed, or annotate it with capt-webhook/allow-delete: "true"',
        },
      ],
    },
    {
      name: 'mode deny in the policy',
      objects: [createExampleClusterApiDeployment('workers')],
      oldObject: createExampleMachineTemplate(),
      policy: { rules: { 'machine-template-in-use': 'deny' } },
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message: 'CaptMachineTemplate "workers" is used by MachineDeployment "pool"',
        },
      ],
    },
  ],
});
