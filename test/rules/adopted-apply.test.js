import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleMachine,
  createRef,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('adopted-apply', {
  valid: [
    {
      name: 'a WorkspaceTemplateApply of the same WorkspaceTemplate',
      objects: [withAppliedStatus(createExampleApply('db-machine', { templateRef: createRef('nodes') }))],
      object: createExampleMachine('db'),
    },
    {
      name: 'a WorkspaceTemplateApply that is not applied yet',
      objects: [createExampleApply('db-machine')],
      object: createExampleMachine('db'),
    },
  ],
  invalid: [
    {
      name: 'the default name of a CAPTCluster',
      objects: [withAppliedStatus(createExampleApply('shop-vpc', { templateRef: createRef('nodes') }))],
      object: createExampleCaptCluster(),
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message:
            'WorkspaceTemplateApply "shop-vpc" has created a Workspace from another template, and CAPT will adopt it and may destroy it with this object',
          remediation: 'choose another name',
        },
      ],
    },
    {
      name: 'an explicit workspaceTemplateApplyName',
      objects: [withAppliedStatus(createExampleApply('net', { templateRef: createRef('nodes') }))],
      object: createExampleCaptCluster({ workspaceTemplateApplyName: 'net' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateApplyName',
          message:
            'WorkspaceTemplateApply "net" has created a Workspace from another template, and CAPT will adopt it and may destroy it with this object',
        },
      ],
    },
  ],
});
