import { CAPT_CLUSTER } from '../../src/capt/kinds.ts';
import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleControlPlane,
  createExampleVpcObjects,
  createOwnerMetadata,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const ORIGINAL_OBJECTS = [createExampleCaptCluster(), ...createExampleVpcObjects('shop')];
const COPIED_CLUSTER = createExampleCaptCluster({ workspaceTemplateApplyName: 'shop-vpc' }, 'copy');

ruleTester.run('foreign-apply', {
  valid: [
    {
      name: 'a CAPTCluster that names the WorkspaceTemplateApply that it owns',
      objects: createExampleVpcObjects('shop'),
      object: createExampleCaptCluster({ workspaceTemplateApplyName: 'shop-vpc' }),
    },
    {
      name: 'an UPDATE that leaves workspaceTemplateApplyName unchanged',
      objects: ORIGINAL_OBJECTS,
      oldObject: COPIED_CLUSTER,
      object: withSpec(COPIED_CLUSTER, { region: 'us-east-1' }),
    },
  ],
  invalid: [
    {
      name: 'a renamed export of a CAPTCluster',
      objects: ORIGINAL_OBJECTS,
      object: COPIED_CLUSTER,
      errors: [
        {
          severity: 'error',
          field: 'spec.workspaceTemplateApplyName',
          message:
            'WorkspaceTemplateApply "shop-vpc" belongs to CAPTCluster "shop", so CAPT would share its infrastructure, and destroy it when this object is deleted',
          remediation: 'remove this field to use the default name',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply that CAPT has not created yet',
      objects: [createExampleCaptCluster()],
      object: COPIED_CLUSTER,
      errors: [
        {
          severity: 'error',
          field: 'spec.workspaceTemplateApplyName',
          message:
            'WorkspaceTemplateApply "shop-vpc" belongs to CAPTCluster "shop", so CAPT would share its infrastructure, and destroy it when this object is deleted',
        },
      ],
    },
    {
      name: 'a default name that a different CAPTCluster owns',
      objects: [
        createExampleCaptCluster({ workspaceTemplateApplyName: 'shop-vpc' }, 'prod'),
        withAppliedStatus(createExampleApply('shop-vpc', {}, createOwnerMetadata(CAPT_CLUSTER, 'prod'))),
      ],
      object: createExampleCaptCluster(),
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message:
            'WorkspaceTemplateApply "shop-vpc" belongs to CAPTCluster "prod", so CAPT would share its infrastructure, and destroy it when this object is deleted',
          remediation: 'choose another name',
        },
      ],
    },
    {
      name: 'a renamed export of a CAPTControlPlane',
      objects: [createExampleControlPlane()],
      object: createExampleControlPlane(
        { workspaceTemplateApplyName: 'shop-eks-controlplane-apply' },
        'copy',
      ),
      errors: [
        {
          severity: 'error',
          field: 'spec.workspaceTemplateApplyName',
          message:
            'WorkspaceTemplateApply "shop-eks-controlplane-apply" belongs to CAPTControlPlane "shop", so CAPT would share its infrastructure, and destroy it when this object is deleted',
        },
      ],
    },
    {
      name: 'CAPT 0.5, where the failure mode is inferred',
      objects: ORIGINAL_OBJECTS,
      object: COPIED_CLUSTER,
      captVersion: '0.5',
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateApplyName',
          message:
            'WorkspaceTemplateApply "shop-vpc" belongs to CAPTCluster "shop", so CAPT would share its infrastructure, and destroy it when this object is deleted',
          downgradeReason: 'this behaviour is only inferred for the installed CAPT version',
        },
      ],
    },
  ],
});
