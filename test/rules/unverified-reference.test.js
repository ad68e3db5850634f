import { WORKSPACE_TEMPLATE } from '../../src/capt/kinds.ts';
import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ALLOW_MISSING_ANNOTATIONS } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('unverified-reference', {
  valid: [
    {
      name: 'an UPDATE that leaves the reference unchanged',
      oldObject: createExampleMachineTemplate(),
      object: createExampleMachineTemplate({}, { labels: { team: 'web' } }),
      unreadableResource: WORKSPACE_TEMPLATE,
    },
  ],
  invalid: [
    {
      name: 'a failed read, which is not reported as a missing WorkspaceTemplate',
      object: createExampleMachineTemplate(),
      unreadableResource: WORKSPACE_TEMPLATE,
      statusCode: 503,
      undisclosedText: 'not found',
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'could not check WorkspaceTemplate "nodes" in namespace "default" (connection reset)',
          remediation: 'retry the request',
        },
      ],
    },
    {
      name: 'a failed read when missing-reference only warns',
      object: createExampleMachineTemplate(),
      unreadableResource: WORKSPACE_TEMPLATE,
      policy: { rules: { 'missing-reference': 'warn' } },
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'could not check WorkspaceTemplate "nodes" in namespace "default" (connection reset)',
          downgradeReason: 'a missing WorkspaceTemplate would also be allowed',
        },
      ],
    },
    {
      name: 'a failed read with the allow-missing-reference annotation',
      object: createExampleMachineTemplate({}, { annotations: ALLOW_MISSING_ANNOTATIONS }),
      unreadableResource: WORKSPACE_TEMPLATE,
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'could not check WorkspaceTemplate "nodes" in namespace "default" (connection reset)',
          downgradeReason: 'the object has the annotation capt-webhook/allow-missing-reference',
        },
      ],
    },
    {
      name: 'a failed read in a CREATE by Helm',
      object: createExampleMachineTemplate(),
      unreadableResource: WORKSPACE_TEMPLATE,
      fieldManager: 'helm',
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'could not check WorkspaceTemplate "nodes" in namespace "default" (connection reset)',
          downgradeReason: 'a missing WorkspaceTemplate would also be allowed',
        },
      ],
    },
  ],
});
