import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve, sep } from 'node:path';
import { STANDARD_INPUT } from './inputs.ts';

/** Whether `path` is `directory` or a descendant of it. */
export function isWithin(directory: string, path: string): boolean {
  return path === directory || path.startsWith(directory.endsWith(sep) ? directory : directory + sep);
}

/** Returns `absolutePath` followed by its ancestor directories, innermost first. */
export function getAncestorPaths(absolutePath: string): string[] {
  const ancestors = [absolutePath];
  for (let path = absolutePath; path !== dirname(path); path = dirname(path)) ancestors.push(dirname(path));
  return ancestors;
}

/** Returns undefined if `path` cannot be resolved for any reason. */
export function tryRealPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

export function isDirectory(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** Returns each directory in `inputPaths`, and the parent directory of each file. */
export function getInputDirectories(inputPaths: string[]): string[] {
  const fileSystemPaths = inputPaths.filter((path) => path !== STANDARD_INPUT);
  return [...new Set(fileSystemPaths.map((path) => (isDirectory(path) ? path : dirname(path))))];
}

/** Returns the innermost directory that contains all `inputPaths`. */
export function getCommonDirectory(inputPaths: string[]): string {
  const segmentLists = getInputDirectories(inputPaths).map((path) => resolve(path).split(sep));
  const [firstSegments = []] = segmentLists;
  const mismatchIndex = firstSegments.findIndex((segment, index) =>
    segmentLists.some((segments) => segments[index] !== segment),
  );
  return (mismatchIndex < 0 ? firstSegments : firstSegments.slice(0, mismatchIndex)).join(sep) || sep;
}

/**
 * Returns the Git work tree that contains `directory`. Falls back to the working directory, if it contains
 * `directory` but not the home directory, and then to `directory` itself.
 */
export function findRepositoryRoot(directory: string): string {
  const workTree = getAncestorPaths(directory).find((ancestor) => existsSync(join(ancestor, '.git')));
  if (workTree !== undefined) return workTree;
  const workingDirectory = tryRealPath('.') ?? directory;
  return isWithin(workingDirectory, directory) && !isWithin(workingDirectory, homedir())
    ? workingDirectory
    : directory;
}
