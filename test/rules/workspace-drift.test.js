import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleVpcObjects,
  createExampleWorkspace,
  createExampleWorkspaceTemplate,
  createRef,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { TERMINATING_METADATA, withMetadata, withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const createSizeFields = (value) => ({ module: 'variable "size" {}', vars: [{ key: 'size', value }] });
const createSizedApply = (size) =>
  createExampleApply('db', { templateRef: createRef('db'), variables: { size } });
const DB_TEMPLATE = createExampleWorkspaceTemplate('db', createSizeFields('${size}'));
const DB_WORKSPACE = createExampleWorkspace('db', createSizeFields('small'));
const [VPC_APPLY] = createExampleVpcObjects('shop');
const DRIFTED_VPC_WORKSPACE = createExampleWorkspace('shop-vpc', { module: '# private text' });

ruleTester.run('workspace-drift', {
  valid: [
    {
      name: 'a manual change to deletionPolicy Orphan',
      objects: [DB_TEMPLATE, withSpec(DB_WORKSPACE, { deletionPolicy: 'Orphan' })],
      object: withAppliedStatus(createSizedApply('small')),
    },
    {
      name: 'a terminating Workspace',
      objects: [DB_TEMPLATE, withMetadata(DB_WORKSPACE, TERMINATING_METADATA)],
      object: withAppliedStatus(createSizedApply('large')),
    },
    {
      name: 'a WorkspaceTemplateApply whose owner gets the finding',
      objects: [createExampleCaptCluster(), DRIFTED_VPC_WORKSPACE],
      object: VPC_APPLY,
    },
  ],
  invalid: [
    {
      name: 'a changed variable',
      objects: [DB_TEMPLATE, DB_WORKSPACE],
      object: withAppliedStatus(createSizedApply('large')),
      undisclosedText: 'large',
      errors: [
        {
          severity: 'warning',
          field: 'spec',
          message: 'the live Workspace "db" differs from its manifests in spec.forProvider.vars[size]',
          remediation: '"capt-webhook plan" prints the patch that updates the Workspace',
        },
      ],
    },
    {
      name: 'a changed module of a CAPTCluster',
      objects: [VPC_APPLY, DRIFTED_VPC_WORKSPACE],
      object: createExampleCaptCluster(),
      undisclosedText: 'private',
      errors: [
        {
          severity: 'warning',
          field: 'spec',
          message: 'the live Workspace "shop-vpc" differs from its manifests in spec.forProvider.module',
        },
      ],
    },
  ],
});
