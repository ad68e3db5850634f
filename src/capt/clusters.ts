import { getLabel, type KubeObject } from '../kube/objects.ts';
import { getNestedField, getNestedString, type Path } from '../util/json.ts';
import type { CaptFeatures } from './features.ts';
import { CAPT_CLUSTER, type CaptKind, CLUSTER, CONTROL_PLANE } from './kinds.ts';

export const CLUSTER_NAME_LABEL = 'cluster.x-k8s.io/cluster-name';
export const REGION_ANNOTATION = 'cluster.x-k8s.io/region';

/** The provider reference fields of a Cluster, each with the CAPT kind that is valid there. */
export const CLUSTER_REF_FIELDS = [
  { path: ['spec', 'infrastructureRef'], kind: CAPT_CLUSTER },
  { path: ['spec', 'controlPlaneRef'], kind: CONTROL_PLANE },
];

/** A reference whose `kind` matches this pattern, ignoring case, is treated as a reference to CAPT. */
export const CAPT_KIND_PATTERN = '^capt';
const CAPT_KIND_REGEXP = new RegExp(CAPT_KIND_PATTERN, 'i');

export interface ClusterRef {
  path: Path;
  kind: CaptKind;
  name: string;
  /** Set if the reference's kind or API group differs from `kind`. */
  mismatch?: { field: string; actualValue: string };
}

/** Returns the references from `cluster` to CAPT objects. References to other providers are omitted. */
export function getClusterRefs(cluster: KubeObject): ClusterRef[] {
  return CLUSTER_REF_FIELDS.flatMap(({ path, kind }) => {
    const reference = getNestedField(cluster, path);
    if (!CAPT_KIND_REGEXP.test(getNestedString(reference, ['kind']))) return [];
    return [
      { path, kind, name: getNestedString(reference, ['name']), mismatch: findKindMismatch(reference, kind) },
    ];
  });
}

function findKindMismatch(reference: unknown, expectedKind: CaptKind): ClusterRef['mismatch'] {
  const actualKind = getNestedString(reference, ['kind']);
  if (actualKind !== expectedKind.kind) return { field: 'kind', actualValue: actualKind };

  const groupField = getNestedString(reference, ['apiGroup']) ? 'apiGroup' : 'apiVersion';
  const actualValue = getNestedString(reference, [groupField]);
  const [group] = actualValue.split('/');
  return group === '' || group === expectedKind.group ? undefined : { field: groupField, actualValue };
}

/** Returns the name of the Cluster that CAPT resolves for `object`, a CAPTCluster or CAPTControlPlane. */
export function getClusterName(object: KubeObject, { findsClusterByName }: CaptFeatures): string {
  const { name = '', ownerReferences } = object.metadata;
  if (findsClusterByName) return name;
  return (
    getLabel(object, CLUSTER_NAME_LABEL) ??
    ownerReferences?.find(({ kind }) => kind === CLUSTER.kind)?.name ??
    name
  );
}
