import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('reserved-tag', {
  valid: [
    {
      name: 'the key __proto__',
      object: createExampleMachineTemplate({ additionalTags: { ['__proto__']: 'v' } }),
    },
    {
      name: 'aws: in the middle of a key',
      object: createExampleMachineTemplate({ additionalTags: { 'team-aws:x': 'v' } }),
    },
  ],
  invalid: [
    {
      name: 'a key in additionalTags',
      object: createExampleMachineTemplate({ additionalTags: { 'aws:x': 'v' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.additionalTags[aws:x]',
          message: 'AWS reserves keys that start with "aws:"',
          remediation: 'rename the tag',
        },
      ],
    },
    {
      name: 'a key in tags',
      object: createExampleMachineTemplate({ tags: { 'aws:x': 'v' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.tags[aws:x]',
          message: 'AWS reserves keys that start with "aws:"',
        },
      ],
    },
    {
      name: 'an object whose labels have the wrong JSON type',
      object: createExampleMachineTemplate({ labels: { k: 1 }, additionalTags: { 'aws:x': 'v' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.additionalTags[aws:x]',
          message: 'AWS reserves keys that start with "aws:"',
        },
      ],
    },
  ],
});
