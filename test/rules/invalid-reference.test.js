import {
  createExampleApply,
  createExampleMachineTemplate,
  createExampleWorkspaceTemplate,
  createRef,
} from '../../src/rules/examples.ts';
import { ALLOW_MISSING_ANNOTATIONS, withTemplateRef } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('invalid-reference', {
  valid: [
    {
      name: 'a name with dots',
      objects: [createExampleWorkspaceTemplate('nodes.v2')],
      object: createExampleMachineTemplate(withTemplateRef('nodes.v2')),
    },
  ],
  invalid: [
    {
      name: 'a name that is a relative path',
      object: createExampleMachineTemplate(withTemplateRef('../secrets')),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: '"../secrets" is not a valid name',
          remediation: "use up to 253 lower-case letters, digits, '-' and '.'",
        },
      ],
    },
    {
      name: 'an invalid namespace',
      object: createExampleMachineTemplate(withTemplateRef('nodes', 'No.Such')),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.namespace',
          message: '"No.Such" is not a valid namespace',
          remediation: "use up to 63 lower-case letters, digits and '-'",
        },
      ],
    },
    {
      name: 'an invalid name with the allow-missing-reference annotation',
      object: createExampleMachineTemplate(withTemplateRef('A'), { annotations: ALLOW_MISSING_ANNOTATIONS }),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: '"A" is not a valid name',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply',
      object: createExampleApply('net', { templateRef: createRef('A') }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.templateRef.name',
          message: '"A" is not a valid name',
          downgradeReason: 'a missing WorkspaceTemplate would also be allowed',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply when related-missing-reference denies',
      object: createExampleApply('net', { templateRef: createRef('A') }),
      policy: { rules: { 'related-missing-reference': 'deny' } },
      errors: [{ severity: 'error', field: 'spec.templateRef.name', message: '"A" is not a valid name' }],
    },
  ],
});
