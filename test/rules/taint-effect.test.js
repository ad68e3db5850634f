import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createTaintedTemplate = (...effects) =>
  createExampleMachineTemplate({ taints: effects.map((effect) => ({ key: 'k', effect })) });

ruleTester.run('taint-effect', {
  valid: [
    {
      name: 'all three Kubernetes effects',
      object: createTaintedTemplate('NoSchedule', 'PreferNoSchedule', 'NoExecute'),
    },
  ],
  invalid: [
    {
      name: 'the AWS spelling',
      object: createTaintedTemplate('NO_SCHEDULE'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.taints[0].effect',
          message: '"NO_SCHEDULE" is not a taint effect',
          remediation: 'did you mean "NoSchedule"?',
        },
      ],
    },
    {
      name: 'the Cluster API Provider AWS spelling',
      object: createTaintedTemplate('prefer-no-schedule'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.taints[0].effect',
          message: '"prefer-no-schedule" is not a taint effect',
          remediation: 'did you mean "PreferNoSchedule"?',
        },
      ],
    },
    {
      name: 'a typo in the second taint',
      object: createTaintedTemplate('NoSchedule', 'NoExecuet'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.taints[1].effect',
          message: '"NoExecuet" is not a taint effect',
          remediation: 'did you mean "NoExecute"?',
        },
      ],
    },
    {
      name: 'an effect with no close match',
      object: createTaintedTemplate('Sometimes'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.taints[0].effect',
          message: '"Sometimes" is not a taint effect',
          remediation: 'use one of NoSchedule, PreferNoSchedule, NoExecute',
        },
      ],
    },
  ],
});
