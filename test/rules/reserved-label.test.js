import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('reserved-label', {
  valid: [
    {
      name: 'a prefix that only ends in kubernetes.io',
      object: createExampleMachineTemplate({ labels: { 'notkubernetes.io/x': 'v' } }),
    },
    {
      name: 'a taint key under kubernetes.io',
      object: createExampleMachineTemplate({
        taints: [{ key: 'node.kubernetes.io/x', value: '', effect: 'NoSchedule' }],
      }),
    },
  ],
  invalid: [
    {
      name: 'a subdomain of kubernetes.io',
      object: createExampleMachineTemplate({ labels: { 'node-role.kubernetes.io/worker': 'v' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.labels[node-role.kubernetes.io/worker]',
          message: 'the kubelet will not start with a label under kubernetes.io or k8s.io',
          remediation: 'use a prefix of your own',
        },
      ],
    },
    {
      name: 'the prefix k8s.io',
      object: createExampleMachineTemplate({ labels: { 'k8s.io/x': 'v' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.labels[k8s.io/x]',
          message: 'the kubelet will not start with a label under kubernetes.io or k8s.io',
        },
      ],
    },
  ],
});
