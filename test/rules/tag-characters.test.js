import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('tag-characters', {
  valid: [
    {
      name: 'letters, digits, spaces and all permitted punctuation',
      object: createExampleMachineTemplate({ additionalTags: { 'Équipe 1': '+-=._:/@' } }),
    },
  ],
  invalid: [
    {
      name: 'a comma in a value of additionalTags',
      object: createExampleMachineTemplate({ additionalTags: { k: 'a,b' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.additionalTags[k]',
          message: 'some AWS services reject these characters',
          remediation: 'use letters, digits, spaces and +-=._:/@',
        },
      ],
    },
    {
      name: 'a comma in a value of tags',
      object: createExampleMachineTemplate({ tags: { k: 'a,b' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.tags[k]',
          message: 'some AWS services reject these characters',
        },
      ],
    },
    {
      name: 'an ampersand in a key',
      object: createExampleMachineTemplate({ additionalTags: { 'R&D': 'v' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.additionalTags[R&D]',
          message: 'some AWS services reject these characters',
        },
      ],
    },
  ],
});
