import { isNamespaceName, isObjectName } from '../kube/names.ts';
import type { KubeObject, NamespacedName, Resource } from '../kube/objects.ts';
import { getNestedField, getOwnProperty, type Path } from '../util/json.ts';
import type { CaptFeatures } from './features.ts';
import {
  CAPT_CLUSTER,
  type CaptKind,
  CONTROL_PLANE,
  INFRASTRUCTURE_GROUP,
  MACHINE_TEMPLATE,
  type ReferrerKind,
  WORKSPACE_TEMPLATE,
} from './kinds.ts';

export interface ObjectReference extends NamespacedName {
  kind: string;
}

export interface Referrer {
  kind: ReferrerKind;
  object: KubeObject;
}

/** A reference to a WorkspaceTemplate or CaptMachineTemplate. `path` is the referrer's field. */
export interface TemplateReference extends ObjectReference {
  path: Path;
  /** Set on an implicit reference. Describes the failure that occurs if the WorkspaceTemplate is absent. */
  consequence?: string;
  /** If set, the reference applies only to CAPT versions with the same `kubeconfigTemplateLocation`. */
  kubeconfigTemplateLocation?: KubeconfigTemplateLocation;
}

type KubeconfigTemplateLocation = CaptFeatures['kubeconfigTemplateLocation'];
type ReferenceCondition = Pick<TemplateReference, 'kubeconfigTemplateLocation'>;

export const KUBECONFIG_TEMPLATE_NAME = 'eks-kubeconfig-template';
export const SPOT_CHECK_TEMPLATE_NAME = 'spot-role-check';
export const SPOT_CREATE_TEMPLATE_NAME = 'spot-role-create';

const KUBECONFIG_TEMPLATE_LOCATIONS: KubeconfigTemplateLocation[] = ['default', 'reference'];

export function getReferenceKey({ kind, namespace, name }: ObjectReference): string {
  return `${kind}/${namespace}/${name}`;
}

export function getResourceKey({ kind }: Resource, { namespace, name }: NamespacedName): string {
  return getReferenceKey({ kind, namespace, name });
}

/** Returns the key of `reference` in the referrer index. A version-specific reference has a suffix. */
export function getReferenceIndexKey(reference: ObjectReference & ReferenceCondition): string {
  const key = getReferenceKey(reference);
  return reference.kubeconfigTemplateLocation ? `${key}@${reference.kubeconfigTemplateLocation}` : key;
}

/** Whether a reference applies to the CAPT version with `features`. If `features` is undefined, all references apply. */
export function isReferenceActive(
  features: CaptFeatures | undefined,
  { kubeconfigTemplateLocation }: ReferenceCondition,
): boolean {
  if (!kubeconfigTemplateLocation || !features) return true;
  return kubeconfigTemplateLocation === features.kubeconfigTemplateLocation;
}

/** Returns the referrer index keys of all active references to `template`. */
export function getTemplateIndexKeys(template: ObjectReference, features?: CaptFeatures): string[] {
  const locations = template.name === KUBECONFIG_TEMPLATE_NAME ? KUBECONFIG_TEMPLATE_LOCATIONS : [];
  const conditionalReferences = locations
    .map((location) => ({ ...template, kubeconfigTemplateLocation: location }))
    .filter((reference) => isReferenceActive(features, reference));
  return [template, ...conditionalReferences].map(getReferenceIndexKey);
}

export function isValidTemplateRef({ namespace, name }: NamespacedName): boolean {
  return isObjectName(name) && isNamespaceName(namespace);
}

/** Returns the WorkspaceTemplate reference of `object`. An omitted or empty namespace defaults to `objectNamespace`. */
export function getTemplateRef(
  kind: CaptKind,
  object: KubeObject,
  objectNamespace: string,
): NamespacedName | undefined {
  const templateRef = parseReference(getNestedField(object, kind.templateRefPath), objectNamespace);
  return kind.isRefNameOptional && templateRef?.name === '' ? undefined : templateRef;
}

