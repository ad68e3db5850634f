import { getAnnotation, type KubeObject } from '../kube/objects.ts';

// Annotations that capt-webhook defines. See docs/admission.md.
export const ACKNOWLEDGE_ANNOTATION = 'capt-webhook/acknowledge';
export const ALLOW_MISSING_REFERENCE_ANNOTATION = 'capt-webhook/allow-missing-reference';
export const ALLOW_DELETE_ANNOTATION = 'capt-webhook/allow-delete';
export const DEFAULTED_NAMESPACE_ANNOTATION = 'capt-webhook/defaulted-namespace';
export const EXTENDS_ANNOTATION = 'capt-webhook/extends';
export const DEFAULTED_PATHS_ANNOTATION = 'capt-webhook/filled';
export const PREDECESSOR_ANNOTATION = 'capt-webhook/predecessor';

// Annotations and labels that Cluster API defines.
export const TOPOLOGY_DRY_RUN_ANNOTATION = 'topology.cluster.x-k8s.io/dry-run';
export const DELETE_FOR_MOVE_ANNOTATION = 'clusterctl.cluster.x-k8s.io/delete-for-move';
export const TOPOLOGY_OWNED_LABEL = 'topology.cluster.x-k8s.io/owned';
const CLONED_FROM_ANNOTATION = 'cluster.x-k8s.io/cloned-from-name';

/** Cluster API clones a ClusterClass template for each Cluster, including all labels and annotations. */
export function isClone(object: KubeObject): boolean {
  return getAnnotation(object, CLONED_FROM_ANNOTATION) !== undefined;
}

export function hasAllowDeleteAnnotation(object: KubeObject): boolean {
  return getAnnotation(object, ALLOW_DELETE_ANNOTATION) === 'true';
}

/** Returns the ids of the rules whose warnings are suppressed for `object`. */
export function getAcknowledgedRuleIds(object: KubeObject): string[] {
  const annotationValue = getAnnotation(object, ACKNOWLEDGE_ANNOTATION);
  return annotationValue?.split(/[\s,]+/).filter(Boolean) ?? [];
}
