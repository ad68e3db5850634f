import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { withTemplateRef } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const DANGLING_TEMPLATE = createExampleMachineTemplate(withTemplateRef('gone'));

ruleTester.run('deferred-reference', {
  valid: [
    {
      name: 'an existing WorkspaceTemplate',
      object: createExampleMachineTemplate(),
      fieldManager: 'kustomize-controller',
    },
    {
      name: 'kubectl, for which missing-reference denies',
      object: DANGLING_TEMPLATE,
      otherRules: ['missing-reference'],
    },
  ],
  invalid: [
    {
      name: 'Flux',
      object: DANGLING_TEMPLATE,
      fieldManager: 'kustomize-controller',
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
          remediation: 'no action is needed if the same release or sync creates it',
        },
      ],
    },
    {
      name: 'Argo CD',
      object: DANGLING_TEMPLATE,
      fieldManager: 'argocd-controller',
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
        },
      ],
    },
    {
      name: 'a dry run by an unknown field manager',
      object: DANGLING_TEMPLATE,
      fieldManager: 'deployer',
      request: { dryRun: true },
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
        },
      ],
    },
    {
      name: 'a field manager that the policy lists as a GitOps tool',
      object: DANGLING_TEMPLATE,
      fieldManager: 'deployer',
      policy: { writers: { setAppliers: ['deployer'] } },
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
        },
      ],
    },
    {
      name: 'mode deny in the policy',
      object: DANGLING_TEMPLATE,
      fieldManager: 'helm',
      policy: { rules: { 'deferred-reference': 'deny' } },
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
          remediation: 'create it first, or set the annotation capt-webhook/allow-missing-reference: "true"',
        },
      ],
    },
  ],
});
