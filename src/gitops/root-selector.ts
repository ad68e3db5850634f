import type { RootSource } from './root-sources.ts';
import { flattenSubtree, type SourceNode } from './source-node.ts';

/**
 * Selects the root sources that no GitOps resource applies. The other root sources are evaluated only
 * with the settings of the resource that applies them, and not with their defaults.
 */
export class RootSelector {
  /** For each file, the root sources with a descendant node that has the file as a build input. */
  readonly #applyingRootsByFile = new Map<string, Set<RootSource>>();
  readonly #selectionCache = new Map<RootSource, boolean>();

  /** Registers a non-root node. */
  addNode({ buildInputs, rootSource }: SourceNode): void {
    for (const file of buildInputs.inputFiles)
      this.#applyingRootsByFile.getOrInsertComputed(file, () => new Set()).add(rootSource);
    if (this.#selectionCache.size > 0) this.#selectionCache.clear();
  }

  /** Returns true if no other selected root source applies `rootSource`. */
  isSelected(rootSource: RootSource): boolean {
    const applyingRoots = this.#applyingRootsByFile.get(rootSource.file);
    if (!applyingRoots) return true;
    const cachedResult = this.#selectionCache.get(rootSource);
    if (cachedResult !== undefined) return cachedResult;
    // The provisional entry terminates the recursion if root sources apply each other.
    this.#selectionCache.set(rootSource, true);
    const isSelected = !applyingRoots
      .values()
      .some((applyingRoot) => applyingRoot !== rootSource && this.isSelected(applyingRoot));
    this.#selectionCache.set(rootSource, isSelected);
    return isSelected;
  }

  /**
   * Returns the nodes under `rootNode` that are applied. If the root source applies itself, as after
   * `flux bootstrap`, returns only the subtree of the applying resource, because that resource may patch the
   * root source.
   */
  getAppliedNodes(rootNode: SourceNode): SourceNode[] {
    const { rootSource, children } = rootNode;
    if (!this.isSelected(rootSource)) return [];
    const isSelfApplied = this.#applyingRootsByFile.get(rootSource.file)?.has(rootSource);
    if (!isSelfApplied) return flattenSubtree(rootNode);
    const bootstrapNode = children.find((child) =>
      flattenSubtree(child).some(({ buildInputs }) => buildInputs.inputFiles.has(rootSource.file)),
    );
    return children.filter(({ resource }) => resource === bootstrapNode?.resource).flatMap(flattenSubtree);
  }
}
