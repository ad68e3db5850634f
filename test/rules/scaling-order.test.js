import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createScaledTemplate = (minSize, desiredSize, maxSize, metadata) =>
  createExampleMachineTemplate({ scaling: { minSize, desiredSize, maxSize } }, metadata);

ruleTester.run('scaling-order', {
  valid: [
    { name: 'minSize and desiredSize 0', object: createScaledTemplate(0, 0, 1) },
    { name: 'equal sizes', object: createScaledTemplate(450, 450, 450) },
    { name: 'only maxSize', object: createExampleMachineTemplate({ scaling: { maxSize: 1 } }) },
    {
      name: 'an UPDATE that leaves an invalid spec unchanged',
      oldObject: createScaledTemplate(9, 1, 1),
      object: createScaledTemplate(9, 1, 1),
    },
  ],
  invalid: [
    {
      name: 'desiredSize below minSize',
      object: createScaledTemplate(3, 2, 5),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.scaling.desiredSize',
          message: '2 is below minSize 3',
          remediation: 'keep minSize <= desiredSize <= maxSize',
        },
      ],
    },
    {
      name: 'desiredSize above maxSize',
      object: createScaledTemplate(1, 6, 5),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.scaling.desiredSize',
          message: '6 is above maxSize 5',
        },
      ],
    },
    {
      name: 'minSize above maxSize',
      object: createScaledTemplate(6, 5, 5),
      errors: [
        { severity: 'error', field: 'spec.template.spec.scaling.minSize', message: '6 is above maxSize 5' },
      ],
    },
    {
      name: 'minSize above maxSize without desiredSize',
      object: createExampleMachineTemplate({ scaling: { minSize: 2, maxSize: 1 } }),
      errors: [
        { severity: 'error', field: 'spec.template.spec.scaling.minSize', message: '2 is above maxSize 1' },
      ],
    },
    {
      name: 'an UPDATE of an object with a Velero restore label',
      oldObject: createExampleMachineTemplate(),
      object: createScaledTemplate(2, 1, 1, { labels: { 'velero.io/restore-name': 'r' } }),
      otherRules: ['immutable-spec'],
      errors: [
        { severity: 'error', field: 'spec.template.spec.scaling.minSize', message: '2 is above maxSize 1' },
      ],
    },
  ],
});
