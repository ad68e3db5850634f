import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('tag-length', {
  valid: [
    {
      name: 'a key of 128 and a value of 256 code points',
      object: createExampleMachineTemplate({ additionalTags: { ['𠮷'.repeat(128)]: 'é'.repeat(256) } }),
    },
  ],
  invalid: [
    {
      name: 'a key of 129 characters',
      object: createExampleMachineTemplate({ additionalTags: { ['k'.repeat(129)]: 'v' } }),
      errors: [
        {
          severity: 'error',
          field:
            'spec.template.spec.additionalTags[kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk...]',
          message: 'the key is empty or too long',
          remediation: 'use 1 to 128 characters',
        },
      ],
    },
    {
      name: 'an empty key',
      object: createExampleMachineTemplate({ additionalTags: { '': 'v' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.additionalTags[]',
          message: 'the key is empty or too long',
        },
      ],
    },
    {
      name: 'a value of 257 characters',
      object: createExampleMachineTemplate({ additionalTags: { k: 'v'.repeat(257) } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.additionalTags[k]',
          message: 'the value is too long',
          remediation: 'use at most 256 characters',
        },
      ],
    },
    {
      name: 'a long value under a reserved key, which no other rule reports',
      object: createExampleMachineTemplate({ additionalTags: { 'aws:x': 'v'.repeat(257) } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.additionalTags[aws:x]',
          message: 'the value is too long',
        },
      ],
    },
  ],
});
