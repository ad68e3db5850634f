import {
  createExampleApply,
  createExampleMachineTemplate,
  createExampleWorkspaceTemplate,
  createRef,
} from '../../src/rules/examples.ts';
import { TERMINATING_METADATA, withTemplateRef } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const TERMINATING_TEMPLATE = createExampleWorkspaceTemplate('old-nodes', {}, TERMINATING_METADATA);

ruleTester.run('terminating-reference', {
  valid: [
    {
      name: 'a WorkspaceTemplate with a finalizer and no deletionTimestamp',
      objects: [createExampleWorkspaceTemplate('old-nodes', {}, { finalizers: ['example.com/hold'] })],
      object: createExampleMachineTemplate(withTemplateRef('old-nodes')),
    },
    {
      name: 'an UPDATE that leaves the reference unchanged',
      objects: [TERMINATING_TEMPLATE],
      oldObject: createExampleApply('net', { templateRef: createRef('old-nodes') }),
      object: createExampleApply('net', { templateRef: createRef('old-nodes'), variables: { a: '1' } }),
    },
  ],
  invalid: [
    {
      name: 'a CaptMachineTemplate',
      objects: [TERMINATING_TEMPLATE],
      object: createExampleMachineTemplate(withTemplateRef('old-nodes')),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "old-nodes" in namespace "default" is being deleted',
          remediation: 'reference a different WorkspaceTemplate',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply',
      objects: [TERMINATING_TEMPLATE],
      object: createExampleApply('net', { templateRef: createRef('old-nodes') }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.templateRef.name',
          message: 'WorkspaceTemplate "old-nodes" in namespace "default" is being deleted',
        },
      ],
    },
  ],
});
