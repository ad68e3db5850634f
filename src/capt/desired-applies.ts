import { getLabel, type KubeObject, type NamespacedName } from '../kube/objects.ts';
import { getNestedField, getNestedKeys, getNestedString, type Path } from '../util/json.ts';
import {
  CONNECTION_SECRET_PATH,
  getApplyName,
  getNestedSecretRef,
  getWorkspaceName,
  isApplied,
} from './applies.ts';
import { CLUSTER_NAME_LABEL, getClusterName } from './clusters.ts';
import type { CaptFeatures } from './features.ts';
import { APPLY, CAPT_CLUSTER, type CaptKind, CONTROL_PLANE, MACHINE_KINDS } from './kinds.ts';
import {
  getTemplateRef,
  KUBECONFIG_TEMPLATE_NAME,
  SPOT_CHECK_TEMPLATE_NAME,
  SPOT_CREATE_TEMPLATE_NAME,
} from './references.ts';
import { WORKSPACE_NAME_VARIABLE } from './template-variables.ts';

export interface ApplyVariable {
  /** Undefined if the value is known only after apply. */
  value: string | undefined;
  /** The field that provides the value. */
  path: Path;
  /** Describes the origin of a value that CAPT reads from another object. If set, `value` is a prediction. */
  source?: string;
}

/** A WorkspaceTemplateApply that an object represents, or that CAPT creates for the object. */
export interface DesiredApply {
  role: 'main' | 'kubeconfig' | 'spot-check' | 'spot-create';
  /** Undefined if CAPT generates the name. */
  applyName: string | undefined;
  templateRef: NamespacedName;
  variables: Map<string, ApplyVariable>;
  /** Overrides the WorkspaceTemplate's `writeConnectionSecretToRef`. */
  secretRef?: NamespacedName;
}

export const REGION_PATH = ['spec', 'controlPlaneConfig', 'region'];
export const ENDPOINT_ACCESS_PATH = ['spec', 'controlPlaneConfig', 'endpointAccess'];
const NAME_PATH = ['metadata', 'name'];
const CLUSTER_ANNOTATIONS_SOURCE = "the Cluster's annotations";

/**
 * Returns the `main` WorkspaceTemplateApply of `object`, followed for a CAPTControlPlane by the kubeconfig
 * and the two Spot role WorkspaceTemplateApplies. Returns `[]` if CAPT provisions nothing for `object`.
 */
export function buildDesiredApplies(
  kind: CaptKind,
  object: KubeObject,
  namespace: string,
  features: CaptFeatures,
): DesiredApply[] {
  const templateRef = getTemplateRef(kind, object, namespace);
  const applyName = getApplyName(kind, object);
  if (!templateRef || (applyName === undefined && !MACHINE_KINDS.includes(kind))) return [];

  const variables = new VariableMap(object);
  const mainApply: DesiredApply = { role: 'main', applyName, templateRef, variables, secretRef: undefined };
  switch (kind) {
    case APPLY:
      for (const key of getNestedKeys(object, ['spec', 'variables'])) {
        variables.setFromField(key, ['spec', 'variables', key]);
      }
      mainApply.secretRef = getNestedSecretRef(object, CONNECTION_SECRET_PATH);
      return [mainApply];
    case CAPT_CLUSTER:
      setVpcVariables(object, variables, features);
      return [mainApply];
    case CONTROL_PLANE:
      setControlPlaneVariables(object, variables, features);
      mainApply.secretRef = { namespace, name: `${object.metadata.name}-eks-connection` };
      return [mainApply, ...buildImplicitApplies(object, namespace, templateRef, features)];
    default:
      setMachineVariables(object, kind.templateRefPath.slice(0, -1), variables, features);
      return [mainApply];
  }
}

/** Returns undefined for an undefined variable, and `unknownValue` for a value that is known only after apply. */
export function getVariableValue(
  { applyName, variables }: DesiredApply,
  variableName: string,
  unknownValue: string,
): string | undefined {
  if (variableName === WORKSPACE_NAME_VARIABLE) {
    return applyName === undefined ? unknownValue : getWorkspaceName(applyName);
  }
  const variable = variables.get(variableName);
  return variable && (variable.value ?? unknownValue);
}

/** Replaces predicted values with the values in `storedApply`, whose `spec.variables` CAPT keeps up to date. */
export function mergeStoredVariables(desiredApply: DesiredApply, storedApply: KubeObject): DesiredApply {
  const variables = new Map(desiredApply.variables);
  for (const [name, { path, source }] of desiredApply.variables) {
    if (!source) continue;
    const value = getNestedField(storedApply, ['spec', 'variables', name]);
    if (typeof value === 'string') {
      variables.set(name, { value, path });
    } else if (isApplied(storedApply)) {
      // The variable was undefined when CAPT created the Workspace, so `${name}` was not substituted.
      variables.delete(name);
    }
  }
  return { ...desiredApply, variables };
}

class VariableMap extends Map<string, ApplyVariable> {
  readonly #object: KubeObject;

  constructor(object: KubeObject) {
    super();
    this.#object = object;
  }

