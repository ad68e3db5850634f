import { CONTROL_PLANE, MACHINE } from '../../src/capt/kinds.ts';
import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleControlPlane,
  createExampleMachine,
  createOwnerMetadata,
} from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const RETAINING_SPEC = { retainWorkspaceOnDelete: true };

ruleTester.run('unretained-workspace', {
  valid: [
    {
      name: 'the WorkspaceTemplateApply of a CaptMachine',
      objects: [createExampleMachine('db')],
      object: createExampleApply('db-machine', RETAINING_SPEC, createOwnerMetadata(MACHINE, 'db')),
    },
    {
      name: 'a Spot role WorkspaceTemplateApply, which CAPT does not rewrite',
      objects: [createExampleControlPlane()],
      object: createExampleApply(
        'shop-spot-role-check',
        RETAINING_SPEC,
        createOwnerMetadata(CONTROL_PLANE, 'shop'),
      ),
    },
  ],
  invalid: [
    {
      name: 'the WorkspaceTemplateApply of a CAPTControlPlane',
      objects: [createExampleControlPlane()],
      object: createExampleApply(
        'shop-eks-controlplane-apply',
        RETAINING_SPEC,
        createOwnerMetadata(CONTROL_PLANE, 'shop'),
      ),
      errors: [
        {
          severity: 'warning',
          field: 'spec.retainWorkspaceOnDelete',
          message:
            'CAPT will reset this field, because it overwrites the WorkspaceTemplateApply of CAPTControlPlane "shop"',
          remediation:
            'to keep the infrastructure, run once the Workspace exists: kubectl patch workspaces.tf.upbound.io shop-eks-controlplane --type=merge -p \'{"spec":{"deletionPolicy":"Orphan"}}\'',
        },
      ],
    },
    {
      name: 'no owner reference, and the name that a CAPTCluster uses',
      objects: [createExampleCaptCluster()],
      object: createExampleApply('shop-vpc', RETAINING_SPEC),
      errors: [
        {
          severity: 'warning',
          field: 'spec.retainWorkspaceOnDelete',
          message:
            'CAPT will reset this field, because it overwrites the WorkspaceTemplateApply of CAPTCluster "shop"',
          remediation:
            'to keep the infrastructure, run once the Workspace exists: kubectl patch workspaces.tf.upbound.io shop-vpc --type=merge -p \'{"spec":{"deletionPolicy":"Orphan"}}\'',
        },
      ],
    },
  ],
});
