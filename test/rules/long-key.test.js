import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const LONG_KEY = `example.com/${'k'.repeat(60)}`;

ruleTester.run('long-key', {
  valid: [
    {
      name: 'a label key of 63 characters including the prefix',
      object: createExampleMachineTemplate({ labels: { [LONG_KEY.slice(0, 63)]: 'v' } }),
    },
  ],
  invalid: [
    {
      name: 'a label key',
      object: createExampleMachineTemplate({ labels: { [LONG_KEY]: 'v' } }),
      errors: [
        {
          severity: 'warning',
          field:
            'spec.template.spec.labels[example.com/kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk]',
          message: 'EKS may reject a key over 63 characters, prefix included',
          remediation: 'shorten the key',
        },
      ],
    },
    {
      name: 'a taint key',
      object: createExampleMachineTemplate({ taints: [{ key: LONG_KEY, effect: 'NoSchedule' }] }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.taints[0].key',
          message: 'EKS may reject a key over 63 characters, prefix included',
        },
      ],
    },
  ],
});
