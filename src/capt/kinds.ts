import type { Resource } from '../kube/objects.ts';
import type { Path } from '../util/json.ts';

/** A CAPT kind with one reference to a WorkspaceTemplate. */
export interface CaptKind extends Resource {
  templateRefPath: Path;
  /** Whether the reference's `name` may be empty because a ClusterClass patch sets it. */
  isRefNameOptional?: boolean;
}

/** A Cluster API kind whose references include the target's `kind`. A `*` path segment matches every array index. */
export interface ClusterApiKind extends Resource {
  typedRefPaths: Path[];
}

export type ReferrerKind = CaptKind | ClusterApiKind;

export const INFRASTRUCTURE_GROUP = 'infrastructure.cluster.x-k8s.io';
const CONTROL_PLANE_GROUP = 'controlplane.cluster.x-k8s.io';
const SPEC_REF_PATH = 'spec.workspaceTemplateRef';
const TEMPLATE_SPEC_REF_PATH = 'spec.template.spec.workspaceTemplateRef';

function defineCaptKind(group: string, kind: string, plural: string, refPath: string): CaptKind {
  return { group, kind, plural, templateRefPath: refPath.split('.') };
}

function defineClusterApiKind(kind: string, plural: string, refPaths: string[]): ClusterApiKind {
  const typedRefPaths = refPaths.map((path) => path.split('.'));
  return { group: 'cluster.x-k8s.io', kind, plural, typedRefPaths };
}

export const WORKSPACE_TEMPLATE: Resource = {
  group: INFRASTRUCTURE_GROUP,
  kind: 'WorkspaceTemplate',
  plural: 'workspacetemplates',
};

export const MACHINE_TEMPLATE = defineCaptKind(
  INFRASTRUCTURE_GROUP,
  'CaptMachineTemplate',
  'captmachinetemplates',
  TEMPLATE_SPEC_REF_PATH,
);
export const APPLY = defineCaptKind(
  INFRASTRUCTURE_GROUP,
  'WorkspaceTemplateApply',
  'workspacetemplateapplies',
  'spec.templateRef',
);
export const MACHINE = defineCaptKind(INFRASTRUCTURE_GROUP, 'CaptMachine', 'captmachines', SPEC_REF_PATH);
export const MACHINE_SET = defineCaptKind(
  INFRASTRUCTURE_GROUP,
  'CaptMachineSet',
  'captmachinesets',
  TEMPLATE_SPEC_REF_PATH,
);
export const MACHINE_DEPLOYMENT = defineCaptKind(
  INFRASTRUCTURE_GROUP,
  'CaptMachineDeployment',
  'captmachinedeployments',
  TEMPLATE_SPEC_REF_PATH,
);
export const CAPT_CLUSTER = defineCaptKind(
  INFRASTRUCTURE_GROUP,
  'CAPTCluster',
  'captclusters',
  'spec.vpcTemplateRef',
);
export const CONTROL_PLANE = defineCaptKind(
  CONTROL_PLANE_GROUP,
  'CAPTControlPlane',
  'captcontrolplanes',
  SPEC_REF_PATH,
);

/**
 * Templates that Cluster API patches and instantiates for a ClusterClass, so the reference may be
 * incomplete.
 */
const CLUSTER_CLASS_TEMPLATE_KINDS = [
  defineCaptKind(
    INFRASTRUCTURE_GROUP,
    'CAPTClusterTemplate',
    'captclustertemplates',
    'spec.template.spec.vpcTemplateRef',
  ),
  // CAPT 0.3 names this kind CaptControlPlaneTemplate.
  defineCaptKind(
    CONTROL_PLANE_GROUP,
    'CAPTControlPlaneTemplate',
    'captcontrolplanetemplates',
    TEMPLATE_SPEC_REF_PATH,
  ),
];

/**
 * The kinds that reference a WorkspaceTemplate, except CaptMachineTemplate. They are separate because
 * CAPT's controllers write them and must not depend on the webhook: their mutating and validating webhooks
 * fail open, and by default a missing WorkspaceTemplate is only a warning.
 */
export const RELATED_KINDS: CaptKind[] = [
  APPLY,
  MACHINE,
  MACHINE_SET,
  MACHINE_DEPLOYMENT,
  CAPT_CLUSTER,
  CONTROL_PLANE,
  ...CLUSTER_CLASS_TEMPLATE_KINDS.map((kind) => ({ ...kind, isRefNameOptional: true })),
];

