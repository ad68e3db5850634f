import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('aws-tag-prefix', {
  valid: [
    {
      name: 'the prefix aws without a colon',
      object: createExampleMachineTemplate({ additionalTags: { 'AWS-team': 'aws-web' } }),
    },
  ],
  invalid: [
    {
      name: 'an upper-case prefix in a key',
      object: createExampleMachineTemplate({ additionalTags: { 'AWS:x': 'v' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.additionalTags[AWS:x]',
          message: 'AWS may reject the prefix "aws:" in any letter case',
          remediation: 'remove the prefix',
        },
      ],
    },
    {
      name: 'the prefix in a value',
      object: createExampleMachineTemplate({ additionalTags: { k: 'aws:x' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.additionalTags[k]',
          message: 'AWS may reject the prefix "aws:" in any letter case',
        },
      ],
    },
  ],
});
