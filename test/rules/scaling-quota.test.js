import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('scaling-quota', {
  valid: [
    {
      name: 'maxSize at the quota',
      object: createExampleMachineTemplate({ scaling: { minSize: 1, desiredSize: 1, maxSize: 450 } }),
    },
    { name: 'no scaling', object: createExampleMachineTemplate() },
  ],
  invalid: [
    {
      name: 'maxSize one above the quota',
      object: createExampleMachineTemplate({ scaling: { minSize: 1, desiredSize: 1, maxSize: 451 } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.scaling.maxSize',
          message: "451 is above EKS's default quota of 450 nodes",
          remediation: 'request a quota increase first',
        },
      ],
    },
  ],
});
