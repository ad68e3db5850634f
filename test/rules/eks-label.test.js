import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('eks-label', {
  valid: [
    {
      name: 'a prefix that only ends in eks.amazonaws.com',
      object: createExampleMachineTemplate({ labels: { 'myeks.amazonaws.com/x': 'v' } }),
    },
  ],
  invalid: [
    {
      name: 'the prefix eks.amazonaws.com',
      object: createExampleMachineTemplate({ labels: { 'eks.amazonaws.com/x': 'v' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.labels[eks.amazonaws.com/x]',
          message: 'EKS may reject a label under eks.amazonaws.com',
          remediation: 'use a prefix of your own',
        },
      ],
    },
    {
      name: 'a subdomain of eks.amazonaws.com',
      object: createExampleMachineTemplate({ labels: { 'a.eks.amazonaws.com/x': 'v' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.labels[a.eks.amazonaws.com/x]',
          message: 'EKS may reject a label under eks.amazonaws.com',
        },
      ],
    },
  ],
});
