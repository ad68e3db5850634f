import {
  belongsToOtherProvider,
  getManifestKey,
  type ManifestOrigin,
  type ManifestSet,
} from '../../manifests/manifests.ts';
import { DirectoryPartition } from './directory-partition.ts';

export type RevisionInput = Pick<ManifestSet, 'manifests' | 'gitOpsResources'>;

export interface ClusterItems<T> {
  /** The items of one group, which all have the same `getGroupKey`. */
  primary: T[];
  /** The items of the other groups that may be applied to the same cluster. */
  shared: T[];
}

export interface ClusterIndex<T> {
  /** The items of one group are evaluated together. */
  groupsByKey: Map<string, T[]>;
  getClusterItems(origin: ManifestOrigin): ClusterItems<T>;
  /** Returns the `shared` items, and then the `primary` items. */
  listVisibleItems(origin: ManifestOrigin): T[];
}

/**
 * Infers which manifests are applied to the same cluster, from their GitOps `destination` and their
 * directory. One cluster cannot store two objects with the same key, so directories that define the same
 * object belong to different clusters. For example:
 *
 *     clusters/prod/pool.yaml   CaptMachineTemplate default/workers
 *     clusters/dev/pool.yaml    CaptMachineTemplate default/workers
 *     templates/nodes.yaml      WorkspaceTemplate default/nodes
 *
 * The duplicate `workers` makes `clusters/prod` and `clusters/dev` mutually exclusive subtrees, which
 * results in three groups. Each group validates its `primary` manifests, and also resolves references
 * in the `shared` manifests, which are those of the other groups that are visible to it:
 *
 *     primary         shared
 *     clusters/prod   templates
 *     clusters/dev    templates
 *     templates       clusters/prod, clusters/dev (both ambiguous; see `listClusterCandidates`)
 *
 * Manifests whose `destination` values are both defined and differ are never visible to each other.
 */
export class ClusterAssignment {
  readonly #appliedPartition: DirectoryPartition;
  /** Computed from the unapplied manifests only, so that their duplicates do not separate applied manifests. */
  readonly #unappliedPartition: DirectoryPartition;
  /**
   * Computed from duplicate GitOps resources only, and used if both origins have the same non-empty
   * `destination`. That name denotes two clusters only if the GitOps resources are stored in different
   * clusters.
   */
  readonly #gitOpsPartition: DirectoryPartition;

