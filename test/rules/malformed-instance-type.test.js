import { createExampleMachine, createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('malformed-instance-type', {
  valid: [
    {
      name: 'a family with a hyphen',
      object: createExampleMachineTemplate({ instanceType: 'u-12tb1.112xlarge' }),
    },
    { name: 'an empty instanceType', object: createExampleMachineTemplate({ instanceType: '' }) },
    {
      name: 'node fields of the wrong JSON type, which the schema rejects',
      object: createExampleMachineTemplate({
        labels: [{ key: 'k' }],
        scaling: 'auto',
        taints: { k: 'NoSchedule' },
        instanceType: ['m5.large'],
      }),
    },
    {
      name: 'a field of a newer CRD',
      object: createExampleMachineTemplate({ fieldOfANewerCrd: true }),
    },
    {
      name: 'an UPDATE of a CaptMachine that leaves the invalid value unchanged',
      oldObject: withSpec(createExampleMachine('db'), { instanceType: 'large' }),
      object: withSpec(createExampleMachine('db'), { instanceType: 'large', labels: { pool: 'a' } }),
    },
  ],
  invalid: [
    {
      name: 'upper case',
      object: createExampleMachineTemplate({ instanceType: 'T3.Medium' }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.instanceType',
          message: '"T3.Medium" is not an EC2 instance type',
          remediation: 'did you mean "t3.medium"?',
        },
      ],
    },
    {
      name: 'a size without a family',
      object: createExampleMachineTemplate({ instanceType: 'large' }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.instanceType',
          message: '"large" is not an EC2 instance type',
          remediation: 'use the form family.size, such as "m5.large"',
        },
      ],
    },
    {
      name: 'a trailing newline',
      object: createExampleMachineTemplate({ instanceType: 't3.medium\n' }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.instanceType',
          message: '"t3.medium\\n" is not an EC2 instance type',
          remediation: 'did you mean "t3.medium"?',
        },
      ],
    },
    {
      name: 'an unknown nodeType',
      object: createExampleMachineTemplate({ nodeType: 'Karpenter', instanceType: 'large' }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.instanceType',
          message: '"large" is not an EC2 instance type',
        },
      ],
    },
    {
      name: 'a CaptMachine',
      object: withSpec(createExampleMachine('db'), { instanceType: 'large' }),
      errors: [
        { severity: 'error', field: 'spec.instanceType', message: '"large" is not an EC2 instance type' },
      ],
    },
    {
      name: 'an UPDATE of a CaptMachine to a different invalid value',
      oldObject: withSpec(createExampleMachine('db'), { instanceType: 'large' }),
      object: withSpec(createExampleMachine('db'), { instanceType: 'small' }),
      errors: [
        { severity: 'error', field: 'spec.instanceType', message: '"small" is not an EC2 instance type' },
      ],
    },
    {
      name: 'a CREATE by Velero',
      object: createExampleMachineTemplate({ instanceType: 'large' }),
      fieldManager: 'velero-server',
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.instanceType',
          message: '"large" is not an EC2 instance type',
          downgradeReason: 'a restore cannot modify the objects that it creates',
        },
      ],
    },
  ],
});
