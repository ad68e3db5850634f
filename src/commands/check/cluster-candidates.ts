import { MACHINE_TEMPLATE } from '../../capt/kinds.ts';
import {
  getReferenceKey,
  getResourceKey,
  listTemplateReferences,
  type Referrer,
} from '../../capt/references.ts';
import { INTERACTIVE_USER } from '../../clients/request-client.ts';
import { getParentTemplateName } from '../../defaulting/inheritance.ts';
import { getNamespacedName } from '../../kube/objects.ts';
import {
  formatOrigin,
  getManifestKey,
  type Manifest,
  type ManifestOrigin,
} from '../../manifests/manifests.ts';
import { extractReferrers } from '../referrers.ts';
import type { ClusterAssignment, ClusterIndex, ClusterItems } from './cluster-assignment.ts';

/** `head` is the revision under evaluation, and `base` is that of `--base` or `--base-ref`. */
interface RevisionPair<T> {
  head: T;
  base: T;
}

/** One cluster to which a group of manifests may be applied. */
export interface ClusterCandidate extends RevisionPair<ClusterItems<Manifest>> {
  /** The origin of a manifest that identifies the cluster. Defined only if there are several candidates. */
  candidateName?: string;
}

/** How one cluster resolves the references of a group of manifests. */
interface TargetResolution {
  /** A manifest that identifies the cluster. */
  representative: Manifest;
  /** Equal for clusters in which the references resolve to equal objects. */
  fingerprint: string;
  /** The number of distinct target definitions that are visible to `representative`. */
  definitionCount: number;
}

/**
 * Returns the clusters to which the group of `origin` may be applied. There are several only if the group
 * references objects that differ between those clusters, such as a WorkspaceTemplate that `clusters/prod` and
 * `clusters/dev` define differently. Clusters with equal definitions form one candidate.
 */
export function listClusterCandidates(
  origin: ManifestOrigin,
  { head, base }: RevisionPair<ClusterItems<Manifest>>,
  indexes: RevisionPair<ClusterIndex<Manifest>>,
  assignment: ClusterAssignment,
): ClusterCandidate[] {
  const isAmbiguous = (manifest: Manifest) => assignment.isAmbiguous(origin, manifest);
  const ambiguousManifests = head.shared.filter(isAmbiguous);
  if (ambiguousManifests.length === 0) return [{ head, base }];

  const targetKeys = collectTargetKeys({ head, base });
  const isTarget = (manifest: Manifest) => targetKeys.has(getManifestKey(manifest));
  const targetLists = [head, base].map(({ shared }) => shared.filter(isTarget).filter(isAmbiguous));
  // The first manifest of each cluster is its representative, so the targets are ordered first.
  const manifestsByCluster = Map.groupBy(
    [...ambiguousManifests.filter(isTarget), ...ambiguousManifests],
    (manifest) => assignment.getGroupKey(manifest),
  );
  const resolutions = [...manifestsByCluster.values()].flatMap(
    ([representative]) => resolveTargets(representative as Manifest, targetLists, assignment) ?? [],
  );
  const resolutionGroups = [...Map.groupBy(resolutions, ({ fingerprint }) => fingerprint).values()];
  if (resolutionGroups.length < 2) return [{ head, base }];

  return resolutionGroups.map((resolutionGroup) => {
    const visibleManifests = new Set(
      resolutionGroup.flatMap(({ representative }) => [
        ...indexes.head.listVisibleItems(representative),
        ...indexes.base.listVisibleItems(representative),
      ]),
    );
    const restrictToCandidate = ({ primary, shared }: ClusterItems<Manifest>) => ({
      primary,
      shared: shared.filter((manifest) => visibleManifests.has(manifest) || !isAmbiguous(manifest)),
    });
    // The representative with the fewest visible definitions identifies the candidate most precisely.
    const { representative } = resolutionGroup.reduce((left, right) =>
      right.definitionCount < left.definitionCount ? right : left,
    );
    return {
      head: restrictToCandidate(head),
      base: restrictToCandidate(base),
      candidateName: formatOrigin(representative),
    };
  });
}

/**
 * Resolves the referenced objects as the cluster of `representative` would. `targetLists` contains their
 * definitions in `head` and in `base`. Returns undefined if `representative` is not such a definition and all
 * definitions are visible to it, because it then identifies no cluster.
 */
function resolveTargets(
  representative: Manifest,
  targetLists: Manifest[][],
  assignment: ClusterAssignment,
): TargetResolution | undefined {
  const visibleLists = targetLists.map((targets) =>
    targets.filter((target) => assignment.isVisible(representative, target)),
  );
  const areAllVisible = visibleLists.every((targets, index) => targets.length === targetLists[index]?.length);
  if (areAllVisible && !visibleLists[0]?.includes(representative)) return undefined;
  // If conflicting definitions are still visible, the first definition takes precedence.
  const resolvedObjects = visibleLists.map((targets) =>
    Array.from(Map.groupBy(targets, getManifestKey).values(), ([firstDefinition]) => firstDefinition?.object),
  );
  const definitionCount = new Set(visibleLists.flat().map(({ object }) => JSON.stringify(object))).size;
  return { representative, fingerprint: JSON.stringify(resolvedObjects), definitionCount };
}

/** Returns the keys of the non-primary objects that the `primary` manifests transitively refer to or extend. */
function collectTargetKeys({ head, base }: RevisionPair<ClusterItems<Manifest>>): Set<string> {
  const sharedManifestsByKey = Map.groupBy([...head.shared, ...base.shared], getManifestKey);
  const listTargetKeys = (manifests: Manifest[]) => extractReferrers(manifests).flatMap(listDirectTargetKeys);
  // A Set iterator also visits the elements that are added during the iteration.
  const targetKeys = new Set(listTargetKeys([...head.primary, ...base.primary]));
  for (const key of targetKeys) {
    for (const transitiveKey of listTargetKeys(sharedManifestsByKey.get(key) ?? []))
      targetKeys.add(transitiveKey);
  }
  return targetKeys.difference(new Set(head.primary.map(getManifestKey)));
}

function listDirectTargetKeys({ kind, object }: Referrer): string[] {
  const templateKeys = listTemplateReferences(kind, object).map(getReferenceKey);
  const parentName = kind === MACHINE_TEMPLATE ? getParentTemplateName(object, INTERACTIVE_USER) : undefined;
  if (parentName === undefined) return templateKeys;
  return [...templateKeys, getResourceKey(kind, { ...getNamespacedName(object), name: parentName })];
}
