import { CAPT_CLUSTER, CONTROL_PLANE } from '../../src/capt/kinds.ts';
import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleControlPlane,
  createExampleVpcObjects,
  createExampleWorkspace,
  createOwnerMetadata,
  createRef,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const VPC_OBJECTS = createExampleVpcObjects('shop');
const RENAMED_CLUSTER = createExampleCaptCluster({ workspaceTemplateApplyName: 'shop-net' });

ruleTester.run('apply-name-change', {
  valid: [
    {
      name: 'a rename before CAPT has created the Workspace',
      oldObject: createExampleCaptCluster(),
      object: RENAMED_CLUSTER,
    },
    {
      name: 'a copy that stops using the WorkspaceTemplateApply of the original',
      objects: [createExampleCaptCluster(), ...VPC_OBJECTS],
      oldObject: createExampleCaptCluster({ workspaceTemplateApplyName: 'shop-vpc' }, 'copy'),
      object: createExampleCaptCluster({}, 'copy'),
    },
    {
      name: 'a rename to a WorkspaceTemplateApply that is already applied',
      objects: [
        ...VPC_OBJECTS,
        withAppliedStatus(createExampleApply('shop-net', {}, createOwnerMetadata(CAPT_CLUSTER, 'shop'))),
      ],
      oldObject: RENAMED_CLUSTER,
      object: createExampleCaptCluster(),
    },
  ],
  invalid: [
    {
      name: 'a CAPTCluster',
      objects: VPC_OBJECTS,
      oldObject: createExampleCaptCluster(),
      object: RENAMED_CLUSTER,
      errors: [
        {
          severity: 'error',
          field: 'spec.workspaceTemplateApplyName',
          message:
            'CAPT will provision the infrastructure a second time with WorkspaceTemplateApply "shop-net", and leave "shop-vpc" running',
          remediation: 'keep "shop-vpc"',
        },
      ],
    },
    {
      name: 'a CAPTControlPlane',
      objects: [
        withAppliedStatus(
          createExampleApply(
            'shop-eks-controlplane-apply',
            { templateRef: createRef('eks') },
            createOwnerMetadata(CONTROL_PLANE, 'shop'),
          ),
        ),
        createExampleWorkspace('shop-eks-controlplane'),
      ],
      oldObject: createExampleControlPlane(),
      object: createExampleControlPlane({ workspaceTemplateApplyName: 'shop-eks' }),
      otherRules: ['shared-secret'],
      errors: [
        {
          severity: 'error',
          field: 'spec.workspaceTemplateApplyName',
          message:
            'CAPT will provision the infrastructure a second time with WorkspaceTemplateApply "shop-eks", and leave "shop-eks-controlplane-apply" running',
          remediation: 'keep "shop-eks-controlplane-apply"',
        },
      ],
    },
    {
      name: 'CAPT 0.5, where the failure mode is inferred',
      objects: VPC_OBJECTS,
      oldObject: createExampleCaptCluster(),
      object: RENAMED_CLUSTER,
      captVersion: '0.5',
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateApplyName',
          message:
            'CAPT will provision the infrastructure a second time with WorkspaceTemplateApply "shop-net", and leave "shop-vpc" running',
          downgradeReason: 'this behaviour is only inferred for the installed CAPT version',
        },
      ],
    },
  ],
});
