import { distance } from 'fastest-levenshtein';
import { ALL_CAPT_KINDS, PROVIDER_CONFIG, VALIDATED_KINDS, WORKSPACE } from '../capt/kinds.ts';
import { NAMESPACE, type Resource, SECRET } from '../kube/objects.ts';
import { getOwnProperty } from '../util/json.ts';

/** Keyed by the lower-case kind and by the plural. */
const RESOURCES_BY_NAME = new Map(
  VALIDATED_KINDS.flatMap((resource) => [
    [resource.kind.toLowerCase(), resource],
    [resource.plural, resource],
  ]),
);

/** Matches loosely, so that an object with a typo in `kind` or `apiVersion` is reported instead of skipped. */
export function detectResource(value: unknown): Resource | undefined {
  const kind = getOwnProperty(value, 'kind');
  if (typeof kind !== 'string') return undefined;
  const normalizedKind = kind.trim().toLowerCase();
  const resource = RESOURCES_BY_NAME.get(normalizedKind);
  if (!resource) return isInCaptGroup(value) ? findResourceWithSimilarKind(normalizedKind) : undefined;
  // Other projects also define kinds named WorkspaceTemplate and MachineSet.
  const apiVersion = getOwnProperty(value, 'apiVersion');
  const isClusterApiObject =
    typeof apiVersion === 'string'
      ? /cluster\.x-k8s\.io|^(?:infrastructure|controlplane)\.cluster\./.test(apiVersion)
      : ALL_CAPT_KINDS.includes(resource);
  return isClusterApiObject || normalizedKind.startsWith('capt') ? resource : undefined;
}

/** Detects the kinds that rules and policies look up but do not validate. */
export function detectContextResource(value: unknown): Resource | undefined {
  const apiVersion = getOwnProperty(value, 'apiVersion');
  if (typeof apiVersion !== 'string') return undefined;
  const group = apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
  return [NAMESPACE, SECRET, PROVIDER_CONFIG, WORKSPACE].find(
    (resource) => resource.kind === getOwnProperty(value, 'kind') && resource.group === group,
  );
}

export function isInCaptGroup(value: unknown): boolean {
  const apiVersion = getOwnProperty(value, 'apiVersion');
  return typeof apiVersion === 'string' && ALL_CAPT_KINDS.some(({ group }) => apiVersion.startsWith(group));
}

/**
 * Other providers share CAPT's API groups and may have similar kinds: TartCluster is two edits from
 * CAPTCluster. The maximum edit distance is therefore lower if the first letters differ.
 */
function findResourceWithSimilarKind(normalizedKind: string): Resource | undefined {
  const [closestMatch] = ALL_CAPT_KINDS.map((resource) => {
    const name = resource.kind.toLowerCase();
    return { resource, name, editDistance: distance(normalizedKind.slice(0, 100), name) };
  }).toSorted((left, right) => left.editDistance - right.editDistance);
  if (!closestMatch) return undefined;
  const maxEditDistance = normalizedKind[0] === closestMatch.name[0] ? 2 : 1;
  const isTypo = /^(?:capt|workspacet)/.test(normalizedKind) || closestMatch.editDistance <= maxEditDistance;
  return isTypo ? closestMatch.resource : undefined;
}
