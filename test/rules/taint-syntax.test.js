import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createTaintedTemplate = (fields) =>
  createExampleMachineTemplate({ taints: [{ key: 'k', effect: 'NoSchedule', ...fields }] });

ruleTester.run('taint-syntax', {
  valid: [
    {
      name: 'a prefixed key and an empty value',
      object: createTaintedTemplate({ key: 'node.kubernetes.io/x', value: '' }),
    },
  ],
  invalid: [
    {
      name: 'an empty key',
      object: createTaintedTemplate({ key: '' }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.taints[0].key',
          message: '"" is not a taint key',
          remediation:
            "use up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end, after an optional lower-case DNS prefix and '/'",
        },
      ],
    },
    {
      name: 'an invalid value',
      object: createTaintedTemplate({ value: '-' }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.taints[0].value',
          message: '"-" is not a taint value',
          remediation: "use up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end",
        },
      ],
    },
  ],
});
