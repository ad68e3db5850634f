import { createExampleMachineTemplate, createRef } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('placeholder', {
  valid: [
    {
      name: 'a label value that looks like a placeholder',
      object: createExampleMachineTemplate({ labels: { role: 'REPLACEME' } }),
    },
    {
      name: 'a placeholder in a Cluster API clone, which the usual rule denies',
      object: createExampleMachineTemplate(
        { instanceType: 'REPLACEME' },
        { annotations: { 'cluster.x-k8s.io/cloned-from-name': 'workers' } },
      ),
      otherRules: ['malformed-instance-type'],
    },
  ],
  invalid: [
    {
      name: 'instanceType',
      object: createExampleMachineTemplate({ instanceType: 'CHANGEME' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.instanceType',
          message: '"CHANGEME" looks like a placeholder',
          remediation: 'a ClusterClass patch must replace it, or each clone will be denied',
        },
      ],
    },
    {
      name: 'a taint effect',
      object: createExampleMachineTemplate({ taints: [{ key: 'k', effect: 'TBD' }] }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.taints[0].effect',
          message: '"TBD" looks like a placeholder',
        },
      ],
    },
    {
      name: 'the reference name',
      object: createExampleMachineTemplate({ workspaceTemplateRef: createRef('REPLACEME') }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: '"REPLACEME" looks like a placeholder',
        },
      ],
    },
  ],
});
