import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleControlPlane,
  createExampleWorkspaceTemplate,
  createRef,
} from '../../src/rules/examples.ts';
import { createTemplateWithVariable } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const createBucketApply = (variables) =>
  createExampleApply('logs', { templateRef: createRef('bucket'), variables });
const VPC_WORKSPACE_TEMPLATE = createTemplateWithVariable('default', 'eks', '${vpc_workspace_name}');

ruleTester.run('undefined-variable', {
  valid: [
    {
      name: 'an escaped variable and a Terraform reference',
      objects: [createTemplateWithVariable('default', 'bucket', '$${bucket} ${var.bucket}')],
      object: createBucketApply(),
    },
    {
      name: 'WORKSPACE_NAME, which CAPT always defines',
      objects: [createTemplateWithVariable('default', 'bucket', '${WORKSPACE_NAME}')],
      object: createBucketApply(),
    },
    {
      name: 'vpc_workspace_name on CAPT 0.4',
      objects: [VPC_WORKSPACE_TEMPLATE],
      object: createExampleControlPlane(),
      captVersion: '0.4',
    },
    {
      name: 'names in the module that Terraform binds, escapes or ignores',
      objects: [
        createExampleWorkspaceTemplate('bucket', {
          module: 'locals { a = [for k, w in {} : "${k}${w}$${x}"] } # ${y}',
        }),
      ],
      object: createBucketApply({ v: 'x' }),
    },
  ],
  invalid: [
    {
      name: 'a misspelled variable',
      objects: [createTemplateWithVariable('default', 'bucket', '${bucket}')],
      object: createBucketApply({ bukcet: '' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.variables[bukcet]',
          message:
            'WorkspaceTemplate "bucket" uses ${bucket}, which is not defined for this object, so the Workspace will contain that literal text',
          remediation: 'did you mean "bucket" for "bukcet"?',
        },
      ],
    },
    {
      name: 'no variables',
      objects: [createTemplateWithVariable('default', 'bucket', '${bucket}')],
      object: createBucketApply(),
      errors: [
        {
          severity: 'warning',
          field: 'spec.variables',
          message:
            'WorkspaceTemplate "bucket" uses ${bucket}, which is not defined for this object, so the Workspace will contain that literal text',
          remediation: 'add the variable',
        },
      ],
    },
    {
      name: 'a CAPTCluster variable in the wrong case',
      objects: [createTemplateWithVariable('default', 'vpc', '${CLUSTER_NAME}')],
      object: createExampleCaptCluster(),
      errors: [
        {
          severity: 'warning',
          field: 'spec.vpcTemplateRef.name',
          message:
            'WorkspaceTemplate "vpc" uses ${CLUSTER_NAME}, which is not defined for this object, so the Workspace will contain that literal text',
          remediation: 'did you mean "cluster_name" in the template?',
        },
      ],
    },
    {
      name: 'vpc_workspace_name on CAPT 0.3',
      objects: [VPC_WORKSPACE_TEMPLATE],
      object: createExampleControlPlane(),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef.name',
          message:
            'WorkspaceTemplate "eks" uses ${vpc_workspace_name}, which is not defined for this object, so the Workspace will contain that literal text',
          remediation: 'set the field that defines the variable, or change the template',
        },
      ],
    },
    {
      name: 'a name in the module that is similar to an unused variable',
      objects: [createExampleWorkspaceTemplate('bucket', { module: 'locals { a = "${w}" }' })],
      object: createBucketApply({ v: 'x' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.variables[v]',
          message:
            'WorkspaceTemplate "bucket" uses ${w}, which is not defined for this object, so the Workspace will contain that literal text',
          remediation: 'did you mean "w" for "v"?',
        },
      ],
    },
  ],
});
