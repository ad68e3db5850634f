import { basename, dirname, relative, sep } from 'node:path';
import { checkRepository, type RepositoryResult } from '../commands/check/check-repository.ts';
import type { Diagnostic } from '../commands/diagnostics.ts';
import { createSchemaCandidateResolver } from '../commands/schema-selection.ts';
import { readGitRevision } from '../gitops/git-revision.ts';
import { readManifests, type ReadOptions } from '../gitops/read-manifests.ts';
import { FileError } from '../kube/yaml/source-file.ts';
import { isCaptManifest, type ManifestSet } from '../manifests/manifests.ts';
import { findRepositoryRoot, getCommonDirectory, tryRealPath } from '../manifests/paths.ts';
import type { UnknownValueMap } from '../manifests/unknown-values.ts';
import type { Policy } from '../policy/policy.ts';
import { ApiReader } from '../readers/api-reader.ts';
import { connectIfRequested } from './connect.ts';
import type { InputFlags } from './flags.ts';
import { serializeDiagnostic } from './serializers.ts';

export interface CheckResult extends RepositoryResult {
  /** Read and build failures. The result is incomplete unless this is empty. */
  errors: Error[];
  /** Unreadable files of the base revision. Not fatal, because the change that fixes such a file must pass. */
  baseRevisionErrors: Error[];
  checkedCount: number;
  skippedCount: number;
  /** Whether neither revision contains anything related to CAPT. */
  isEmpty: boolean;
  isOffline: boolean;
  unknownValues: UnknownValueMap;
}

/** Reads and evaluates `paths`. `plan` also calls this, because schema selection requires an evaluation. */
export async function checkPaths(paths: string[], flags: InputFlags, policy: Policy): Promise<CheckResult> {
  const connection = await connectIfRequested(flags);
  const readOptions: ReadOptions = {
    namespace: flags.namespace ?? connection?.client.namespace ?? 'default',
    isNamespaceEnforced: flags.namespace !== undefined,
    exclude: flags.exclude && { globs: flags.exclude, root: getCommonDirectory(paths) },
  };
  const input = await readManifests(paths, readOptions);
  const baseRevision = await readBaseRevision(paths, flags, {
    ...readOptions,
    unknownValues: input.unknownValues,
  });
  const result = await checkRepository(input, {
    policy,
    baseRevision,
    clusterReader: connection && new ApiReader(connection.liveClient),
    getSchemaCandidates: await createSchemaCandidateResolver({
      ...flags,
      liveClient: connection?.liveClient,
    }),
  });

  const { fileErrors = [], fatalErrors = [] } = Object.groupBy(baseRevision?.errors ?? [], (error) =>
    error instanceof FileError ? 'fileErrors' : 'fatalErrors',
  );
  const errors = [...input.errors, ...fatalErrors];
  const checkedCount = input.manifests.filter(isCaptManifest).length;
  const hasCaptObjects = checkedCount > 0 || baseRevision?.manifests.some(isCaptManifest) === true;
  const hasRemoteBase = input.unrenderedSources.some(({ isRemoteBase }) => isRemoteBase);
  return {
    ...result,
    diagnostics: deduplicateDiagnostics(result.diagnostics),
    errors,
    baseRevisionErrors: fileErrors,
    checkedCount,
    skippedCount: input.skippedCount + input.manifests.length - checkedCount,
    isEmpty: !hasCaptObjects && !hasRemoteBase && errors.length === 0 && result.diagnostics.length === 0,
    isOffline: !connection,
    unknownValues: input.unknownValues,
  };
}

/** Keeps one of each group of diagnostics that would be printed identically. */
function deduplicateDiagnostics(diagnostics: Diagnostic[]): Diagnostic[] {
  const diagnosticsByJson = new Map(
    diagnostics.map((diagnostic) => [JSON.stringify(serializeDiagnostic(diagnostic)), diagnostic]),
  );
  return [...diagnosticsByJson.values()];
}

async function readBaseRevision(
  paths: string[],
  flags: InputFlags,
  options: ReadOptions,
): Promise<ManifestSet | undefined> {
  if (flags.baseRef !== undefined) return readGitRevision(flags.baseRef, paths, options);
  return flags.base && readManifests(flags.base, { ...options, copyRoot: inferBaseRoot(flags.base, paths) });
}

/**
 * Infers the directory that corresponds to the repository root in `basePaths`. For example, if
 * `old/clusters` is a copy of `clusters`, the paths in its GitOps resources are relative to `old`.
 */
function inferBaseRoot(basePaths: string[], paths: string[]): string {
  const inputDirectory = tryRealPath(getCommonDirectory(paths)) ?? sep;
  let baseRoot = getCommonDirectory(basePaths);
  for (const segment of relative(findRepositoryRoot(inputDirectory), inputDirectory)
    .split(sep)
    .toReversed()) {
    if (basename(baseRoot) !== segment) break;
    baseRoot = dirname(baseRoot);
  }
  return baseRoot;
}
