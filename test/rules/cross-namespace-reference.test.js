import {
  createExampleApply,
  createExampleMachineTemplate,
  createExampleWorkspaceTemplate,
  createRef,
} from '../../src/rules/examples.ts';
import { ALLOW_MISSING_ANNOTATIONS, withMetadata, withTemplateRef } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const SHARED_TEMPLATE = createExampleWorkspaceTemplate(
  'nodes',
  { module: 'a = ${v}' },
  { namespace: 'shared' },
);
const SHARED_REFERRER = createExampleMachineTemplate(withTemplateRef('nodes', 'shared'));

ruleTester.run('cross-namespace-reference', {
  valid: [
    {
      name: 'a requester who may get the WorkspaceTemplate',
      objects: [SHARED_TEMPLATE],
      object: SHARED_REFERRER,
    },
    { name: 'a reference within the namespace', object: createExampleMachineTemplate(), isAuthorized: false },
    {
      name: 'an UPDATE that leaves the reference unchanged',
      objects: [SHARED_TEMPLATE],
      oldObject: createExampleApply('net', { templateRef: createRef('nodes', 'shared') }),
      object: createExampleApply('net', { templateRef: createRef('nodes', 'shared'), variables: { v: '1' } }),
      isAuthorized: false,
    },
  ],
  invalid: [
    {
      name: 'an existing WorkspaceTemplate',
      objects: [SHARED_TEMPLATE],
      object: SHARED_REFERRER,
      isAuthorized: false,
      statusCode: 403,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.namespace',
          message: 'you may not get WorkspaceTemplate "nodes" in namespace "shared"',
          remediation: 'request that permission, or reference a WorkspaceTemplate in your own namespace',
        },
      ],
    },
    {
      name: 'a missing WorkspaceTemplate, with the same message',
      object: SHARED_REFERRER,
      isAuthorized: false,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.namespace',
          message: 'you may not get WorkspaceTemplate "nodes" in namespace "shared"',
        },
      ],
    },
    {
      name: 'a GitOps tool with the allow-missing-reference annotation',
      object: withMetadata(SHARED_REFERRER, { annotations: ALLOW_MISSING_ANNOTATIONS }),
      fieldManager: 'helm',
      isAuthorized: false,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.namespace',
          message: 'you may not get WorkspaceTemplate "nodes" in namespace "shared"',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply, without findings about the module',
      objects: [SHARED_TEMPLATE],
      object: createExampleApply('net', { templateRef: createRef('nodes', 'shared') }),
      isAuthorized: false,
      errors: [
        {
          severity: 'error',
          field: 'spec.templateRef.namespace',
          message: 'you may not get WorkspaceTemplate "nodes" in namespace "shared"',
        },
      ],
    },
  ],
});
