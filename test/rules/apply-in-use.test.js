import { WORKSPACE } from '../../src/capt/kinds.ts';
import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleVpcObjects,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import {
  ALLOW_DELETE_ANNOTATIONS,
  TERMINATING_METADATA,
  withMetadata,
  withSpec,
} from '../support/fixtures.js';
import { GARBAGE_COLLECTOR_USERNAME } from '../support/requests.js';
import { ruleTester } from '../support/rule-tester.js';

const [VPC_APPLY, VPC_WORKSPACE] = createExampleVpcObjects('shop');
const CLUSTER_OBJECTS = [createExampleCaptCluster(), VPC_WORKSPACE];

ruleTester.run('apply-in-use', {
  valid: [
    { name: 'a deleted owner', objects: [VPC_WORKSPACE], oldObject: VPC_APPLY },
    {
      name: 'a terminating owner',
      objects: [withMetadata(createExampleCaptCluster(), TERMINATING_METADATA), VPC_WORKSPACE],
      oldObject: VPC_APPLY,
    },
    {
      name: 'a WorkspaceTemplateApply that is not applied yet',
      objects: [createExampleCaptCluster()],
      oldObject: { ...VPC_APPLY, status: undefined },
    },
    {
      name: 'a DELETE by the garbage collector',
      objects: CLUSTER_OBJECTS,
      oldObject: VPC_APPLY,
      username: GARBAGE_COLLECTOR_USERNAME,
    },
    {
      name: 'the allow-delete annotation',
      objects: CLUSTER_OBJECTS,
      oldObject: withMetadata(VPC_APPLY, { annotations: ALLOW_DELETE_ANNOTATIONS }),
    },
  ],
  invalid: [
    {
      name: 'a live CAPTCluster',
      objects: CLUSTER_OBJECTS,
      oldObject: VPC_APPLY,
      statusCode: 403,
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message:
            'this WorkspaceTemplateApply belongs to the live CAPTCluster "shop", and deleting it destroys the infrastructure of its Workspace',
          remediation:
            'let CAPT delete it with its owner, or annotate it with capt-webhook/allow-delete: "true"',
        },
      ],
    },
    {
      name: 'no owner reference, and the name that a CAPTCluster uses',
      objects: CLUSTER_OBJECTS,
      oldObject: withAppliedStatus(createExampleApply('shop-vpc')),
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message:
            'this WorkspaceTemplateApply belongs to the live CAPTCluster "shop", and deleting it destroys the infrastructure of its Workspace',
        },
      ],
    },
    {
      name: 'retainWorkspaceOnDelete',
      objects: CLUSTER_OBJECTS,
      oldObject: withSpec(VPC_APPLY, { retainWorkspaceOnDelete: true }),
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message:
            'this WorkspaceTemplateApply belongs to the live CAPTCluster "shop", and its replacement will wait indefinitely on the retained Workspace',
          downgradeReason: 'nothing is destroyed',
        },
      ],
    },
    {
      name: 'a Workspace with deletionPolicy Orphan',
      objects: [createExampleCaptCluster(), withSpec(VPC_WORKSPACE, { deletionPolicy: 'Orphan' })],
      oldObject: VPC_APPLY,
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message:
            'this WorkspaceTemplateApply belongs to the live CAPTCluster "shop", and CAPT will run Terraform again in a new Workspace',
          downgradeReason: 'nothing is destroyed',
        },
      ],
    },
    {
      name: 'an unreadable Workspace',
      objects: CLUSTER_OBJECTS,
      oldObject: VPC_APPLY,
      unreadableResource: WORKSPACE,
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message:
            'this WorkspaceTemplateApply belongs to the live CAPTCluster "shop", and deleting it destroys the infrastructure of its Workspace',
        },
      ],
    },
  ],
});
