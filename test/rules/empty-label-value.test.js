import { createExampleMachine, createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('empty-label-value', {
  valid: [
    { name: 'a non-empty value', object: createExampleMachineTemplate({ labels: { k: 'true' } }) },
    {
      name: 'an empty tag value',
      object: createExampleMachineTemplate({ additionalTags: { k: '' } }),
    },
  ],
  invalid: [
    {
      name: 'an empty value',
      object: createExampleMachineTemplate({ labels: { k: '' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.labels[k]',
          message: 'EKS rejects an empty label value',
          remediation: 'set a value, such as "true"',
        },
      ],
    },
    {
      name: 'an empty value on a CaptMachine',
      object: withSpec(createExampleMachine('db'), { labels: { k: '' } }),
      errors: [{ severity: 'error', field: 'spec.labels[k]', message: 'EKS rejects an empty label value' }],
    },
  ],
});
