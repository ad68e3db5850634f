import { dirname } from 'node:path';
import { getAncestorPaths } from '../manifests/paths.ts';
import type { SourceTree } from '../manifests/source-tree.ts';
import { escapeControlChars } from '../util/text.ts';
import { formatResourceId } from './application-source.ts';
import type { RootSource } from './root-sources.ts';
import type { SourceNode } from './source-node.ts';

/** A directory in which a kustomization file or a GitOps resource selects the files to apply. */
interface ManagedDirectory {
  /** Why the files that are not selected are never applied. */
  unappliedReason: string;
  /** The root sources from which the selecting kustomization file or GitOps resource is reached. */
  rootSources: Set<RootSource>;
}

/** Detects the root sources that are in the input but would never be applied to a cluster. */
export class UnappliedSourceDetector {
  readonly #tree: SourceTree;
  readonly #managedDirectoriesByPath = new Map<string, ManagedDirectory>();
  readonly #reasonsByRootSource = new Map<RootSource, string | undefined>();

  constructor(nodes: SourceNode[], tree: SourceTree) {
    this.#tree = tree;
    for (const { buildInputs, source, resource, rootSource } of nodes) {
      for (const { directory, file } of buildInputs.kustomizations)
        if (file !== undefined)
          this.#addDirectory(directory, rootSource, () => `${tree.getDisplayPath(file)} does not list it`);
      if (source.directory !== undefined && resource)
        this.#addDirectory(
          source.directory,
          rootSource,
          () => `${formatResourceId(resource)} does not include it`,
        );
    }
  }

  /** Returns why `rootSource` is never applied, as a clause that follows "because", or undefined if it is applied. */
  getUnappliedReason(rootSource: RootSource): string | undefined {
    return this.#reasonsByRootSource.getOrInsertComputed(rootSource, () => this.#computeReason(rootSource));
  }

  #addDirectory(path: string, rootSource: RootSource, formatReason: () => string): void {
    const managedDirectory = this.#managedDirectoriesByPath.getOrInsertComputed(path, () => ({
      unappliedReason: escapeControlChars(formatReason()),
      rootSources: new Set(),
    }));
    managedDirectory.rootSources.add(rootSource);
  }

  #computeReason(rootSource: RootSource): string | undefined {
    const { buildSpec, file, directory, isExplicit, isUnusedComponent } = rootSource;
    if (isExplicit) return undefined;
    if (isUnusedComponent) return 'no kustomization references its Component';
    const [root = directory] = this.#tree.getCandidateRoots(directory);
    const ignoreSource = this.#tree.findIgnoreSource(file, { root, fluxIgnorePatterns: '' });
    if (ignoreSource) return `${ignoreSource} ignores it`;

    if (this.#managedDirectoriesByPath.size === 0) return undefined;
    const parentDirectory = buildSpec.tool === 'none' ? directory : dirname(directory);
    const managedDirectory = getAncestorPaths(parentDirectory)
      .map((ancestor) => this.#managedDirectoriesByPath.get(ancestor))
      .find(Boolean);
    // A GitOps resource that is stored in the directory that it references is assumed to be applied manually.
    return managedDirectory?.rootSources.has(rootSource) ? undefined : managedDirectory?.unappliedReason;
  }
}
