import { CAPT_CLUSTER } from '../../src/capt/kinds.ts';
import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleMachine,
  createExampleVpcObjects,
  createOwnerMetadata,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { ALLOW_DELETE_ANNOTATIONS, createCluster, withMetadata, withSpec } from '../support/fixtures.js';
import { GARBAGE_COLLECTOR_USERNAME } from '../support/requests.js';
import { ruleTester } from '../support/rule-tester.js';

const ORIGINAL_OBJECTS = [createExampleCaptCluster(), ...createExampleVpcObjects('shop')];
const COPIED_CLUSTER = createExampleCaptCluster({ workspaceTemplateApplyName: 'shop-vpc' }, 'copy');

ruleTester.run('foreign-apply-delete', {
  valid: [
    {
      name: 'the CAPTCluster that owns the WorkspaceTemplateApply',
      objects: [COPIED_CLUSTER, ...createExampleVpcObjects('shop')],
      oldObject: createExampleCaptCluster({ workspaceTemplateApplyName: 'shop-vpc' }),
    },
    {
      name: 'the allow-delete annotation',
      objects: ORIGINAL_OBJECTS,
      oldObject: withMetadata(COPIED_CLUSTER, { annotations: ALLOW_DELETE_ANNOTATIONS }),
    },
    {
      name: 'retainVpcOnDelete, with which CAPT keeps the WorkspaceTemplateApply',
      objects: ORIGINAL_OBJECTS,
      oldObject: withSpec(COPIED_CLUSTER, { retainVpcOnDelete: true }),
    },
    {
      name: 'a CAPTCluster without a finalizer on CAPT 0.4',
      objects: ORIGINAL_OBJECTS,
      oldObject: COPIED_CLUSTER,
      captVersion: '0.4',
    },
  ],
  invalid: [
    {
      name: 'a DELETE of the copied CAPTCluster by the garbage collector',
      objects: ORIGINAL_OBJECTS,
      oldObject: COPIED_CLUSTER,
      username: GARBAGE_COLLECTOR_USERNAME,
      errors: [
        {
          severity: 'error',
          field: 'spec.workspaceTemplateApplyName',
          message:
            'WorkspaceTemplateApply "shop-vpc" belongs to CAPTCluster "shop", whose infrastructure this deletion would destroy',
          remediation:
            'first remove its workspaceTemplateApplyName, or annotate it with capt-webhook/allow-delete: "true"',
        },
      ],
    },
    {
      name: 'a DELETE of the Cluster of the copied CAPTCluster',
      objects: [...ORIGINAL_OBJECTS, COPIED_CLUSTER],
      oldObject: createCluster('default', 'copy', COPIED_CLUSTER),
      errors: [
        {
          severity: 'error',
          field: 'spec.infrastructureRef',
          message:
            'deleting the Cluster also deletes CAPTCluster "copy", and WorkspaceTemplateApply "shop-vpc" belongs to CAPTCluster "shop", whose infrastructure this deletion would destroy',
        },
      ],
    },
    {
      name: 'a CaptMachine whose default name a CAPTCluster owns',
      objects: [
        withAppliedStatus(createExampleApply('db-machine', {}, createOwnerMetadata(CAPT_CLUSTER, 'shop'))),
      ],
      oldObject: createExampleMachine('db'),
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message:
            'WorkspaceTemplateApply "db-machine" belongs to CAPTCluster "shop", whose infrastructure this deletion would destroy',
          remediation:
            'first stop CAPT and remove this object\'s finalizer, or annotate it with capt-webhook/allow-delete: "true"',
        },
      ],
    },
  ],
});
