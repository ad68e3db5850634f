import {
  createExampleCaptCluster,
  createExampleControlPlane,
  createExampleWorkspaceTemplate,
} from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const EKS_OUTPUTS =
  'output "cluster_endpoint" { value = 1 }\noutput "cluster_certificate_authority_data" { value = 1 }\n';
const createConfiguredControlPlane = (fields) =>
  createExampleControlPlane({ controlPlaneConfig: { region: 'eu-west-1', ...fields } });
const EXISTING_VPC_CLUSTER = createExampleCaptCluster({ vpcTemplateRef: undefined, existingVpcId: 'vpc-1' });
const VPC_DEPENDENT_TEMPLATE = createExampleWorkspaceTemplate('eks', {
  module: EKS_OUTPUTS,
  varFiles: [
    {
      source: 'SecretKey',
      secretKeyRef: { namespace: 'default', name: '${cluster_name}-vpc-connection', key: 'vpc_config' },
    },
  ],
});

ruleTester.run('ignored-field', {
  valid: [
    {
      name: 'endpointAccess with a WorkspaceTemplate that uses the variable',
      objects: [
        createExampleWorkspaceTemplate('eks', {
          module: EKS_OUTPUTS + 'module "main" { public = "${endpoint_public_access}" }',
        }),
      ],
      object: createConfiguredControlPlane({ endpointAccess: { public: false } }),
    },
    { name: 'an empty list of addons', object: createConfiguredControlPlane({ addons: [] }) },
    {
      name: 'a WorkspaceTemplate that reads the outputs of a VPC that CAPT creates',
      objects: [VPC_DEPENDENT_TEMPLATE, createExampleCaptCluster()],
      object: createExampleControlPlane(),
    },
  ],
  invalid: [
    {
      name: 'publicCIDRs and addons',
      object: createConfiguredControlPlane({
        endpointAccess: { publicCIDRs: ['10.0.0.0/8'] },
        addons: [{ name: 'coredns' }],
      }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.controlPlaneConfig.endpointAccess.publicCIDRs',
          message:
            'endpointAccess.publicCIDRs and addons will have no effect, because CAPT does not implement it',
          remediation: 'configure the setting in the WorkspaceTemplate',
        },
      ],
    },
    {
      name: 'endpointAccess with a WorkspaceTemplate that uses neither variable',
      object: createConfiguredControlPlane({ endpointAccess: { public: false, private: true } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.controlPlaneConfig.endpointAccess.public',
          message:
            'endpointAccess.public and endpointAccess.private will have no effect, because WorkspaceTemplate "eks" does not use ${endpoint_public_access} or ${endpoint_private_access}',
        },
      ],
    },
    {
      name: 'a CAPTControlPlane that reads the VPC outputs when its CAPTCluster has existingVpcId',
      objects: [VPC_DEPENDENT_TEMPLATE, EXISTING_VPC_CLUSTER],
      object: createExampleControlPlane(),
      errors: [
        {
          severity: 'warning',
          field: 'spec.workspaceTemplateRef.name',
          message:
            'existingVpcId will have no effect, because WorkspaceTemplate "eks" waits for the Secret "shop-vpc-connection", which only a VPC created by CAPT writes',
        },
      ],
    },
    {
      name: 'a CAPTCluster with existingVpcId when its CAPTControlPlane reads the VPC outputs',
      objects: [VPC_DEPENDENT_TEMPLATE, createExampleControlPlane()],
      object: EXISTING_VPC_CLUSTER,
      errors: [
        {
          severity: 'warning',
          field: 'spec.existingVpcId',
          message:
            'existingVpcId will have no effect, because WorkspaceTemplate "eks" waits for the Secret "shop-vpc-connection", which only a VPC created by CAPT writes',
        },
      ],
    },
    {
      name: 'existingVpcId on CAPT 0.4',
      object: EXISTING_VPC_CLUSTER,
      captVersion: '0.4',
      errors: [
        {
          severity: 'warning',
          field: 'spec.existingVpcId',
          message:
            'existingVpcId will have no effect, because a control plane of CAPT 0.4 appears to always wait for a VPC that CAPT creates',
        },
      ],
    },
  ],
});
