import { join } from 'node:path';
import type { UnrenderedSource } from '../manifests/manifests.ts';
import { isWithin } from '../manifests/paths.ts';
import type { Checkout, SourceTree } from '../manifests/source-tree.ts';
import { findKustomizationFile } from '../render/kustomization-file.ts';
import { describeExternalPath, describeMissingSubmodule } from './source-path.ts';

export interface DirectoryScanOptions {
  checkout: Checkout;
  /** `relativePath` is relative to the scanned directory. */
  shouldIncludeFile: (relativePath: string) => boolean;
  /** With `stop-at-overlays`, a subdirectory with a kustomization file is listed in `overlays`, not scanned. */
  recursion: 'none' | 'all' | 'stop-at-overlays';
}

export interface DirectoryScanResult {
  files: string[];
  overlays: string[];
  unrenderedSources: UnrenderedSource[];
}

/** Lists the inputs that a GitOps tool reads from a `directory` without a kustomization file. */
export function scanDirectory(
  directory: string,
  tree: SourceTree,
  { checkout, shouldIncludeFile, recursion }: DirectoryScanOptions,
): DirectoryScanResult {
  const result: DirectoryScanResult = { files: [], overlays: [], unrenderedSources: [] };
  const visitedDirectories = new Set<string>();
  const isIgnored = (path: string) => tree.findIgnoreSource(path, checkout) !== undefined;
  const isOverlay = (subdirectory: string) => {
    const kustomizationFile = findKustomizationFile(subdirectory);
    return kustomizationFile !== undefined && !isIgnored(kustomizationFile);
  };
  const visitDirectory = (realDirectory: string, relativeDirectory: string) => {
    visitedDirectories.add(realDirectory);
    for (const { name, realPath, isDirectory } of tree.listDirectory(realDirectory)) {
      const path = join(realDirectory, name);
      const relativePath = join(relativeDirectory, name);
      const isIncluded = isDirectory
        ? recursion !== 'none'
        : shouldIncludeFile(relativePath) && !isIgnored(path);
      if (!isIncluded || tree.isExcluded(path) || visitedDirectories.has(realPath)) continue;
      if (!tree.contains(realPath)) {
        const location = { file: tree.getDisplayPath(path), line: 1, column: 1 };
        result.unrenderedSources.push({
          ...describeExternalPath(location, path, tree),
          isInformational: true,
        });
      } else if (!isDirectory) result.files.push(realPath);
      else if (recursion === 'stop-at-overlays' && isOverlay(realPath)) result.overlays.push(realPath);
      else visitDirectory(realPath, relativePath);
    }
  };
  visitDirectory(directory, '');
  for (const submodule of recursion === 'none' ? [] : tree.getMissingSubmodules())
    if (isWithin(directory, submodule) && !tree.isExcluded(submodule))
      result.unrenderedSources.push(describeMissingSubmodule(submodule, tree, () => true));
  return result;
}
