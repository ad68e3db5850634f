import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('missing-spec', {
  valid: [
    { name: 'a spec with only a reference', object: createExampleMachineTemplate({ nodeType: undefined }) },
  ],
  invalid: [
    {
      name: 'no spec',
      object: { ...createExampleMachineTemplate(), spec: undefined },
      errors: [
        {
          severity: 'error',
          field: 'spec',
          message: 'the template is empty',
          remediation: 'add spec.template.spec',
        },
      ],
    },
    {
      name: 'an empty spec',
      object: { ...createExampleMachineTemplate(), spec: {} },
      errors: [{ severity: 'error', field: 'spec', message: 'the template is empty' }],
    },
  ],
});
