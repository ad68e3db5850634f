import { basename, join, normalize, relative } from 'node:path';
import picomatch from 'picomatch';
import type { ExcludeFilter } from './inputs.ts';

/**
 * Compiles the `--exclude` globs. A glob may match a file name, a path relative to an input directory, or a
 * display path. A file of the base revision in `revisionRoot` is also matched by the path that it would have
 * in `currentRoot`.
 */
export function createExcludeFilter(
  globs: string[],
  revisionRoot: string,
  currentRoot: string,
): ExcludeFilter {
  const isMatch = picomatch(
    globs.map((glob) => normalize(glob).replace(/\/$/, '')),
    { dot: true },
  );
  return (relativePath, inputPath) => {
    const displayPath = join(inputPath, relativePath);
    const currentPath = relative('.', join(currentRoot, relative(revisionRoot, displayPath)));
    const candidatePaths = [basename(relativePath), relativePath, displayPath, currentPath];
    return candidatePaths.some((path) => path !== '' && isMatch(path));
  };
}