  setFromField(name: string, path: Path, value = getNestedString(this.#object, path)): void {
    this.set(name, { value, path });
  }

  setFromSource(name: string, source: string, path: Path = NAME_PATH, predictedValue?: string): void {
    this.set(name, { value: predictedValue || undefined, path, source });
  }
}

function setVpcVariables(captCluster: KubeObject, variables: VariableMap, features: CaptFeatures): void {
  const vpcNamePath = ['spec', 'vpcConfig', 'name'];
  const vpcName = getNestedString(captCluster, vpcNamePath) || `${captCluster.metadata.name}-vpc`;
  setClusterNameVariable(captCluster, variables, features);
  variables.setFromField('vpc_name', vpcNamePath, vpcName);
  if (features.requiresManagedVpc) variables.setFromField('name', vpcNamePath, vpcName);
  if (features.inheritsClusterValues) {
    const regionPath = ['spec', 'region'];
    variables.setFromSource(
      'region',
      CLUSTER_ANNOTATIONS_SOURCE,
      regionPath,
      getNestedString(captCluster, regionPath),
    );
    variables.setFromSource('environment', CLUSTER_ANNOTATIONS_SOURCE);
  } else {
    variables.setFromField('environment', NAME_PATH, 'production');
  }
}

function setClusterNameVariable(object: KubeObject, variables: VariableMap, features: CaptFeatures): void {
  if (features.passesClusterName) {
    variables.setFromSource('cluster_name', 'the Cluster', NAME_PATH, getClusterName(object, features));
  } else {
    variables.setFromField('cluster_name', NAME_PATH);
  }
}

function setControlPlaneVariables(
  controlPlane: KubeObject,
  variables: VariableMap,
  features: CaptFeatures,
): void {
  setClusterNameVariable(controlPlane, variables, features);
  variables.setFromField('kubernetes_version', ['spec', 'version']);
  if (getNestedField(controlPlane, REGION_PATH.slice(0, -1))) variables.setFromField('region', REGION_PATH);
  if (getNestedField(controlPlane, ENDPOINT_ACCESS_PATH)) {
    for (const accessType of ['public', 'private']) {
      const path = [...ENDPOINT_ACCESS_PATH, accessType];
      const isEnabled = getNestedField(controlPlane, path) === true;
      variables.setFromField(`endpoint_${accessType}_access`, path, String(isEnabled));
    }
  }
  for (const key of getNestedKeys(controlPlane, ['spec', 'additionalTags'])) {
    variables.setFromField(`tags_${key}`, ['spec', 'additionalTags', key]);
  }
  if (features.requiresManagedVpc) {
    const workspaceName = `${getClusterName(controlPlane, features)}-vpc`;
    variables.setFromSource(
      'vpc_workspace_name',
      "the CAPTCluster's WorkspaceTemplateApply",
      NAME_PATH,
      workspaceName,
    );
  }
}

/** Builds the kubeconfig and Spot role WorkspaceTemplateApplies that CAPT creates for every control plane. */
function buildImplicitApplies(
  controlPlane: KubeObject,
  namespace: string,
  templateRef: NamespacedName,
  features: CaptFeatures,
): DesiredApply[] {
  const { name } = controlPlane.metadata;
  const clusterName = getClusterName(controlPlane, features);
  const variables = new VariableMap(controlPlane);
  variables.setFromField('cluster_name', NAME_PATH, clusterName);
  if (getNestedString(controlPlane, REGION_PATH)) variables.setFromField('region', REGION_PATH);
  else variables.setFromSource('region', CLUSTER_ANNOTATIONS_SOURCE);
  if (features.passesEndpointToKubeconfig) {
    for (const outputName of ['cluster_endpoint', 'cluster_certificate_authority_data']) {
      variables.setFromSource(outputName, "the control plane's outputs");
    }
  }

  const usesDefaultNamespace = features.kubeconfigTemplateLocation === 'default';
  const kubeconfigApply: DesiredApply = {
    role: 'kubeconfig',
    applyName: `${name}-kubeconfig-apply`,
    templateRef: {
      namespace: usesDefaultNamespace ? 'default' : templateRef.namespace,
      name: KUBECONFIG_TEMPLATE_NAME,
    },
    variables,
    secretRef: {
      namespace: usesDefaultNamespace ? 'default' : namespace,
      name: `${clusterName}-outputs-kubeconfig`,
    },
  };
  const buildSpotApply = (role: DesiredApply['role'], templateName: string): DesiredApply => ({
    role,
    applyName: `${name}-${templateName}`,
    templateRef: { namespace, name: templateName },
    variables: new Map(),
  });
  return [
    kubeconfigApply,
    buildSpotApply('spot-check', SPOT_CHECK_TEMPLATE_NAME),
    buildSpotApply('spot-create', SPOT_CREATE_TEMPLATE_NAME),
  ];
}

function setMachineVariables(
  machine: KubeObject,
  specPath: Path,
  variables: VariableMap,
  features: CaptFeatures,
): void {
  variables.setFromField('instance_type', [...specPath, 'instanceType']);
  variables.setFromField('node_group', [...specPath, 'nodeGroupRef', 'name']);
  for (const fieldName of ['labels', 'tags']) {
    // CAPT uses Go's map formatting, which sorts keys bytewise.
    const mapPath = [...specPath, fieldName];
    const entries = getNestedKeys(machine, mapPath)
      .toSorted((left, right) => Buffer.compare(Buffer.from(left), Buffer.from(right)))
      .map((key) => `${key}:${getNestedString(machine, [...mapPath, key])}`);
    if (entries.length > 0) variables.setFromField(fieldName, mapPath, `map[${entries.join(' ')}]`);
  }
  if (!features.inheritsClusterValues) return;
  variables.setFromSource(
    'cluster_name',
    "the machine's label",
    NAME_PATH,
    getLabel(machine, CLUSTER_NAME_LABEL),
  );
  variables.setFromSource('region', CLUSTER_ANNOTATIONS_SOURCE);
  variables.setFromSource('environment', CLUSTER_ANNOTATIONS_SOURCE);
}
