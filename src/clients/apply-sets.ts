import { isClone } from '../capt/annotations.ts';
import { getAnnotation, getLabel, type KubeObject } from '../kube/objects.ts';
import { getSpecManagers, HELM_RELEASE_ANNOTATION, isKubectl } from './request-client.ts';

const NO_APPLY_SETS: readonly string[] = [];
/** The tools that identify an apply set with the labels `PREFIX/name` and `PREFIX/namespace`. */
const TRACKING_LABEL_PREFIXES = [
  ['flux', 'kustomize.toolkit.fluxcd.io'],
  ['resourceset', 'resourceset.fluxcd.controlplane.io'],
  ['timoni', 'instance.timoni.sh'],
];

/**
 * Returns the IDs of the Helm release, Kustomization, ResourceSet, Timoni instance or Argo CD Application that
 * manages `object`. There can be several, because a migration between tools leaves stale tracking metadata.
 */
export function getApplySetIds(object: KubeObject): readonly string[] {
  // A Cluster API clone inherits the tracking metadata of its source template.
  if (isClone(object)) return NO_APPLY_SETS;
  const applySetIds = [
    getHelmReleaseId(object),
    ...getIdsFromLabels(object),
    getArgoApplicationId(object),
  ].filter((id) => id !== undefined);
  const instanceLabel = getLabel(object, 'app.kubernetes.io/instance');
  if (applySetIds.length === 0 && instanceLabel === undefined) return NO_APPLY_SETS;
  // A copy created with kubectl inherits tracking metadata but is never pruned. Its IDs match only other copies.
  if (isManagedOnlyByKubectl(object)) return applySetIds.map((id) => `copy of ${id}`);
  // Argo CD's label tracking is only a fallback, because many manifests set the label for other purposes.
  return applySetIds.length > 0 ? applySetIds : [`argo ${instanceLabel}`];
}

function getHelmReleaseId(object: KubeObject): string | undefined {
  const name = getAnnotation(object, HELM_RELEASE_ANNOTATION);
  return name && `helm ${getAnnotation(object, 'meta.helm.sh/release-namespace')}/${name}`;
}

function getIdsFromLabels(object: KubeObject): (string | undefined)[] {
  if (!object.metadata.labels) return [];
  const applySetIds = TRACKING_LABEL_PREFIXES.map(([tool, prefix]) => {
    const name = getLabel(object, `${prefix}/name`);
    return name && `${tool} ${getLabel(object, `${prefix}/namespace`)}/${name}`;
  });
  const applicationName = getLabel(object, 'argocd.argoproj.io/instance');
  return [...applySetIds, applicationName && `argo ${applicationName}`];
}

/** The format is `APPLICATION:GROUP/KIND:NAMESPACE/NAME`. Argo CD ignores a tracking ID with a different `NAME`. */
function getArgoApplicationId(object: KubeObject): string | undefined {
  const trackingId = getAnnotation(object, 'argocd.argoproj.io/tracking-id');
  return trackingId?.endsWith(`/${object.metadata.name}`) ? `argo ${trackingId.split(':', 1)[0]}` : undefined;
}

function isManagedOnlyByKubectl(object: KubeObject): boolean {
  const specManagers = getSpecManagers(object);
  return specManagers.length > 0 && specManagers.every(({ manager = '' }) => isKubectl(manager));
}
