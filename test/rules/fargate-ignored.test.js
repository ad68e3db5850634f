import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('fargate-ignored', {
  valid: [
    {
      name: 'Fargate with empty labels and taints',
      object: createExampleMachineTemplate({ nodeType: 'Fargate', labels: {}, taints: [] }),
    },
    {
      name: 'a managed node group with labels',
      object: createExampleMachineTemplate({ labels: { k: 'v' } }),
    },
  ],
  invalid: [
    {
      name: 'Fargate with a label',
      object: createExampleMachineTemplate({ nodeType: 'Fargate', labels: { k: 'v' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.labels',
          message: 'Fargate ignores labels',
          remediation: 'remove the field, or set nodeType to ManagedNodeGroup',
        },
      ],
    },
    {
      name: 'Fargate with a taint',
      object: createExampleMachineTemplate({
        nodeType: 'Fargate',
        taints: [{ key: 'k', effect: 'NoSchedule' }],
      }),
      errors: [
        { severity: 'warning', field: 'spec.template.spec.taints', message: 'Fargate ignores taints' },
      ],
    },
  ],
});
