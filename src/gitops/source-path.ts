import { join } from 'node:path';
import type { SourceLocation } from '../kube/yaml/source-file.ts';
import type { UnrenderedSource } from '../manifests/manifests.ts';
import { isDirectory, isWithin, tryRealPath } from '../manifests/paths.ts';
import type { SourceTree } from '../manifests/source-tree.ts';
import { UNKNOWN_VALUE_TOKEN } from '../manifests/unknown-values.ts';
import { escapeControlChars, formatShellCommand } from '../util/text.ts';
import { PIPE_REMEDIATION, type RenderContext } from './application-source.ts';

/** The local directory that a source path, such as a Kustomization's `spec.path`, resolves to. */
export interface SourceDirectory {
  /** The repository root that the source path is relative to. */
  root: string;
  realPath: string;
}

const VARIABLE_PATTERN = new RegExp(String.raw`\$\{.*?\}|\{\{.*?\}\}|${UNKNOWN_VALUE_TOKEN.source}`);

/**
 * Whether `sourcePath` is the repository root. That path exists in every repository, so its existence does
 * not identify the local repository.
 */
export function isRootPath(sourcePath: string): boolean {
  return /^root[\\/]?$/.test(join('root', sourcePath));
}

export function hasVariable(sourcePath: string): boolean {
  return VARIABLE_PATTERN.test(sourcePath);
}

/**
 * Resolves `sourcePath` against `context.rootDirectories`. A path that exists locally is assumed to refer to
 * the local repository. Returns undefined if the path does not exist or is excluded.
 */
export function resolveSourcePath(
  sourcePath: string,
  location: SourceLocation,
  context: RenderContext,
): SourceDirectory | UnrenderedSource | undefined {
  const { tree } = context.scanner;
  if (hasVariable(sourcePath)) {
    if (!mayContainCaptObjects(sourcePath, context)) return undefined;
    const message = 'the source path contains a variable whose value is not in the repository';
    return { location, message, remediation: PIPE_REMEDIATION };
  }
  for (const root of context.rootDirectories) {
    const candidatePath = join(root, sourcePath, '.');
    const missingSubmodule = tree
      .getMissingSubmodules()
      .find((submodule) => isWithin(submodule, candidatePath));
    if (missingSubmodule !== undefined) {
      if (tree.isExcluded(missingSubmodule)) return undefined;
      return describeMissingSubmodule(missingSubmodule, tree, () => true);
    }
    if (!isWithin(root, candidatePath) || !isDirectory(candidatePath)) continue;
    const realPath = tryRealPath(candidatePath);
    if (realPath === undefined) continue;
    if (!tree.contains(realPath)) return describeExternalPath(location, candidatePath, tree);
    return tree.isExcluded(realPath) ? undefined : { root, realPath };
  }
  return undefined;
}

/** Returns true if the input has CAPT objects under the prefix of `sourcePath` before its first variable. */
export function mayContainCaptObjects(
  sourcePath: string,
  { rootDirectories, scanner }: RenderContext,
): boolean {
  const [literalPrefix = ''] = sourcePath.split(VARIABLE_PATTERN);
  const prefixes = rootDirectories.map((root) => join(root, literalPrefix || '/'));
  return scanner.tree
    .getCaptDirectories()
    .some((directory) => prefixes.some((prefix) => `${directory}/`.startsWith(prefix)));
}

export function describeMissingSubmodule(
  submodule: string,
  tree: SourceTree,
  mayDefineKind?: UnrenderedSource['mayDefineKind'],
): UnrenderedSource {
  const displayPath = tree.getDisplayPath(submodule);
  const command = formatShellCommand(['git', 'submodule', 'update', '--init', '--recursive', displayPath]);
  return {
    location: { file: tree.getDisplayPath(tree.findGitmodulesFile(submodule)), line: 1, column: 1 },
    message: `the submodule ${escapeControlChars(displayPath)} is not checked out`,
    remediation: `exclude it with --exclude, or run: ${command}`,
    mayDefineKind,
  };
}

/** Describes a `path` whose real path is outside the repository. */
export function describeExternalPath(
  location: SourceLocation,
  path: string,
  tree: SourceTree,
): UnrenderedSource {
  return {
    location,
    message: tree.formatExternalPathError(path),
    remediation: 'move the target of the path into the repository',
  };
}
