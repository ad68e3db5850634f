import { createExampleMachineTemplate, createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import {
  ALLOW_MISSING_ANNOTATIONS,
  createVersionedMachineTemplate,
  withTemplateRef,
} from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('missing-reference', {
  valid: [
    {
      name: 'a reference without a namespace',
      object: createExampleMachineTemplate(withTemplateRef('nodes')),
    },
    {
      name: 'an UPDATE of the metadata after the WorkspaceTemplate was deleted',
      oldObject: createExampleMachineTemplate(withTemplateRef('gone')),
      object: createExampleMachineTemplate(withTemplateRef('gone'), { labels: { team: 'web' } }),
    },
  ],
  invalid: [
    {
      name: 'a misspelled name',
      object: createExampleMachineTemplate(withTemplateRef('ndoes')),
      statusCode: 422,
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "ndoes" not found in namespace "default" (did you mean "nodes"?)',
          remediation: 'create it first, or set the annotation capt-webhook/allow-missing-reference: "true"',
        },
      ],
    },
    {
      name: 'a misspelled name in another namespace, without a suggestion',
      objects: [createExampleWorkspaceTemplate('nodes', {}, { namespace: 'other' })],
      object: createExampleMachineTemplate(withTemplateRef('ndoes', 'other')),
      undisclosedText: 'did you mean',
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "ndoes" not found in namespace "other"',
        },
      ],
    },
    {
      name: 'a kubectl dry run',
      object: createExampleMachineTemplate(withTemplateRef('gone')),
      request: { dryRun: true },
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
          remediation:
            'create it first, or set the annotation capt-webhook/allow-missing-reference: "true"; a dry run cannot see the objects that the same command would create, but "capt-webhook check" can',
        },
      ],
    },
    {
      name: 'the allow-missing-reference annotation',
      object: createExampleMachineTemplate(withTemplateRef('gone'), {
        annotations: ALLOW_MISSING_ANNOTATIONS,
      }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
          remediation: 'create it first',
          downgradeReason: 'the object has the annotation capt-webhook/allow-missing-reference',
        },
      ],
    },
    {
      name: 'CAPT 0.5',
      object: createVersionedMachineTemplate('0.5', 'default', 'workers', withTemplateRef('gone')),
      captVersion: '0.5',
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
        },
      ],
    },
  ],
});