/** The kinds whose node group fields are passed to Terraform. The fields are siblings of `workspaceTemplateRef`. */
export const MACHINE_KINDS = [MACHINE, MACHINE_SET, MACHINE_DEPLOYMENT];
/** The kinds that have node group fields, and to which the label, taint, tag and capacity rules apply. */
export const NODE_KINDS = [MACHINE_TEMPLATE, ...MACHINE_KINDS];
/** The kinds for which CAPT creates a WorkspaceTemplateApply and deletes it with the owner. */
export const APPLY_OWNER_KINDS = [CAPT_CLUSTER, CONTROL_PLANE, MACHINE];
/**
 * The kinds whose WorkspaceTemplateApply name, and therefore Workspace name, follows from the object: a
 * WorkspaceTemplateApply itself and its owner kinds. Rules can thus look up the live Workspace to detect
 * name conflicts, drift and ignored updates.
 */
export const APPLY_KINDS = [APPLY, ...APPLY_OWNER_KINDS];
/** The kinds with `spec.replicas`, a selector and a `scale` subresource. CAPT generates the replica names. */
export const REPLICATED_KINDS = [MACHINE_SET, MACHINE_DEPLOYMENT];
/**
 * The kinds that cause CAPT to create Workspaces, directly or through replicas. The rules about variable
 * substitution and Workspace dependencies apply to them.
 */
export const PROVISIONING_KINDS = [...APPLY_KINDS, ...REPLICATED_KINDS];

export const CLUSTER: Resource = { group: 'cluster.x-k8s.io', kind: 'Cluster', plural: 'clusters' };

// Kinds that provider-terraform defines.
export const WORKSPACE: Resource = { group: 'tf.upbound.io', kind: 'Workspace', plural: 'workspaces' };
export const PROVIDER_CONFIG: Resource = {
  group: WORKSPACE.group,
  kind: 'ProviderConfig',
  plural: 'providerconfigs',
};

const MACHINE_REF_PATHS = ['spec.template.spec.infrastructureRef', 'spec.template.spec.bootstrap.configRef'];

// A v1beta1 ClusterClass has `ref` under `template`, whereas v1beta2 has `templateRef` one level up.
const CLUSTER_CLASS_REF_PATHS = [
  'spec.controlPlane.machineInfrastructure.ref',
  'spec.controlPlane.machineInfrastructure.templateRef',
  ...['machineDeployments', 'machinePools'].flatMap((workerField) =>
    ['infrastructure', 'bootstrap'].flatMap((providerField) => [
      `spec.workers.${workerField}.*.template.${providerField}.ref`,
      `spec.workers.${workerField}.*.${providerField}.templateRef`,
    ]),
  ),
];

/** Cluster API's kinds that can reference a CaptMachineTemplate or WorkspaceTemplate. Excludes Cluster. */
export const CLUSTER_API_KINDS = [
  defineClusterApiKind('ClusterClass', 'clusterclasses', CLUSTER_CLASS_REF_PATHS),
  defineClusterApiKind('MachineDeployment', 'machinedeployments', MACHINE_REF_PATHS),
  defineClusterApiKind('MachineSet', 'machinesets', MACHINE_REF_PATHS),
  defineClusterApiKind('MachinePool', 'machinepools', MACHINE_REF_PATHS),
];

/** The CAPT kinds with a `templateRefPath`. The mutating webhooks default the namespace of that reference. */
export const TEMPLATE_REF_KINDS = [MACHINE_TEMPLATE, ...RELATED_KINDS];
/** Every kind that has a CRD in any CAPT version. */
export const ALL_CAPT_KINDS: Resource[] = [WORKSPACE_TEMPLATE, ...TEMPLATE_REF_KINDS];
/** The kinds that can keep a template in use, and that deletion protection therefore searches. */
export const REFERRER_KINDS: ReferrerKind[] = [...TEMPLATE_REF_KINDS, ...CLUSTER_API_KINDS];
/** The kinds that have a validating webhook. */
export const VALIDATED_KINDS: Resource[] = [...ALL_CAPT_KINDS, ...CLUSTER_API_KINDS, CLUSTER];
