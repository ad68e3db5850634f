import {
  APPLY,
  CAPT_CLUSTER,
  CLUSTER,
  CONTROL_PLANE,
  INFRASTRUCTURE_GROUP,
  MACHINE,
  MACHINE_DEPLOYMENT,
  MACHINE_SET,
  MACHINE_TEMPLATE,
  PROVIDER_CONFIG,
  WORKSPACE,
  WORKSPACE_TEMPLATE,
} from '../capt/kinds.ts';
import type { KubeObject, Resource } from '../kube/objects.ts';
import type { Example, Examples } from '../rule-api/example.ts';

// Builders of the manifests in the rule examples, for CAPT 0.3 and the namespace `default`.
// The test fixtures derive from the same builders.

export function createManifest(
  { group, kind }: Resource,
  name: string,
  spec: unknown,
  metadata = {},
): KubeObject {
  return { apiVersion: `${group}/v1beta1`, kind, metadata: { name, ...metadata }, spec };
}

export function createExampleWorkspaceTemplate(
  name: string,
  forProvider = {},
  metadata = {},
  specFields = {},
): KubeObject {
  const spec = { forProvider: { source: 'Inline', module: '# Terraform', ...forProvider }, ...specFields };
  return createManifest(WORKSPACE_TEMPLATE, name, { template: { spec } }, metadata);
}

const createModuleWithOutputs = (...names: string[]) => ({
  module: names.map((name) => `output "${name}" { value = module.main.${name} }\n`).join(''),
});
export const VPC_MODULE = createModuleWithOutputs('vpc_id');
const EKS_MODULE = createModuleWithOutputs('cluster_endpoint', 'cluster_certificate_authority_data');

export function createExampleProviderConfig(name: string): KubeObject {
  return createManifest(PROVIDER_CONFIG, name, { configuration: 'provider "aws" {}' });
}

/** Objects that exist implicitly in every example. */
export const COMMON_OBJECTS = [
  createExampleProviderConfig('default'),
  createExampleWorkspaceTemplate('nodes'),
  createExampleWorkspaceTemplate('vpc', VPC_MODULE),
  createExampleWorkspaceTemplate('eks', {
    module: `${EKS_MODULE.module}module "main" { cluster_version = "\${kubernetes_version}" }\n`,
  }),
  createExampleWorkspaceTemplate('eks-kubeconfig-template', createModuleWithOutputs('kubeconfig')),
];
export const SPOT_TEMPLATES = [
  createExampleWorkspaceTemplate('spot-role-check', createModuleWithOutputs('role_exists')),
  createExampleWorkspaceTemplate('spot-role-create', createModuleWithOutputs('role_arn')),
];

export const createRef = (name: string, namespace = 'default') => ({ name, namespace });

export function createExampleMachineTemplate(fields = {}, metadata = {}): KubeObject {
  const spec = { workspaceTemplateRef: createRef('nodes'), nodeType: 'ManagedNodeGroup', ...fields };
  return createManifest(MACHINE_TEMPLATE, 'workers', { template: { spec } }, metadata);
}

export function createExampleApply(name: string, spec = {}, metadata = {}): KubeObject {
  return createManifest(APPLY, name, { templateRef: createRef('vpc'), ...spec }, metadata);
}

/** Returns a copy of a WorkspaceTemplateApply with the status that CAPT sets after creating the Workspace. */
export function withAppliedStatus(object: KubeObject): KubeObject {
  return { ...object, status: { applied: true } } as KubeObject;
}

export function createExampleCaptCluster(spec = {}, name = 'shop'): KubeObject {
  return createManifest(CAPT_CLUSTER, name, {
    region: 'eu-west-1',
    vpcTemplateRef: createRef('vpc'),
    ...spec,
  });
}

export function createOwnerMetadata({ group, kind }: Resource, name: string) {
  return { ownerReferences: [{ apiVersion: `${group}/v1beta1`, kind, name, controller: true }] };
}

export function createExampleWorkspace(name: string, forProvider = {}, specFields = {}): KubeObject {
  return createManifest(WORKSPACE, name, {
    forProvider: { source: 'Inline', ...forProvider },
    ...specFields,
  });
}

/** Creates the WorkspaceTemplateApply and the Workspace that CAPT derives from the CAPTCluster `name`. */
export function createExampleVpcObjects(name: string, workspaceFields = {}): [KubeObject, KubeObject] {
  return [
    withAppliedStatus(createExampleApply(`${name}-vpc`, {}, createOwnerMetadata(CAPT_CLUSTER, name))),
    createExampleWorkspace(`${name}-vpc`, VPC_MODULE, workspaceFields),
  ];
}

export function createExampleCluster(reference = {}): KubeObject {
  const infrastructureRef = {
    apiVersion: `${INFRASTRUCTURE_GROUP}/v1beta1`,
    kind: CAPT_CLUSTER.kind,
    name: 'shop',
    ...reference,
  };
  return createManifest(CLUSTER, 'shop', { infrastructureRef });
}

const MACHINE_SPEC = {
  workspaceTemplateRef: createRef('nodes'),
  nodeGroupRef: createRef('workers'),
  instanceType: 't3.medium',
};

export function createExampleMachine(name: string): KubeObject {
  return createManifest(MACHINE, name, MACHINE_SPEC);
}

export function createSelectorFields(selectorValue: string, labelValue = selectorValue) {
  return {
    selector: { matchLabels: { pool: selectorValue } },
    template: { metadata: { labels: { pool: labelValue } }, spec: MACHINE_SPEC },
  };
}

export function createExampleMachineSet(spec = {}): KubeObject {
  return createManifest(MACHINE_SET, 'workers', { replicas: 2, ...createSelectorFields('workers'), ...spec });
}

export function createExampleMachineDeployment(spec = {}): KubeObject {
  return createManifest(MACHINE_DEPLOYMENT, 'workers', {
    ...createSelectorFields('workers'),
    strategy: { type: 'RollingUpdate' },
    ...spec,
  });
}

export function createExampleControlPlane(spec = {}, name = 'shop'): KubeObject {
  const controlPlaneConfig = { region: 'eu-west-1' };
  return createManifest(CONTROL_PLANE, name, {
    version: '1.31',
    workspaceTemplateRef: createRef('eks'),
    controlPlaneConfig,
    ...spec,
  });
}

export function createExampleClusterApiDeployment(templateName: string): KubeObject {
  const infrastructureRef = {
    apiGroup: INFRASTRUCTURE_GROUP,
    kind: MACHINE_TEMPLATE.kind,
    name: templateName,
  };
  const machineSpec = { clusterName: 'shop', bootstrap: { dataSecretName: 'none' }, infrastructureRef };
  return {
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'MachineDeployment',
    metadata: { name: 'pool' },
    spec: { clusterName: 'shop', selector: {}, template: { spec: machineSpec } },
  };
}

/** Creates two examples that share `setup` and differ only in the last object. */
export function createExamples(
  invalidObject: KubeObject,
  validObject: KubeObject,
  setup: Example = {},
): Examples {
  const createExample = (object: KubeObject) => ({ ...setup, objects: [...(setup.objects ?? []), object] });
  return { invalid: createExample(invalidObject), valid: createExample(validObject) };
}

/** Creates two examples of a CaptMachineTemplate that differ only in `spec.template.spec`. */
export function createNodeFieldExamples(invalidFields: object, validFields: object): Examples {
  return createExamples(
    createExampleMachineTemplate(invalidFields),
    createExampleMachineTemplate(validFields),
  );
}
