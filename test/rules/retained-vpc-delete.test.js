import {
  createExampleCaptCluster,
  createExampleCluster,
  createExampleVpcObjects,
} from '../../src/rules/examples.ts';
import { ALLOW_DELETE_ANNOTATIONS, TERMINATING_METADATA, withMetadata } from '../support/fixtures.js';
import { GARBAGE_COLLECTOR_USERNAME } from '../support/requests.js';
import { ruleTester } from '../support/rule-tester.js';

const RETAINING_CLUSTER = createExampleCaptCluster({ retainVpcOnDelete: true });
const VPC_OBJECTS = createExampleVpcObjects('shop');

ruleTester.run('retained-vpc-delete', {
  valid: [
    {
      name: 'a CAPTCluster without retainVpcOnDelete',
      objects: VPC_OBJECTS,
      oldObject: createExampleCaptCluster(),
    },
    { name: 'a CAPTCluster whose Workspace was never created', oldObject: RETAINING_CLUSTER },
    {
      name: 'propagationPolicy Orphan',
      objects: VPC_OBJECTS,
      oldObject: RETAINING_CLUSTER,
      request: { options: { propagationPolicy: 'Orphan' } },
    },
    {
      name: 'the allow-delete annotation',
      objects: VPC_OBJECTS,
      oldObject: withMetadata(RETAINING_CLUSTER, { annotations: ALLOW_DELETE_ANNOTATIONS }),
    },
    {
      name: 'a terminating Cluster with the allow-delete annotation',
      objects: [
        ...VPC_OBJECTS,
        withMetadata(createExampleCluster(), {
          ...TERMINATING_METADATA,
          annotations: ALLOW_DELETE_ANNOTATIONS,
        }),
      ],
      oldObject: RETAINING_CLUSTER,
    },
  ],
  invalid: [
    {
      name: 'a DELETE of the CAPTCluster',
      objects: VPC_OBJECTS,
      oldObject: RETAINING_CLUSTER,
      statusCode: 403,
      errors: [
        {
          severity: 'error',
          field: 'spec.retainVpcOnDelete',
          message: 'the VPC of the Workspace "shop-vpc" would be destroyed despite retainVpcOnDelete',
          remediation:
            'to keep the VPC, run: kubectl patch workspaces.tf.upbound.io shop-vpc --type=merge -p \'{"spec":{"deletionPolicy":"Orphan"}}\' (to destroy the VPC instead, unset retainVpcOnDelete, or annotate it with capt-webhook/allow-delete: "true")',
        },
      ],
    },
    {
      name: 'a DELETE of the Cluster',
      objects: [RETAINING_CLUSTER, ...VPC_OBJECTS],
      oldObject: createExampleCluster(),
      errors: [
        {
          severity: 'error',
          field: 'spec.infrastructureRef',
          message:
            'deleting the Cluster also deletes CAPTCluster "shop", and the VPC of the Workspace "shop-vpc" would be destroyed despite retainVpcOnDelete',
        },
      ],
    },
    {
      name: 'a DELETE by the garbage collector',
      objects: VPC_OBJECTS,
      oldObject: RETAINING_CLUSTER,
      username: GARBAGE_COLLECTOR_USERNAME,
      errors: [
        {
          severity: 'error',
          field: 'spec.retainVpcOnDelete',
          message: 'the VPC of the Workspace "shop-vpc" would be destroyed despite retainVpcOnDelete',
        },
      ],
    },
    {
      name: 'a CAPTCluster that switched to existingVpcId',
      objects: VPC_OBJECTS,
      oldObject: createExampleCaptCluster({ vpcTemplateRef: undefined, existingVpcId: 'vpc-1' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.existingVpcId',
          message: 'the VPC of the Workspace "shop-vpc" would be destroyed despite existingVpcId',
          remediation:
            'to keep the VPC, run: kubectl patch workspaces.tf.upbound.io shop-vpc --type=merge -p \'{"spec":{"deletionPolicy":"Orphan"}}\'',
          downgradeReason: 'existingVpcId may refer to a different VPC',
        },
      ],
    },
    {
      name: 'CAPT 0.4, where the failure mode is inferred',
      objects: VPC_OBJECTS,
      oldObject: RETAINING_CLUSTER,
      captVersion: '0.4',
      errors: [
        {
          severity: 'warning',
          field: 'spec.retainVpcOnDelete',
          message: 'the VPC of the Workspace "shop-vpc" would be destroyed despite retainVpcOnDelete',
          downgradeReason: 'this behaviour is only inferred for the installed CAPT version',
        },
      ],
    },
  ],
});
