import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleVpcObjects,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const RETAINING_CLUSTER = createExampleCaptCluster({ retainVpcOnDelete: true });
const [VPC_APPLY, VPC_WORKSPACE] = createExampleVpcObjects('shop');

ruleTester.run('unretained-vpc', {
  valid: [
    {
      name: 'a Workspace with deletionPolicy Orphan',
      objects: createExampleVpcObjects('shop', { deletionPolicy: 'Orphan' }),
      oldObject: createExampleCaptCluster(),
      object: RETAINING_CLUSTER,
    },
    {
      name: 'a WorkspaceTemplateApply without an owner, which the garbage collector keeps',
      objects: [withAppliedStatus(createExampleApply('shop-vpc')), VPC_WORKSPACE],
      oldObject: createExampleCaptCluster(),
      object: RETAINING_CLUSTER,
    },
  ],
  invalid: [
    {
      name: 'a CREATE with a WorkspaceTemplate without deletionPolicy Orphan',
      object: RETAINING_CLUSTER,
      errors: [
        {
          severity: 'warning',
          field: 'spec.retainVpcOnDelete',
          message: 'the VPC that CAPT creates will be destroyed with this cluster despite retainVpcOnDelete',
          remediation: 'set deletionPolicy: Orphan in WorkspaceTemplate "vpc" before the VPC is created',
        },
      ],
    },
    {
      name: 'an UPDATE that sets retainVpcOnDelete after the Workspace was created',
      objects: [VPC_APPLY, VPC_WORKSPACE],
      oldObject: createExampleCaptCluster(),
      object: RETAINING_CLUSTER,
      errors: [
        {
          severity: 'warning',
          field: 'spec.retainVpcOnDelete',
          message: 'the VPC that CAPT creates will be destroyed with this cluster despite retainVpcOnDelete',
          remediation:
            'to keep the VPC, run: kubectl patch workspaces.tf.upbound.io shop-vpc --type=merge -p \'{"spec":{"deletionPolicy":"Orphan"}}\'',
        },
      ],
    },
    {
      name: 'an UPDATE that switches to existingVpcId',
      objects: [VPC_APPLY, VPC_WORKSPACE],
      oldObject: createExampleCaptCluster(),
      object: createExampleCaptCluster({ vpcTemplateRef: undefined, existingVpcId: 'vpc-1' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.existingVpcId',
          message: 'the VPC that CAPT creates will be destroyed with this cluster despite existingVpcId',
        },
      ],
    },
  ],
});
