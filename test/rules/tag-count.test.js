import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createTags = (count, value = 'v') =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, value]));

ruleTester.run('tag-count', {
  valid: [
    {
      name: '50 tags with empty values',
      object: createExampleMachineTemplate({ additionalTags: createTags(50, '') }),
    },
  ],
  invalid: [
    {
      name: '51 entries in additionalTags',
      object: createExampleMachineTemplate({ additionalTags: createTags(51) }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.additionalTags',
          message: '51 tags',
          remediation: 'EKS allows 50',
        },
      ],
    },
    {
      name: '51 entries in tags',
      object: createExampleMachineTemplate({ tags: createTags(51) }),
      errors: [{ severity: 'error', field: 'spec.template.spec.tags', message: '51 tags' }],
    },
  ],
});
