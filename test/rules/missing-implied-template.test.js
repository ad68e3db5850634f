import { createExampleCaptCluster, createExampleControlPlane, createRef } from '../../src/rules/examples.ts';
import { createWorkspaceTemplate, withMetadata } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const TEAM_TEMPLATES = ['eks', 'spot-role-check', 'spot-role-create'].map((name) =>
  createWorkspaceTemplate('team', name),
);
const TEAM_CONTROL_PLANE = withMetadata(
  createExampleControlPlane({ workspaceTemplateRef: createRef('eks', 'team') }),
  { namespace: 'team' },
);
const SHARED_VPC_TEMPLATE = createWorkspaceTemplate('shared', 'net');

ruleTester.run('missing-implied-template', {
  valid: [
    {
      name: 'CAPT 0.3 with the kubeconfig template in the namespace default',
      objects: TEAM_TEMPLATES,
      object: TEAM_CONTROL_PLANE,
    },
    {
      name: 'a cross-namespace reference with a local WorkspaceTemplate of the same name',
      objects: [SHARED_VPC_TEMPLATE, createWorkspaceTemplate('default', 'net')],
      object: createExampleCaptCluster({ vpcTemplateRef: createRef('net', 'shared') }),
    },
    {
      name: 'a missing kubeconfig template that the requester may not get',
      objects: TEAM_TEMPLATES,
      object: TEAM_CONTROL_PLANE,
      absentTemplates: ['eks-kubeconfig-template'],
      isAuthorized: false,
    },
  ],
  invalid: [
    {
      name: 'missing Spot templates',
      object: createExampleControlPlane(),
      absentTemplates: ['spot-role-check', 'spot-role-create'],
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef',
          message:
            'WorkspaceTemplate "spot-role-check" not found in namespace "default", so CAPT will log errors indefinitely and never check for the Spot role',
          remediation: 'create it in that namespace',
        },
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef',
          message:
            'WorkspaceTemplate "spot-role-create" not found in namespace "default", so CAPT will not be able to create the Spot role',
        },
      ],
    },
    {
      name: 'a missing kubeconfig template',
      object: createExampleControlPlane(),
      absentTemplates: ['eks-kubeconfig-template'],
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef',
          message:
            'WorkspaceTemplate "eks-kubeconfig-template" not found in namespace "default", so CAPT will not create a kubeconfig',
        },
      ],
    },
    {
      name: 'CAPT 0.4 with the kubeconfig template only in the namespace default',
      objects: TEAM_TEMPLATES,
      object: TEAM_CONTROL_PLANE,
      captVersion: '0.4',
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef',
          message:
            'WorkspaceTemplate "eks-kubeconfig-template" not found in namespace "team", so CAPT will not create a kubeconfig',
        },
      ],
    },
    {
      name: 'a cross-namespace reference without a local WorkspaceTemplate of the same name',
      objects: [SHARED_VPC_TEMPLATE],
      object: createExampleCaptCluster({ vpcTemplateRef: createRef('net', 'shared') }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.vpcTemplateRef',
          message:
            'WorkspaceTemplate "net" not found in namespace "default", so reconciliation will stop: CAPT also reads that name from the object\'s own namespace',
        },
      ],
    },
  ],
});
