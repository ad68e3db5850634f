import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createTaints = (count) =>
  Array.from({ length: count }, (_, index) => ({ key: `k${index}`, effect: 'NoSchedule' }));

ruleTester.run('taint-count', {
  valid: [
    {
      name: '50 taints',
      object: createExampleMachineTemplate({ taints: createTaints(50) }),
    },
  ],
  invalid: [
    {
      name: '51 taints',
      object: createExampleMachineTemplate({ taints: createTaints(51) }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.taints',
          message: '51 taints',
          remediation: 'EKS allows 50',
        },
      ],
    },
  ],
});
