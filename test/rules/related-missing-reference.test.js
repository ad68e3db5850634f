import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleControlPlane,
  createRef,
} from '../../src/rules/examples.ts';
import { getResourceByKind } from '../../testenv/crds.js';
import { createReferrer } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('related-missing-reference', {
  valid: [
    {
      name: 'an UPDATE that leaves the dangling reference unchanged',
      oldObject: createExampleApply('net', { templateRef: createRef('gone') }),
      object: createExampleApply('net', { templateRef: createRef('gone'), variables: { a: '1' } }),
    },
    {
      name: 'a ClusterClass template with an empty reference name',
      object: createReferrer(getResourceByKind('CAPTClusterTemplate'), 'default', 'vpc', { name: '' }, '0.4'),
      captVersion: '0.4',
    },
  ],
  invalid: [
    {
      name: 'a CAPTCluster',
      object: createExampleCaptCluster({ vpcTemplateRef: createRef('gone') }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.vpcTemplateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
          remediation: 'create it first',
        },
      ],
    },
    {
      name: 'a CAPTControlPlane',
      object: createExampleControlPlane({ workspaceTemplateRef: createRef('gone') }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
        },
      ],
    },
    {
      name: 'an UPDATE that changes the reference',
      oldObject: createExampleApply('net'),
      object: createExampleApply('net', { templateRef: createRef('vcp') }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.templateRef.name',
          message: 'WorkspaceTemplate "vcp" not found in namespace "default"',
        },
      ],
    },
    {
      name: 'mode deny in the policy',
      object: createExampleApply('net', { templateRef: createRef('gone') }),
      policy: { rules: { 'related-missing-reference': 'deny' } },
      errors: [
        {
          severity: 'error',
          field: 'spec.templateRef.name',
          message: 'WorkspaceTemplate "gone" not found in namespace "default"',
          remediation: 'create it first, or set the annotation capt-webhook/allow-missing-reference: "true"',
        },
      ],
    },
  ],
});
