import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('label-syntax', {
  valid: [
    {
      name: 'a prefixed key and all permitted punctuation',
      object: createExampleMachineTemplate({ labels: { 'example.com/Team_1': 'a.b-c_D' } }),
    },
    {
      name: 'a key and a value of 63 characters',
      object: createExampleMachineTemplate({ labels: { ['k'.repeat(63)]: 'v'.repeat(63) } }),
    },
  ],
  invalid: [
    {
      name: 'a key of 64 characters',
      object: createExampleMachineTemplate({ labels: { ['k'.repeat(64)]: 'v' } }),
      errors: [
        {
          severity: 'error',
          field:
            'spec.template.spec.labels[kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk]',
          message: '"kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk" is not a label key',
          remediation:
            "use up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end, after an optional lower-case DNS prefix and '/'",
        },
      ],
    },
    {
      name: 'an upper-case prefix',
      object: createExampleMachineTemplate({ labels: { 'Example.com/x': 'v' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.labels[Example.com/x]',
          message: '"Example.com/x" is not a label key',
        },
      ],
    },
    {
      name: 'a key with two slashes',
      object: createExampleMachineTemplate({ labels: { 'a/b/c': 'v' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.labels[a/b/c]',
          message: '"a/b/c" is not a label key',
        },
      ],
    },
    {
      name: 'an empty prefix',
      object: createExampleMachineTemplate({ labels: { '/a': 'v' } }),
      errors: [
        { severity: 'error', field: 'spec.template.spec.labels[/a]', message: '"/a" is not a label key' },
      ],
    },
    {
      name: 'a value with a space',
      object: createExampleMachineTemplate({ labels: { k: 'two words' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.labels[k]',
          message: '"two words" is not a label value',
          remediation: "use up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end",
        },
      ],
    },
    {
      name: 'an invalid key under a reserved prefix, which no other rule reports',
      object: createExampleMachineTemplate({ labels: { 'k8s.io/a b': 'v' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.labels[k8s.io/a b]',
          message: '"k8s.io/a b" is not a label key',
        },
      ],
    },
  ],
});
