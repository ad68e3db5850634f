import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const TAINT = { key: 'k', effect: 'NoSchedule' };

ruleTester.run('duplicate-taint', {
  valid: [
    {
      name: 'the same key with different effects',
      object: createExampleMachineTemplate({ taints: [TAINT, { ...TAINT, effect: 'NoExecute' }] }),
    },
    {
      name: 'the same effect with different keys',
      object: createExampleMachineTemplate({ taints: [TAINT, { ...TAINT, key: 'gpu' }] }),
    },
  ],
  invalid: [
    {
      name: 'the same key and effect with different values',
      object: createExampleMachineTemplate({ taints: [TAINT, { ...TAINT, value: 'x' }] }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.taints[1]',
          message: '"k:NoSchedule" is a duplicate taint',
          remediation: 'remove the duplicate',
        },
      ],
    },
  ],
});