/** Returns the explicit and implicit references from `object` to templates. */
export function listTemplateReferences(kind: ReferrerKind, object: KubeObject): TemplateReference[] {
  const objectNamespace = object.metadata.namespace ?? '';
  if ('templateRefPath' in kind) {
    const templateRef = getTemplateRef(kind, object, objectNamespace);
    if (!templateRef) return [];
    return [
      { kind: WORKSPACE_TEMPLATE.kind, ...templateRef, path: kind.templateRefPath },
      ...listImplicitReferences(kind, templateRef, objectNamespace),
    ];
  }
  return kind.typedRefPaths
    .flatMap((pathPattern) => expandWildcard(object, pathPattern))
    .flatMap((path) => {
      const reference = getNestedField(object, path);
      const templateRef = parseReference(reference, objectNamespace);
      const templateKind = getTemplateKind(reference);
      return templateRef && templateKind ? [{ kind: templateKind, ...templateRef, path }] : [];
    });
}

/**
 * Returns the implicit references of a CAPTCluster or CAPTControlPlane: the WorkspaceTemplates that CAPT
 * reads in addition to `templateRef`, although no field names them.
 */
export function listImplicitReferences(
  kind: CaptKind,
  templateRef: NamespacedName,
  objectNamespace: string,
): TemplateReference[] {
  const references: TemplateReference[] = [];
  const addReference = (
    name: string,
    namespace: string,
    consequence: string,
    kubeconfigTemplateLocation?: KubeconfigTemplateLocation,
  ) =>
    references.push({
      kind: WORKSPACE_TEMPLATE.kind,
      namespace,
      name,
      path: kind.templateRefPath,
      consequence,
      kubeconfigTemplateLocation,
    });

  if ((kind === CAPT_CLUSTER || kind === CONTROL_PLANE) && templateRef.namespace !== objectNamespace) {
    addReference(
      templateRef.name,
      objectNamespace,
      "reconciliation will stop: CAPT also reads that name from the object's own namespace",
    );
  }
  if (kind === CONTROL_PLANE) {
    const kubeconfigConsequence = 'CAPT will not create a kubeconfig';
    addReference(KUBECONFIG_TEMPLATE_NAME, 'default', kubeconfigConsequence, 'default');
    addReference(KUBECONFIG_TEMPLATE_NAME, templateRef.namespace, kubeconfigConsequence, 'reference');
    addReference(
      SPOT_CHECK_TEMPLATE_NAME,
      objectNamespace,
      'CAPT will log errors indefinitely and never check for the Spot role',
    );
    addReference(SPOT_CREATE_TEMPLATE_NAME, objectNamespace, 'CAPT will not be able to create the Spot role');
  }
  return references;
}

function parseReference(reference: unknown, defaultNamespace: string): NamespacedName | undefined {
  const name = getOwnProperty(reference, 'name');
  const namespace = getOwnProperty(reference, 'namespace') ?? '';
  if (typeof name !== 'string' || typeof namespace !== 'string') return undefined;
  return { namespace: namespace || defaultNamespace, name };
}

/** Returns undefined unless `reference` targets a WorkspaceTemplate or CaptMachineTemplate. */
function getTemplateKind(reference: unknown): string | undefined {
  const groupVersion =
    getOwnProperty(reference, 'apiGroup') ?? getOwnProperty(reference, 'apiVersion') ?? INFRASTRUCTURE_GROUP;
  if (typeof groupVersion !== 'string' || groupVersion.split('/')[0] !== INFRASTRUCTURE_GROUP)
    return undefined;
  const kind = getOwnProperty(reference, 'kind');
  return kind === WORKSPACE_TEMPLATE.kind || kind === MACHINE_TEMPLATE.kind ? kind : undefined;
}

function expandWildcard(object: KubeObject, pathPattern: Path): Path[] {
  const wildcardIndex = pathPattern.indexOf('*');
  if (wildcardIndex < 0) return [pathPattern];
  const items = getNestedField(object, pathPattern.slice(0, wildcardIndex));
  return Array.isArray(items) ? items.map((_, index) => pathPattern.with(wildcardIndex, index)) : [];
}
