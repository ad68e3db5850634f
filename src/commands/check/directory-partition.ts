/** A directory, as path segments below the input's root. */
type Directory = string[];

/**
 * Infers clusters from the directory structure. Two directories that define the same object belong to
 * different clusters, so the subtrees at which their paths diverge are mutually exclusive. For example,
 * duplicates in `clusters/prod/nodes` and `clusters/dev/nodes` make `clusters/prod` and `clusters/dev`
 * exclusive subtrees. All other directories are assumed to be applied together.
 */
export class DirectoryPartition {
  /** Maps the path of each exclusive subtree to the sets of mutually exclusive subtrees that contain it. */
  readonly #siblingSetsBySubtree = new Map<string, Set<string>[]>();
  readonly #subtreeBasenames = new Set<string>();
  readonly #subtreesByDirectory = new WeakMap<Directory, string[]>();

  /** Each element of `duplicateGroups` lists the directories that define one object. */
  constructor(duplicateGroups: Directory[][]) {
    const groupsByKey = new Map(
      duplicateGroups.map((directories) => [JSON.stringify(directories), directories]),
    );
    for (const directories of groupsByKey.values()) this.#addSubtrees(directories.map(getPathPrefixes), 0);
  }

  /** Directories with equal keys have equal results from `isVisible`. */
  getGroupKey(directory: Directory): string {
    const subtreeSegments = directory.filter((segment) => this.#subtreeBasenames.has(segment));
    return [this.#getSubtrees(directory).at(-1), ...subtreeSegments].join('//');
  }

  /** Whether `target` may be applied to the same cluster as `source`. */
  isVisible(source: Directory, target: Directory): boolean {
    const sourceSubtrees = this.#getSubtrees(source);
    return this.#getSubtrees(target).every((subtree) => {
      if (sourceSubtrees.includes(subtree)) return true;
      const isSiblingSubtree = (path: string) =>
        path !== subtree &&
        this.#siblingSetsBySubtree.get(subtree)?.some((siblingSet) => siblingSet.has(path));
      if (sourceSubtrees.some(isSiblingSubtree)) return false;
      // In the Flux monorepo layout, `apps/prod` is applied with `infrastructure/prod`, not `infrastructure/dev`.
      const parentPath = subtree.slice(0, subtree.lastIndexOf('/') + 1);
      const sameNamePaths = source.map((segment) => parentPath + segment);
      return sameNamePaths.includes(subtree) || !sameNamePaths.some(isSiblingSubtree);
    });
  }

  /** Whether `target` is in an exclusive subtree that does not contain `source`. */
  isInOtherSubtree(source: Directory, target: Directory): boolean {
    const sourceSubtrees = this.#getSubtrees(source);
    return this.#getSubtrees(target).some((subtree) => !sourceSubtrees.includes(subtree));
  }

  /**
   * Records the subtrees at which `prefixLists`, the results of `getPathPrefixes`, diverge at `depth` or
   * below.
   */
  #addSubtrees(prefixLists: string[][], depth: number): void {
    const prefixListsBySubtree = Map.groupBy(prefixLists, (prefixes) => prefixes[depth] as string);
    const siblingSet = new Set(prefixListsBySubtree.keys());
    for (const [subtree, subtreePrefixLists] of prefixListsBySubtree) {
      if (siblingSet.size > 1) {
        this.#siblingSetsBySubtree.getOrInsert(subtree, []).push(siblingSet);
        this.#subtreeBasenames.add(subtree.slice(subtree.lastIndexOf('/') + 1));
      }
      if (subtreePrefixLists.length > 1 && !subtree.endsWith('/'))
        this.#addSubtrees(subtreePrefixLists, depth + 1);
    }
  }

  /** Returns the exclusive subtrees that contain `directory`, outermost first. */
  #getSubtrees(directory: Directory): string[] {
    return this.#subtreesByDirectory.getOrInsertComputed(directory, () =>
      getPathPrefixes(directory).filter((path) => this.#siblingSetsBySubtree.has(path)),
    );
  }
}

/**
 * Returns `/a`, `a/b` and `a/b/` for the `directory` `a/b`. The last prefix represents the files directly in
 * `directory`, which can be exclusive with a subdirectory.
 */
function getPathPrefixes(directory: Directory): string[] {
  return [...directory, ''].map((segment, depth) => `${directory.slice(0, depth).join('/')}/${segment}`);
}
