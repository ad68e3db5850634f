import { getNestedSchema, type Schema } from '../kube/crd.ts';
import { NODE_GROUP_PATH } from './node-group.ts';

/**
 * A CAPT defect that destroys or duplicates infrastructure, or blocks reconciliation.
 *
 * - `runaway`: a selector that does not match the template's labels creates replicas without limit.
 * - `churn`: a strategy other than `RollingUpdate` recreates all machines on every reconcile.
 * - `panic`: a missing selector crashes the controller.
 * - `lost-vpc`: the VPC is destroyed despite `retainVpcOnDelete`.
 * - `deleted-apply`: deleting a WorkspaceTemplateApply destroys the infrastructure of its live owner.
 * - `copied-cluster`, `copied-control-plane`: a wrong `workspaceTemplateApplyName` shares or duplicates
 *   infrastructure.
 * - `leftover-workspace`: an orphaned Workspace blocks the creation of a Workspace with the same name.
 */
export type FailureMode =
  | 'runaway'
  | 'churn'
  | 'panic'
  | 'lost-vpc'
  | 'deleted-apply'
  | 'copied-cluster'
  | 'copied-control-plane'
  | 'leftover-workspace';

/** The controller behaviour that differs between CAPT versions. */
export interface CaptFeatures {
  captVersion: string;
  /** Failure modes that were neither reproduced on this version nor confirmed in its source. */
  inferredFailureModes: readonly FailureMode[];
  /** The namespace of a control plane's kubeconfig template: `default`, or that of `workspaceTemplateRef`. */
  kubeconfigTemplateLocation: 'default' | 'reference';
  /** Whether a CAPTCluster or CAPTControlPlane resolves its Cluster only by an identical `metadata.name`. */
  findsClusterByName: boolean;
  /** Whether the region and the environment propagate through the Cluster to VPCs and machines. */
  inheritsClusterValues: boolean;
  /** Whether `cluster_name` is the name of the Cluster instead of the object's own name. */
  passesClusterName: boolean;
  /** Whether a VPC receives `name`, and a control plane receives `vpc_workspace_name` and always waits for that Workspace. */
  requiresManagedVpc: boolean;
  /** Whether the kubeconfig template receives the control plane's endpoint and CA outputs. */
  passesEndpointToKubeconfig: boolean;
  /** Whether reconciliation of a control plane blocks without the endpoint and CA outputs. */
  requiresEndpointOutputs: boolean;
  /** When a CAPTCluster deletes its WorkspaceTemplateApply: in its finalizer, or as soon as the Cluster is absent. */
  vpcApplyDeletionTrigger: 'when-deleted' | 'without-cluster';
  /** Whether CAPT restores a removed owner reference on the VPC's WorkspaceTemplateApply. */
  restoresVpcOwner: boolean;
  /** Whether CAPT skips a CaptMachineDeployment whose Cluster has `spec.topology`. */
  skipsTopologyClusters: boolean;
}

/** The features of the oldest supported CAPT version, which also apply if no CRD is installed. */
export const DEFAULT_CAPT_FEATURES: CaptFeatures = {
  captVersion: '0.3',
  inferredFailureModes: [],
  kubeconfigTemplateLocation: 'default',
  findsClusterByName: true,
  inheritsClusterValues: false,
  passesClusterName: false,
  requiresManagedVpc: false,
  passesEndpointToKubeconfig: true,
  requiresEndpointOutputs: true,
  vpcApplyDeletionTrigger: 'when-deleted',
  restoresVpcOwner: false,
  skipsTopologyClusters: false,
};

const CAPT_0_4_FEATURES: CaptFeatures = {
  captVersion: '0.4',
  inferredFailureModes: [
    'runaway',
    'lost-vpc',
    'deleted-apply',
    'copied-cluster',
    'copied-control-plane',
    'leftover-workspace',
  ],
  kubeconfigTemplateLocation: 'reference',
  findsClusterByName: false,
  inheritsClusterValues: true,
  passesClusterName: true,
  requiresManagedVpc: true,
  passesEndpointToKubeconfig: false,
  requiresEndpointOutputs: false,
  vpcApplyDeletionTrigger: 'without-cluster',
  restoresVpcOwner: true,
  skipsTopologyClusters: true,
};

const CAPT_0_5_FEATURES: CaptFeatures = {
  ...CAPT_0_4_FEATURES,
  captVersion: '0.5',
  inferredFailureModes: ['churn', 'panic', 'copied-cluster'],
  passesClusterName: false,
  requiresManagedVpc: false,
  passesEndpointToKubeconfig: true,
  restoresVpcOwner: false,
};

/**
 * Infers the CAPT version from the CaptMachineTemplate CRD, because no object records the installed
 * release. CAPT 0.4 added `nodeGroupRef`, and CAPT 0.5 added a second API version.
 */
export function detectCaptFeatures(
  servedVersions: string[],
  machineTemplateSchema: Schema | undefined,
): CaptFeatures {
  if (!getNestedSchema(machineTemplateSchema, [...NODE_GROUP_PATH, 'nodeGroupRef']))
    return DEFAULT_CAPT_FEATURES;
  return servedVersions.every((version) => version === 'v1beta1') ? CAPT_0_4_FEATURES : CAPT_0_5_FEATURES;
}
