import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('kubelet-label', {
  valid: [
    {
      name: 'a well-known label name under another prefix',
      object: createExampleMachineTemplate({ labels: { 'example.com/arch': 'v' } }),
    },
  ],
  invalid: [
    {
      name: 'a well-known label',
      object: createExampleMachineTemplate({ labels: { 'kubernetes.io/arch': 'v' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.labels[kubernetes.io/arch]',
          message: 'the kubelet accepts this label, but EKS may reject it',
          remediation: 'use a prefix of your own',
        },
      ],
    },
    {
      name: 'a subdomain of node.kubernetes.io',
      object: createExampleMachineTemplate({ labels: { 'a.node.kubernetes.io/x': 'v' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.labels[a.node.kubernetes.io/x]',
          message: 'the kubelet accepts this label, but EKS may reject it',
        },
      ],
    },
    {
      name: 'the prefix kubelet.kubernetes.io',
      object: createExampleMachineTemplate({ labels: { 'kubelet.kubernetes.io/x': 'v' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.labels[kubelet.kubernetes.io/x]',
          message: 'the kubelet accepts this label, but EKS may reject it',
        },
      ],
    },
  ],
});
