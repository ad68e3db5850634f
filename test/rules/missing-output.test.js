import {
  createExampleCaptCluster,
  createExampleControlPlane,
  createExampleProviderConfig,
  createExampleWorkspaceTemplate,
} from '../../src/rules/examples.ts';
import { createWorkspaceTemplate, withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const EKS_OUTPUTS =
  'output "cluster_endpoint" { value = 1 }\noutput "cluster_certificate_authority_data" { value = 1 }\n';

ruleTester.run('missing-output', {
  valid: [
    {
      name: 'sensitive CA data',
      objects: [
        createExampleWorkspaceTemplate('eks', {
          module: EKS_OUTPUTS.replace(/value = 1 }\n$/, 'sensitive = true }\n'),
        }),
      ],
      object: createExampleControlPlane({ version: 'v1.31.0' }),
    },
    {
      name: 'no endpoint outputs on CAPT 0.4',
      objects: [createExampleWorkspaceTemplate('eks')],
      object: createExampleControlPlane(),
      captVersion: '0.4',
    },
    {
      name: 'a spot-role-create template without outputs',
      objects: [createExampleWorkspaceTemplate('spot-role-create')],
      object: createExampleControlPlane(),
    },
    {
      name: 'a remote module',
      objects: [createWorkspaceTemplate('default', 'vpc')],
      object: createExampleCaptCluster(),
    },
    {
      name: 'an output that the ProviderConfig declares',
      objects: [
        createExampleWorkspaceTemplate('vpc'),
        withSpec(createExampleProviderConfig('default'), { configuration: 'output "vpc_id" { value = 1 }' }),
      ],
      object: createExampleCaptCluster(),
    },
  ],
  invalid: [
    {
      name: 'a misspelled vpc_id',
      objects: [createExampleWorkspaceTemplate('vpc', { module: 'output "vpcid" { value = 1 }' })],
      object: createExampleCaptCluster(),
      errors: [
        {
          severity: 'warning',
          field: 'spec.vpcTemplateRef.name',
          message: 'WorkspaceTemplate "vpc" has no output "vpc_id", so the cluster will never be ready',
          remediation: 'rename "vpcid"',
        },
      ],
    },
    {
      name: 'a sensitive endpoint',
      objects: [
        createExampleWorkspaceTemplate('eks', {
          module: EKS_OUTPUTS.replace('value = 1', 'sensitive = true'),
        }),
      ],
      object: createExampleControlPlane({ version: 'v1.31.0' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef.name',
          message:
            'WorkspaceTemplate "eks" marks the output "cluster_endpoint" as sensitive, so the control plane will have no endpoint',
          remediation: 'remove "sensitive", because CAPT cannot read this output otherwise',
        },
      ],
    },
    {
      name: 'no endpoint outputs on CAPT 0.3',
      objects: [createExampleWorkspaceTemplate('eks')],
      object: createExampleControlPlane(),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef.name',
          message:
            'WorkspaceTemplate "eks" has no output "cluster_endpoint", so the control plane will have no endpoint',
          remediation: 'add the output',
        },
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef.name',
          message:
            'WorkspaceTemplate "eks" has no output "cluster_certificate_authority_data", so CAPT will not create a kubeconfig',
        },
      ],
    },
    {
      name: 'no kubeconfig output',
      objects: [createExampleWorkspaceTemplate('eks-kubeconfig-template')],
      object: createExampleControlPlane(),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef.name',
          message:
            'WorkspaceTemplate "eks-kubeconfig-template" has no output "kubeconfig", so the kubeconfig will be empty',
        },
      ],
    },
    {
      name: 'no role_exists output',
      objects: [createExampleWorkspaceTemplate('spot-role-check')],
      object: createExampleControlPlane(),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef.name',
          message:
            'WorkspaceTemplate "spot-role-check" has no output "role_exists", so CAPT will always try to create the Spot role',
        },
      ],
    },
    {
      name: 'a spot-role-create template with outputs other than role_arn',
      objects: [createExampleWorkspaceTemplate('spot-role-create', { module: 'output "id" { value = 1 }' })],
      object: createExampleControlPlane(),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef.name',
          message:
            'WorkspaceTemplate "spot-role-create" has no output "role_arn", so the control plane will fail once it creates the Spot role',
        },
      ],
    },
  ],
});