  /**
   * Searches each of `revisions` for duplicates separately, so that an object in both the head and the base
   * revision is not a duplicate. The partitions apply to all `revisions`, so a directory has the same group
   * key in each.
   */
  constructor(revisions: RevisionInput[]) {
    const isApplied = ({ unappliedReason }: ManifestOrigin) => !unappliedReason;
    this.#appliedPartition = createPartition(revisions, isApplied);
    this.#unappliedPartition = createPartition(revisions, (origin) => !isApplied(origin));
    this.#gitOpsPartition = createPartition(
      revisions,
      (origin) => isApplied(origin) && isGitOpsResource(origin),
    );
  }

  /** Origins with equal keys have equal results from `isVisible`. */
  getGroupKey({ destination, directorySegments, unappliedReason }: ManifestOrigin): string {
    return JSON.stringify([
      destination,
      this.#appliedPartition.getGroupKey(directorySegments),
      unappliedReason && this.#unappliedPartition.getGroupKey(directorySegments),
    ]);
  }

  /**
   * Whether `target` may be applied to the same cluster as `source`. An unapplied manifest is evaluated as
   * if it were applied, but is not visible to applied manifests.
   */
  isVisible(source: ManifestOrigin, target: ManifestOrigin): boolean {
    if (target.unappliedReason && !source.unappliedReason) return false;
    const hasBothDestinations = source.destination !== undefined && target.destination !== undefined;
    if (hasBothDestinations && source.destination !== target.destination) return false;
    return this.#selectPartition(source, target).isVisible(
      source.directorySegments,
      target.directorySegments,
    );
  }

  /** Whether `target` is in an exclusive subtree that does not contain `source`. */
  isInOtherSubtree(source: ManifestOrigin, target: ManifestOrigin): boolean {
    return this.#selectPartition(source, target).isInOtherSubtree(
      source.directorySegments,
      target.directorySegments,
    );
  }

  /**
   * Whether the input leaves undetermined that `source` is applied to the cluster of a visible `target`: only
   * `target` is in a certain exclusive subtree, or only `target` has a `destination`.
   */
  isAmbiguous(source: ManifestOrigin, target: ManifestOrigin): boolean {
    return (
      this.isInOtherSubtree(source, target) ||
      (source.destination === undefined && target.destination !== undefined)
    );
  }

  /**
   * Returns the `crds` that are visible to `origin`. Includes unapplied CRDs, which identify the CAPT version
   * even if a different tool installs them.
   */
  filterVisibleCrds(origin: ManifestOrigin, crds: ManifestSet['crds']): ManifestSet['crds'] {
    return crds.filter((crd) => this.isVisible(origin, { ...crd, unappliedReason: undefined }));
  }

  createIndex<T extends ManifestOrigin>(items: T[]): ClusterIndex<T> {
    const groupsByKey = Map.groupBy(items, (item) => this.getGroupKey(item));
    const groupsByDestination = Map.groupBy(groupsByKey.values(), ([firstItem]) => firstItem?.destination);
    const getClusterItems = (origin: ManifestOrigin) => {
      const primary = groupsByKey.get(this.getGroupKey(origin)) ?? [];
      // Filtering by destination first avoids a cost that is quadratic in the number of named clusters.
      const candidateGroups =
        origin.destination === undefined
          ? [...groupsByKey.values()]
          : [origin.destination, undefined].flatMap(
              (destination) => groupsByDestination.get(destination) ?? [],
            );
      const visibleGroups = candidateGroups.filter(
        (group) => group !== primary && this.isVisible(origin, group[0] as T),
      );
      return { primary, shared: visibleGroups.flat() };
    };
    const listVisibleItems = (origin: ManifestOrigin) => {
      const { primary, shared } = getClusterItems(origin);
      return [...shared, ...primary];
    };
    return { groupsByKey, getClusterItems, listVisibleItems };
  }

  #selectPartition(source: ManifestOrigin, target: ManifestOrigin): DirectoryPartition {
    if (target.unappliedReason) return this.#unappliedPartition;
    return source.destination && target.destination ? this.#gitOpsPartition : this.#appliedPartition;
  }
}

/** Whether `origin` is an element of `ManifestSet.gitOpsResources`, as opposed to a manifest. */
function isGitOpsResource(origin: ManifestOrigin): boolean {
  return 'identity' in origin;
}

/** Partitions the directories by the objects and GitOps resources that are defined more than once. */
function createPartition(
  revisions: RevisionInput[],
  isIncluded: (origin: ManifestOrigin) => boolean,
): DirectoryPartition {
  const definitionGroups = revisions.flatMap(({ manifests, gitOpsResources }): ManifestOrigin[][] => [
    ...Map.groupBy(
      manifests.filter((manifest) => isIncluded(manifest) && !belongsToOtherProvider(manifest)),
      getManifestKey,
    ).values(),
    ...Map.groupBy(gitOpsResources.filter(isIncluded), ({ identity }) => identity).values(),
  ]);
  const duplicateGroups = definitionGroups
    .map((origins) => collapseExplicitClusters(origins).map(({ directorySegments }) => directorySegments))
    .filter((directories) => directories.length > 1);
  return new DirectoryPartition(duplicateGroups);
}

/**
 * Removes the `origins` with `hasExplicitCluster`, because their `destination` already separates them. If any
 * origin has no `destination`, the first explicit origin is kept, so that those two directories are
 * separated.
 */
function collapseExplicitClusters(origins: ManifestOrigin[]): ManifestOrigin[] {
  const hasOriginWithoutDestination = origins.some(({ destination }) => destination === undefined);
  const representative = hasOriginWithoutDestination
    ? origins.find((origin) => origin.hasExplicitCluster)
    : undefined;
  return origins.filter((origin) => !origin.hasExplicitCluster || origin === representative);
}
