import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('fargate-field', {
  valid: [
    {
      name: 'Fargate with empty node fields and a tag',
      object: createExampleMachineTemplate({
        nodeType: 'Fargate',
        instanceType: '',
        labels: {},
        additionalTags: { k: 'v' },
      }),
    },
    {
      name: 'instanceType without a nodeType',
      object: createExampleMachineTemplate({ nodeType: undefined, instanceType: 't3.medium' }),
    },
    { name: 'no nodeType', object: createExampleMachineTemplate({ nodeType: undefined }) },
  ],
  invalid: [
    {
      name: 'Fargate with a malformed instanceType',
      object: createExampleMachineTemplate({ nodeType: 'Fargate', instanceType: 'nonsense' }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.instanceType',
          message: 'Fargate ignores instanceType',
          remediation: 'remove the field, or set nodeType to ManagedNodeGroup',
        },
      ],
    },
    {
      name: 'Fargate with scaling',
      object: createExampleMachineTemplate({
        nodeType: 'Fargate',
        scaling: { minSize: 1, desiredSize: 1, maxSize: 1 },
      }),
      errors: [
        { severity: 'error', field: 'spec.template.spec.scaling', message: 'Fargate ignores scaling' },
      ],
    },
  ],
});
