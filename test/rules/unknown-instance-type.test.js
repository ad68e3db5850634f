import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('unknown-instance-type', {
  valid: [
    {
      name: 'a known instance type',
      object: createExampleMachineTemplate({ instanceType: 'm5.large' }),
    },
    {
      name: 'an acknowledged warning',
      object: createExampleMachineTemplate(
        { instanceType: 'zz99.enormous' },
        { annotations: { 'capt-webhook/acknowledge': 'unknown-instance-type' } },
      ),
    },
    {
      name: 'mode off in the policy',
      object: createExampleMachineTemplate({ instanceType: 'zz99.enormous' }),
      policy: { rules: { 'unknown-instance-type': 'off' } },
    },
  ],
  invalid: [
    {
      name: 'a misspelled size',
      object: createExampleMachineTemplate({ instanceType: 't3.meduim' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.instanceType',
          message: '"t3.meduim" is not a known EC2 instance type',
          remediation: 'did you mean "t3.medium"?',
        },
      ],
    },
    {
      name: 'an instance type with no close match',
      object: createExampleMachineTemplate({ instanceType: 'zz99.enormous' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.instanceType',
          message: '"zz99.enormous" is not a known EC2 instance type',
          remediation: 'check that AWS offers it',
        },
      ],
    },
    {
      name: 'mode deny in the policy',
      object: createExampleMachineTemplate({ instanceType: 'zz99.enormous' }),
      policy: { rules: { 'unknown-instance-type': 'deny' } },
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.instanceType',
          message: '"zz99.enormous" is not a known EC2 instance type',
        },
      ],
    },
  ],
});
